// LangChain's messages, whose blocks are in its standard form or in their provider's own.
import {
  HumanMessage,
  SystemMessage,
  type AIMessage,
  type BaseMessage,
  type ChatMessage,
  type ToolMessage,
} from "@langchain/core/messages";
import { editedParts, mediaPart, type Fields, type Spelling } from "./neutral.js";

/** `tool_calls` lists these too. */
const CALL_BLOCK = /^(tool_use|(invalid_)?tool_call(_chunk)?|function_call|functionCall|input_json_delta)$/;

export function blocksOf({ content }: BaseMessage): Fields[] {
  return (typeof content === "string" ? [content] : (content as (Fields | string)[])).map((block) =>
    typeof block === "string" ? { type: "text", text: block } : block,
  );
}

function neutralBlock(block: Fields): Fields | undefined {
  const type = String(block.type);
  if (CALL_BLOCK.test(type) || (type === "text" && !block.text)) return undefined;
  if (type === "reasoning")
    return { type: "thinking", thinking: block.reasoning ?? "", signature: block.signature };
  if (type === "non_standard") return block.value as Fields;
  const data = block.data ?? block.url ?? block.fileId;
  return ["image", "file"].includes(type) && data
    ? mediaPart(block.mimeType ?? block.mime_type ?? type, data)
    : block;
}

export const LANGCHAIN_SPELLING: Spelling<BaseMessage> = {
  read(message) {
    const parts = blocksOf(message).map(neutralBlock);
    if (message.type === "tool") {
      const { tool_call_id, status, content } = message as ToolMessage;
      const result = {
        type: "tool_result",
        tool_use_id: tool_call_id,
        content: typeof content === "string" ? content : parts.filter(Boolean),
      };
      return { role: "user", parts: [status === "error" ? { ...result, is_error: true } : result] };
    }
    const role = message.type === "generic" ? (message as ChatMessage).role : message.type;
    if (role !== "ai" && role !== "assistant")
      return { role: ["system", "developer"].includes(role) ? "system" : "user", parts };
    const { tool_calls = [], invalid_tool_calls = [] } = message as AIMessage;
    const calls = [...tool_calls, ...invalid_tool_calls].map(({ id, name, args }) => ({
      type: "tool_use",
      id,
      name,
      input: args,
    }));
    return { role: "assistant", parts: [...parts, ...calls] };
  },
  edited(message, edits) {
    const withText = (block: Fields, text: string): Fields =>
      block.type === "text" ? { ...block, text } : { type: "text", text };
    const isWhole = message.type === "tool" || typeof message.content === "string";
    const content = isWhole ? (edits.get(0) ?? "") : editedParts(blocksOf(message), edits, withText);
    const fields = Object.fromEntries(Object.entries(message).filter(([key]) => !key.startsWith("lc_")));
    return new (message.constructor as new (fields: Fields) => BaseMessage)({ ...fields, content });
  },
  create: (role, text) => (role === "system" ? new SystemMessage(text) : new HumanMessage(text)),
};
