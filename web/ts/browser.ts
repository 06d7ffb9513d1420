// What both pages need from the browser.
export interface Dropped {
  path: string;
  file: File;
}

export function chooseFiles(folder: boolean, onChosen: (files: Dropped[]) => void): void {
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    multiple: true,
    webkitdirectory: folder,
  });
  input.addEventListener("change", () =>
    onChosen([...input.files!].map((file) => ({ path: file.webkitRelativePath || file.name, file }))),
  );
  input.click();
}

export function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
