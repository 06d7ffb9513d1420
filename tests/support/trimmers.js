// LangChain's and the AI SDK's own trimmers, run inside a replay.
import { AIMessage, HumanMessage, SystemMessage, ToolMessage, trimMessages } from "@langchain/core/messages";
import { pruneMessages } from "ai";
import { replay } from "ctxscope";
import { corpus, sum } from "./project.js";

/** Items by message. Tools and system blocks are one, and so are the parts of a reply. */
function messagesOf(items) {
  const messages = [];
  for (const item of items) {
    const last = messages.at(-1)?.[0];
    const joins =
      last?.role === item.role &&
      item.role !== "tool" &&
      (item.role !== "user" || last.message === item.message);
    if (joins) messages.at(-1).push(item);
    else messages.push([item]);
  }
  return messages;
}

/** It may start on a reply: with `startOn: "human"` a long tool loop would leave it nothing. */
export const langChain = {
  name: "trimMessages",
  async trim(items, maxTokens) {
    const groups = messagesOf(items);
    const sizes = groups.map((group) => sum(group.map((item) => item.tokens)));
    const classes = { system: SystemMessage, user: HumanMessage, assistant: AIMessage, tool: ToolMessage };
    const messages = groups.map(
      ([{ role, callId }], index) =>
        new classes[role]({ id: String(index), content: "", tool_call_id: callId }),
    );
    const tokenCounter = (list) => list.reduce((total, message) => total + sizes[message.id], 0);
    const kept = await trimMessages(messages, {
      maxTokens,
      tokenCounter,
      strategy: "last",
      includeSystem: true,
      startOn: ["human", "ai"],
    });
    return kept.filter(Boolean).flatMap((message) => groups[message.id]);
  },
};

/** With the settings of its documentation. It takes no budget. */
export const aiSdk = {
  name: "pruneMessages",
  trim(items) {
    const type = ({ role, bucket, callId }) =>
      bucket === "thinking" ? "reasoning" : role === "tool" ? "tool-result" : callId ? "tool-call" : "text";
    const part = (item) => ({ type: type(item), toolCallId: item.callId, toolName: item.name, item });
    const messages = messagesOf(items).map((group) => ({ role: group[0].role, content: group.map(part) }));
    const kept = pruneMessages({
      messages,
      reasoning: "before-last-message",
      toolCalls: "before-last-2-messages",
    });
    return kept.flatMap((message) => message.content.map(({ item }) => item));
  },
};

/** Those with over 100 calls whose window passes 100k. */
export const LONG_TRANSCRIPTS = [
  "claude-code/v2.1.136-long.jsonl",
  "claude-code/v2.1.33-long-compact.jsonl",
  "claude-code/v2.0.55-flat-agent/session.jsonl",
  "codex/v0.118.0-compacted.jsonl",
];

export async function againstPeers(name, budget) {
  const { policies } = await replay(corpus(name), {
    budget,
    plant: 60,
    policies: ["default", langChain, aiSdk, "full"],
  });
  return policies;
}
