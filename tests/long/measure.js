import { spawnSync } from "node:child_process";

const REPORT_PEAK =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Runs Node, and gives the JSON that it printed, its wall time and its peak memory. */
export function measure(args, options = {}) {
  const start = performance.now();
  const { stdout, stderr, status } = spawnSync(process.execPath, ["--import", REPORT_PEAK, ...args], {
    maxBuffer: 1 << 30,
    ...options,
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(String(stderr));
  return { seconds, megabytes: Number(stderr) / 1024, result: JSON.parse(stdout) };
}
