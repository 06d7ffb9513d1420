// Runs experiments off the page's thread. `lab/src/engine.rs` is the other side of these messages.
import { CtxscopeError, messageOf } from "../lib/errors.js";
import { blobFile, textFile } from "../lib/files.js";
import type { RecallDirectory, RecallRun } from "../lib/generated/types.js";
import type { EndpointOptions } from "../lib/recall/endpoint.js";
import type { Choice, OwnFact } from "../lib/recall/experiments.js";
import { emit, Session, type Source } from "./session.js";
import * as storage from "./storage.js";

interface RunCommand {
  type: "run";
  source: { hub: { id: string; url: string } } | "folder" | { endpoint: EndpointOptions };
  experiment:
    | { directory: RecallDirectory }
    | { own: OwnFact & { text: string } }
    | { policies: { summarize: boolean } };
  device: "auto" | "cpu" | "gpu";
  isPrimed: boolean;
  resume: RecallRun | null;
}

export type Command =
  | RunCommand
  | { type: "start" | "pause" | "proceed" | "stop" | "clearModels" | "clearMaterial" }
  | { type: "folder" | "results"; files: File[]; name: string }
  | { type: "material"; files: File[]; settings?: object }
  | { type: "save"; run: RecallRun }
  | { type: "delete"; started: string };

interface Adapter {
  info: { vendor: string; architecture: string; description: string; isFallbackAdapter?: boolean };
}

let session: Session | undefined;
let folder: { name: string; files: File[] } | undefined;
/** The user's text or transcript; and from the viewer, its replay's settings. */
let material: { files: File[]; settings?: object } = { files: [] };

async function findGpu(): Promise<{ name: string; isSoftware: boolean } | null> {
  const { gpu } = navigator as { gpu?: { requestAdapter(options: object): Promise<Adapter | null> } };
  const info = (await gpu?.requestAdapter({ powerPreference: "high-performance" }).catch(() => null))?.info;
  if (!info) return null;
  const name = info.description || `${info.vendor} ${info.architecture}`.trim() || "unnamed";
  return {
    name,
    isSoftware: info.isFallbackAdapter === true || /swiftshader|llvmpipe|basic render/i.test(name),
  };
}

async function choiceOf({ experiment }: RunCommand): Promise<Choice> {
  if ("directory" in experiment) return experiment;
  const files = await Promise.all(material.files.map((file) => blobFile(file.name, file)));
  if ("policies" in experiment) return { policies: material.settings ?? {}, files, ...experiment.policies };
  const { text, ...own } = experiment.own;
  return { own, file: files[0] ?? textFile("The text", text) };
}

async function run(command: RunCommand): Promise<void> {
  const own = (session = new Session());
  try {
    const found = command.device === "cpu" ? null : await findGpu();
    if (command.device === "gpu" && !found)
      throw new CtxscopeError("model", "This browser offers no WebGPU adapter.");
    if (command.source === "folder" && !folder)
      throw new CtxscopeError("badInput", "Choose the model's folder first.");
    const source: Source = command.source === "folder" ? { folder: folder! } : command.source;
    const gpu = found && (command.device === "gpu" || !found.isSoftware) ? found.name : undefined;
    await own.run({ ...command, source, gpu, choice: await choiceOf(command) });
    emit("idle", null);
  } catch (error) {
    emit("idle", own.isStopped ? null : messageOf(error));
  }
}

async function handle(command: Command): Promise<void> {
  switch (command.type) {
    case "pause":
    case "proceed":
    case "stop":
      return session?.[command.type]();
    case "save":
      return storage.saveRun(command.run);
    case "delete":
      return storage.deleteRun(command.started);
    case "results":
      return emit("imported", await Promise.all(command.files.map((file) => file.text())));
    case "start":
      emit("saved", await storage.savedRuns());
      break;
    case "run":
      await run(command);
      break;
    case "clearModels":
      await storage.clearModels();
      break;
    case "folder":
      folder = command;
      break;
    case "material":
      material = command;
      break;
    case "clearMaterial":
      material = { files: [] };
  }
  const [gpu, modelBytes] = await Promise.all([findGpu(), storage.modelBytes()]);
  emit("machine", {
    gpu,
    modelBytes,
    folder: folder?.name ?? null,
    material: material.files[0]?.name ?? null,
    isFromViewer: !!material.settings,
  });
}

addEventListener("message", ({ data }: MessageEvent<Command>) => {
  handle(data).catch((error: unknown) => emit("failed", messageOf(error)));
});
