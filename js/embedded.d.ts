/** Written by the build. Each file is gzip in base64, but for workerd, which runs only modules that it compiled itself. */
declare module "#embedded" {
  export const assets: Record<string, () => Promise<{ default: string | WebAssembly.Module }>>;
}
