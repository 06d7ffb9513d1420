// The tools through which an agent reads what was offloaded, and keeps notes.
import { loadEngine } from "../engine.js";
import { guarded } from "../errors.js";
import type { ContextWindow } from "./window.js";

export const FETCH_TOOL = "fetch_result";
const NOTE_TOOL = "keep_note";

export type ToolSchema = {
  type: "object";
  properties: Record<string, { type: "string" | "integer"; description: string }>;
  required: string[];
};

type Named = { name: string; description: string };

/** Definitions in each API's own spelling, and the code behind them. */
export interface MemoryTools {
  anthropic: (Named & { input_schema: ToolSchema })[];
  chat: { type: "function"; function: Named & { parameters: ToolSchema } }[];
  responses: (Named & { type: "function"; parameters: ToolSchema; strict: false })[];
  gemini: { functionDeclarations: (Named & { parametersJsonSchema: ToolSchema })[] }[];
  /** The result of a call, whose input may be an object or its JSON; undefined if the tool is not one of these. */
  run(name: string, input: unknown): Promise<string | undefined>;
}

const FETCH: Named & { parameters: ToolSchema } = {
  name: FETCH_TOOL,
  description:
    "Reads text that was stored to save space, a slice at a time. Use the id that the note in its place gives.",
  parameters: {
    type: "object",
    properties: {
      id: { type: "string", description: "The stored text's id." },
      offset: { type: "integer", description: "The character to start at. The default is 0." },
    },
    required: ["id"],
  },
};

const NOTE: typeof FETCH = {
  name: NOTE_TOOL,
  description:
    "Keeps one fact or rule that you will need later. Notes stay when older messages are summarised.",
  parameters: {
    type: "object",
    properties: { text: { type: "string", description: "One or two sentences that stand on their own." } },
    required: ["text"],
  },
};

function fieldsOf(input: unknown): Record<string, unknown> {
  try {
    return { ...(typeof input === "string" ? JSON.parse(input) : input) } as Record<string, unknown>;
  } catch {
    return {};
  }
}

/**
 * `fetch_result` and `keep_note` for one conversation. Create its window with `fetchTool: "fetch_result"`. A model's
 * mistake comes back as a result for it to read, not as an error.
 */
export function memoryTools(
  window: Pick<ContextWindow, "fetch" | "note">,
  { notes = true }: { notes?: boolean } = {},
): MemoryTools {
  const tools = notes ? [FETCH, NOTE] : [FETCH];
  return {
    anthropic: tools.map(({ parameters, ...named }) => ({ ...named, input_schema: parameters })),
    chat: tools.map((tool) => ({ type: "function", function: tool })),
    responses: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
    gemini: [
      {
        functionDeclarations: tools.map(({ parameters, ...named }) => ({
          ...named,
          parametersJsonSchema: parameters,
        })),
      },
    ],
    async run(name, input) {
      const { id, offset, text } = fieldsOf(input);
      const engine = await loadEngine();
      if (name === FETCH_TOOL) {
        const stored = await window.fetch(String(id));
        return guarded(() => engine.sliceOfStored(stored, Number(offset)));
      }
      if (name !== NOTE_TOOL || !notes) return undefined;
      const objection = guarded(() => engine.objectionToNote(text));
      if (objection !== undefined) return objection;
      await window.note(text as string);
      return "Kept.";
    },
  };
}
