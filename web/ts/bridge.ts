// What the page needs from the browser: a worker, and the files that a user drops, picks or pastes.
import type { Command, Dropped } from "./worker.js";

let listener: (event: string) => void;
let worker: Worker;

/**
 * A worker loaded from a URL takes its security policy from that response's headers, which a static host does not
 * send. One started from a blob inherits the page's.
 */
function startWorker(): void {
  const script = JSON.stringify(new URL("worker.js", import.meta.url).href);
  const source = `const loading = import(${script});
    onmessage = (event) => loading.then((worker) => worker.receive(event.data)).catch(reportError);`;
  worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), {
    type: "module",
  });
  worker.addEventListener("message", (event: MessageEvent<string>) => listener(event.data));
  worker.addEventListener("error", (event) => emit({ idle: `The engine stopped: ${event.message}` }));
  post({ type: "start" });
}

function emit(event: object | string): void {
  listener(JSON.stringify(event));
}

function post(command: Command): void {
  worker.postMessage(command);
}

export function start(onEvent: (event: string) => void): void {
  listener = onEvent;
  startWorker();
  if (new URLSearchParams(location.search).has("served")) post({ type: "served" });

  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    emit({ dragging: true });
  });
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) emit({ dragging: false });
  });
  addEventListener("drop", (event) => {
    event.preventDefault();
    emit({ dragging: false });
    if (event.dataTransfer?.files.length) open(filesOf(event.dataTransfer));
  });
  addEventListener("paste", (event) => {
    if (!event.clipboardData || event.target instanceof HTMLInputElement) return;
    const text = event.clipboardData.getData("text/plain");
    if (event.clipboardData.files.length) open(filesOf(event.clipboardData));
    else if (text) open([{ path: "Pasted text", file: new File([text], "Pasted text") }]);
  });
}

export function send(command: string): void {
  post(JSON.parse(command) as Command);
}

/** The engine cannot be interrupted, so its worker is replaced. */
export function cancel(): void {
  worker.terminate();
  emit("cancelled");
  startWorker();
}

export function pick(folder: boolean): void {
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    multiple: true,
    webkitdirectory: folder,
  });
  input.addEventListener("change", () =>
    open([...input.files!].map((file) => ({ path: file.webkitRelativePath || file.name, file }))),
  );
  input.click();
}

export function copy(text: string): void {
  // A page that is not served securely has no clipboard.
  (async () => navigator.clipboard.writeText(text))().catch(() =>
    emit({ idle: "The browser refused to copy. Open Code below, and copy it from there." }),
  );
}

export function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function open(files: Dropped[] | Promise<Dropped[]>): void {
  Promise.resolve(files).then(
    (found) => post({ type: "open", files: found }),
    (error: unknown) => emit({ idle: `The files cannot be read: ${String(error)}` }),
  );
}

async function filesOf(transfer: DataTransfer): Promise<Dropped[]> {
  // Items can be read only until the event handler first yields.
  const found = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry) : Promise.resolve(file ? [{ path: file.name, file }] : []);
  });
  return (await Promise.all(found)).flat();
}

async function walk(entry: FileSystemEntry): Promise<Dropped[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const rest = async (): Promise<Dropped[]> => {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    return batch.length === 0 ? [] : [...(await Promise.all(batch.map(walk))).flat(), ...(await rest())];
  };
  return rest();
}
