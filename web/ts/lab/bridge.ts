// What the lab's page needs from the browser: its worker, files in and out, and the viewer that opened it.
import { chooseFiles } from "../browser.js";
import type { Command } from "./worker.js";

export { download, toggleTheme } from "../browser.js";

const viewer = location.hash === "#from-viewer" ? (window.opener as Window | null) : null;
const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
let isBusy = false;

function post(command: Command): void {
  worker.postMessage(command);
}

export function start(listener: (event: string) => void): void {
  worker.addEventListener("message", ({ data }: MessageEvent<string>) => {
    isBusy &&= !data.startsWith('{"idle"');
    listener(data);
  });
  worker.addEventListener("error", (event) =>
    listener(JSON.stringify({ idle: `The lab's worker stopped: ${event.message}` })),
  );
  post({ type: "start" });
  addEventListener("beforeunload", (event) => isBusy && event.preventDefault());
  addEventListener(
    "message",
    ({ source, origin, data }: MessageEvent<{ files: File[]; settings: object }>) => {
      if (viewer && source === viewer && origin === location.origin) post({ type: "material", ...data });
    },
  );
  viewer?.postMessage("ready", location.origin);
}

export function send(json: string): void {
  const command = JSON.parse(json) as Command;
  isBusy ||= command.type === "run";
  post(command);
}

export function pick(what: "folder" | "material" | "results"): void {
  chooseFiles(what === "folder", (chosen) => {
    // A model's own files are at the top of its folder.
    const own = what === "folder" ? chosen.filter(({ path }) => path.split("/").length === 2) : chosen;
    post({ type: what, files: own.map(({ file }) => file), name: chosen[0]?.path.split("/")[0] ?? "" });
  });
}

export function chartImage(): string {
  return new XMLSerializer().serializeToString(document.querySelector(".figure svg")!);
}

export function tellViewer(json: string): void {
  viewer?.postMessage(JSON.parse(json), location.origin);
}
