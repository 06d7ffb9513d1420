// What the page needs from the browser: a worker, and the files that a user drops, picks or pastes.
import { chooseFiles, type Dropped } from "./browser.js";
import type { Command } from "./worker.js";

export { toggleTheme } from "./browser.js";

let listener: (event: string) => void;
let worker: Worker;
let onFiles: (files: File[]) => void;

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
  worker.addEventListener("message", ({ data }: MessageEvent<string | File[]>) =>
    typeof data === "string" ? listener(data) : onFiles(data),
  );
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
  chooseFiles(folder, open);
}

/** The lab may reach the network, so it gets the transcript only on this click. */
export function openLab(settings: string, number: number): void {
  const lab = window.open("lab.html#from-viewer");
  if (!lab) return emit({ idle: "The browser did not open the lab. Allow pop-ups for this page." });
  const files = new Promise<File[]>((resolve) => (onFiles = resolve));
  post({ type: "files" });
  addEventListener("message", async ({ source, origin, data }: MessageEvent<"ready" | object>) => {
    if (source !== lab || origin !== location.origin) return;
    if (data === "ready")
      lab.postMessage({ files: await files, settings: JSON.parse(settings) as object }, origin);
    else emit({ recall: { ...data, number } });
  });
}

export function copy(text: string): void {
  // A page that is not served securely has no clipboard.
  (async () => navigator.clipboard.writeText(text))().catch(() =>
    emit({ idle: "The browser refused to copy. Open Code below, and copy it from there." }),
  );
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
