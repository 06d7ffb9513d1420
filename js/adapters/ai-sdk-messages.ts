// The AI SDK's messages, as an application has them and as middleware does.
import { editedParts, type Fields, type Spelling } from "./neutral.js";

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
  framework: "aiSdk",
  plain: (message) => message,
  edited: (message, edits) => ({
    ...message,
    content:
      typeof message.content === "string"
        ? (edits.get(0) ?? "")
        : editedParts(message.content, edits, withText),
  }),
  create: (role, text) => ({ role, content: role === "system" ? text : [{ type: "text", text }] }),
};
