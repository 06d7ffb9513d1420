// An open model's tokenizer and chat template, from a folder, the Hugging Face hub or the caller.
import { loadTokenizerModule } from "./engine.js";
import { CtxscopeError, guarded, messageOf, renewed } from "./errors.js";
import type { OpenTokenizer } from "./generated/tokenizer.js";
import { cacheFolder, hasFileSystem, loadOnce, node } from "./platform.js";

/** The contents of a model's tokenizer files. */
export interface TokenizerFiles {
  "tokenizer.json": string;
  "tokenizer_config.json"?: string;
  "chat_template.jinja"?: string;
}

/** A folder, a hub ID such as `Qwen/Qwen2.5-0.5B-Instruct`, or the files themselves. */
export type TokenizerSource = string | TokenizerFiles;

/** Gives its tokenizer, which is a new one after a crash. */
export type OpenModel = () => OpenTokenizer;

const TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"] as const;
const HUB_ID = /^\w[\w.-]*\/\w[\w.-]*$/;
/** A loaded tokenizer takes tens of megabytes. */
const MODELS_KEPT = 4;

const models = new Map<TokenizerSource, Promise<OpenModel>>();

export function loadOpenModel(source: TokenizerSource): Promise<OpenModel> {
  if (!models.has(source) && models.size >= MODELS_KEPT) models.delete(models.keys().next().value!);
  return loadOnce(models, source, async () => {
    const [module, files] = await Promise.all([
      loadTokenizerModule(),
      typeof source === "string" ? filesAt(source) : source,
    ]);
    return guarded(() => renewed(() => module.openTokenizer(files)));
  });
}

/** Whether a model's name could be a folder or a hub ID. */
export function isLocation(name: string): boolean {
  return HUB_ID.test(name) || folderAt(name) !== undefined;
}

function folderAt(name: string): string | undefined {
  if (!hasFileSystem) return undefined;
  const folder = name.replace(/tokenizer\.json$/, "");
  return node("fs").existsSync(node("path").join(folder, "tokenizer.json")) ? folder : undefined;
}

async function filesAt(name: string): Promise<TokenizerFiles> {
  const folder = folderAt(name);
  if (folder !== undefined) return readFolder(folder);
  if (!HUB_ID.test(name)) {
    throw new CtxscopeError(
      "tokenizer",
      `${name} is neither a folder that holds tokenizer.json nor a hub ID.`,
    );
  }
  if (!hasFileSystem) return download(name, {});
  const cache = cacheFolder("tokenizers", name);
  if (folderAt(cache) !== undefined) return readFolder(cache);
  const files = await download(name, process.env);
  save(files, cache);
  return files;
}

function readFolder(folder: string): TokenizerFiles {
  const fs = node("fs");
  const paths = TOKENIZER_FILES.map((name) => [name, node("path").join(folder, name)] as const);
  const present = paths.filter(([, path]) => fs.existsSync(path));
  return Object.fromEntries(
    present.map(([name, path]) => [name, new TextDecoder().decode(fs.readFileSync(path))]),
  ) as unknown as TokenizerFiles;
}

async function download(id: string, env: Record<string, string | undefined>): Promise<TokenizerFiles> {
  const headers: Record<string, string> = env.HF_TOKEN ? { authorization: `Bearer ${env.HF_TOKEN}` } : {};
  const get = async (name: string): Promise<[string, string | undefined]> => {
    const response = await fetch(
      `${env.HF_ENDPOINT || "https://huggingface.co"}/${id}/resolve/main/${name}`,
      { headers },
    );
    if (response.ok) return [name, await response.text()];
    if (response.status === 404 && name !== "tokenizer.json") return [name, undefined];
    throw new Error(
      `it answered ${response.status} for ${name}. Check the ID, and set HF_TOKEN for a gated model`,
    );
  };
  try {
    const files = await Promise.all(TOKENIZER_FILES.map(get));
    return Object.fromEntries(files.filter(([, text]) => text !== undefined)) as unknown as TokenizerFiles;
  } catch (cause) {
    throw new CtxscopeError(
      "unreadable",
      `${id} is not a local folder and cannot be fetched from the hub: ${messageOf(cause)}.`,
      { cause },
    );
  }
}

/** All the files appear at once or not at all. */
function save(files: TokenizerFiles, folder: string): void {
  const { fs, path } = { fs: node("fs"), path: node("path") };
  try {
    fs.mkdirSync(path.dirname(folder), { recursive: true });
    const draft = fs.mkdtempSync(`${folder}.`);
    for (const [name, text] of Object.entries(files))
      fs.writeFileSync(path.join(draft, name), text as string);
    fs.renameSync(draft, folder);
  } catch {
    // Without a writable cache, the next process downloads them again.
  }
}
