// The AI SDK's messages, as an application has them and as middleware does.
import { editedParts, mediaPart, type Fields, type Spelling } from "./neutral.js";

export interface SdkMessage {
  role: string;
  content: string | readonly object[];
  providerOptions?: object | undefined;
}

export function providerFields(holder: object, provider: string): Fields {
  const { providerOptions, providerMetadata } = holder as Record<string, Record<string, Fields> | undefined>;
  return (providerOptions ?? providerMetadata)?.[provider] ?? {};
}

export function cacheMarker(holder: object): Fields {
  const { cacheControl, cache_control = cacheControl } = providerFields(holder, "anthropic");
  return cache_control ? { cache_control } : {};
}

function resultOf({ type, value, reason }: Fields): unknown {
  if (type === "content") return (value as Fields[]).map((part) => neutralPart(part, "user"));
  if (type === "execution-denied") return reason ?? "";
  return type === "text" || type === "error-text" ? value : JSON.stringify(value);
}

function filePart({ mediaType = "image", data, image, url }: Fields): Fields {
  const held = Object(data ?? image ?? url) as Fields;
  if (held.type === "text") return { type: "document", source: { type: "text", data: held.text } };
  return mediaPart(mediaType, held.type ? (held.data ?? held.url ?? "") : (data ?? image ?? url));
}

export function neutralPart(part: Fields, role: string): Fields | undefined {
  const [type, anthropic] = [String(part.type), providerFields(part, "anthropic")];
  if (anthropic.type === "compaction" || String(part.kind).includes("compaction"))
    return { type: "compaction", content: part.text ?? "" };
  if (type === "text") return part.text === "" ? undefined : { type, text: part.text };
  if (type === "reasoning") {
    const signature =
      anthropic.signature ??
      anthropic.redactedData ??
      providerFields(part, "openai").reasoningEncryptedContent;
    return { type: "thinking", thinking: part.text, signature: signature ?? undefined };
  }
  if (type === "tool-call")
    return {
      type: part.providerExecuted ? "server_tool_use" : "tool_use",
      id: part.toolCallId,
      name: part.toolName,
      input: part.input,
    };
  if (type === "tool-result") {
    const output = part.output as Fields;
    const failed = String(output.type).startsWith("error") && { is_error: true };
    return {
      type: role === "assistant" ? "server_tool_result" : "tool_result",
      tool_use_id: part.toolCallId,
      content: resultOf(output),
      ...failed,
    };
  }
  if (type.startsWith("tool-approval")) return undefined;
  return /file|image|media/.test(type) ? filePart(part) : part;
}

function withText(given: object, text: string): object {
  const part = given as Fields;
  if (part.type === "text") return { ...part, text };
  if (part.type !== "tool-result") return { type: "text", text, providerOptions: part.providerOptions };
  const { type, providerOptions } = part.output as Fields;
  return {
    ...part,
    output: { type: String(type).startsWith("error") ? "error-text" : "text", value: text, providerOptions },
  };
}

export const SDK_SPELLING: Spelling<SdkMessage> = {
  read(message) {
    const { role, content } = message;
    const own = (typeof content === "string" ? [{ type: "text", text: content }] : content) as Fields[];
    const parts = own.map((part, place) => {
      const neutral = neutralPart(part, role);
      return (
        neutral && { ...neutral, ...(place === own.length - 1 && cacheMarker(message)), ...cacheMarker(part) }
      );
    });
    return { role: role === "tool" ? "user" : role, parts };
  },
  edited: (message, edits) => ({
    ...message,
    content:
      typeof message.content === "string"
        ? (edits.get(0) ?? "")
        : editedParts(message.content, edits, withText),
  }),
  create: (role, text) => ({ role, content: role === "system" ? text : [{ type: "text", text }] }),
};
