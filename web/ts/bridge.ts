// What the page needs from the browser: a worker, and the files that a user drops, picks or pastes.
import { chooseFiles, download, type Dropped } from "./browser.js";
import { SKIPPED_FOLDERS } from "./lib/files.js";
import { startThread, type Thread } from "./lib/thread.js";
import type { Command, Reply } from "./worker.js";

export { toggleTheme } from "./browser.js";

let listener: (event: string) => void;
let worker: Thread<Command>;
let addressing: ReturnType<typeof setTimeout> | undefined;
let onFiles: (files: File[]) => void;

function startWorker(): void {
  const onReply = (reply: Reply): void => {
    if (typeof reply === "string") listener(reply);
    else if ("files" in reply) onFiles(reply.files);
    else download(...reply.download);
  };
  worker = startThread(new URL("worker.js", import.meta.url), onReply, (message) =>
    emit({ idle: `The engine stopped: ${message}` }),
  );
  post({ type: "start" });
}

function emit(event: object | string): void {
  listener(JSON.stringify(event));
}

function post(command: Command): void {
  worker.postMessage(command);
}

export function address(): string {
  return location.hash;
}

/** Browsers limit how often the address may change. */
export function setAddress(hash: string): void {
  clearTimeout(addressing);
  addressing = setTimeout(
    () => history.replaceState(null, "", location.pathname + location.search + hash),
    150,
  );
}

/** `run` is the one to open, among those that are served. */
export function start(onEvent: (event: string) => void, run: number | undefined): void {
  listener = onEvent;
  startWorker();
  if (new URLSearchParams(location.search).has("served")) post({ type: "served", run: run ?? null });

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

/** What cannot be opened stands in as an empty file, which is then reported. */
async function walk(entry: FileSystemEntry): Promise<Dropped[]> {
  if (SKIPPED_FOLDERS.includes(entry.name)) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((resolve) =>
      (entry as FileSystemFileEntry).file(resolve, () => resolve(new File([], entry.name))),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const rest = async (): Promise<Dropped[]> => {
    const batch = await new Promise<FileSystemEntry[]>((resolve) =>
      reader.readEntries(resolve, () => resolve([])),
    );
    return batch.length === 0 ? [] : [...(await Promise.all(batch.map(walk))).flat(), ...(await rest())];
  };
  return rest();
}
