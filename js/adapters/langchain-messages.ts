// LangChain's messages, whose blocks are in its standard form or in their provider's own.
import { HumanMessage, SystemMessage, type BaseMessage } from "@langchain/core/messages";
import { editedParts, type Fields, type Spelling } from "./neutral.js";

export function blocksOf({ content }: BaseMessage): Fields[] {
  return (typeof content === "string" ? [content] : (content as (Fields | string)[])).map((block) =>
    typeof block === "string" ? { type: "text", text: block } : block,
  );
}

export const LANGCHAIN_SPELLING: Spelling<BaseMessage> = {
  framework: "langChain",
  plain(message) {
    const { type, role, content, tool_call_id, status, tool_calls, invalid_tool_calls } =
      message as unknown as Fields;
    return { type, role, content, tool_call_id, status, tool_calls, invalid_tool_calls };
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
