// Small logs and a tiny tokenizer, made for the tests.
import { jsonLines } from "./project.js";

export const SECRET = "Zq7wN3xV9bT2mK5cR8dF4gH6jL1pS0aYuE3i";

export const text = (words) => ({ type: "text", text: words });
export const toolUse = (id, name, input = {}) => ({ type: "tool_use", id, name, input });
export const toolResult = (id, content, more = {}) => ({
  type: "tool_result",
  tool_use_id: id,
  content,
  ...more,
});

/** Writes a Claude Code transcript. Each record's parent is the one before, unless `tip` is moved. */
export class ClaudeLog {
  records = [];
  tip = null;

  constructor({ model = "claude-opus-4-6", ...common } = {}) {
    this.model = model;
    this.common = { sessionId: "session", isSidechain: false, ...common };
  }

  add(fields) {
    const uuid = `${this.common.agentId ?? "main"}-${this.records.length}`;
    const timestamp = new Date(Date.UTC(2026, 5, 1, 0, 0, this.records.length)).toISOString();
    this.records.push({ parentUuid: this.tip, ...this.common, uuid, timestamp, ...fields });
    return (this.tip = uuid);
  }

  user(content, fields = {}) {
    return this.add({ type: "user", message: { role: "user", content }, ...fields });
  }

  /** A tenth of `billed` is uncached. */
  assistant(content, billed, message = {}, fields = {}) {
    const usage = { input_tokens: billed / 10, cache_read_input_tokens: billed * 0.9, output_tokens: 50 };
    const id = `msg-${this.common.agentId ?? ""}${this.records.length}`;
    return this.add({
      type: "assistant",
      message: { id, model: this.model, role: "assistant", content, usage, ...message },
      ...fields,
    });
  }

  compact(summary) {
    const [logicalParentUuid, compactMetadata] = [this.tip, { trigger: "auto" }];
    this.add({
      type: "system",
      subtype: "compact_boundary",
      parentUuid: null,
      logicalParentUuid,
      compactMetadata,
    });
    this.user(summary, { isCompactSummary: true });
  }

  toString() {
    return jsonLines(this.records);
  }
}

/** Five calls in three turns, with a secret, markup, a sub-agent in a file of its own, and a compaction. */
export function session() {
  const main = new ClaudeLog();
  main.user("Why is the build red?");
  main.assistant([toolUse("t1", "Bash", { command: "cat .env" })], 20_000);
  main.user([
    toolResult(
      "t1",
      `API_TOKEN=${SECRET}\n<img src=x onerror=alert(1)>\x1b[2J\n${"a line of output\n".repeat(400)}`,
    ),
  ]);
  main.assistant([toolUse("t2", "Agent", { prompt: "Read the logs.", subagent_type: "Explore" })], 23_000);
  main.user([toolResult("t2", [text("A test times out.")])], { toolUseResult: { agentId: "a7" } });
  main.assistant([text("One test times out.")], 24_000);
  main.user("Fix it.");
  main.assistant([text("Done.")], 25_000);
  main.compact("The build was red because of a timeout, which is fixed.");
  main.user("Thanks.");
  main.assistant([text("You are welcome.")], 21_000);

  const agent = new ClaudeLog({ isSidechain: true, agentId: "a7", model: "claude-haiku-4-5" });
  agent.user("Read the logs.");
  agent.assistant([text("A test times out.")], 7_000);
  return { "session.jsonl": String(main), "session/subagents/agent-a7.jsonl": String(agent) };
}

export function chatTool(name, description = `Runs ${name}.`) {
  return {
    type: "function",
    function: { name, description, parameters: { type: "object", properties: { id: { type: "string" } } } },
  };
}

/** Three OpenAI Chat calls. `search` is used, the `crm` server never is, and `read_log` does not exist. */
export function wireLog() {
  const tools = ["search", "mcp__crm__find", "mcp__crm__update"].map((name) => chatTool(name));
  const messages = [
    { role: "system", content: "You are on call." },
    { role: "user", content: "Any errors?" },
  ];
  const pairs = ["search", "read_log", null].map((name, index) => {
    const calls = [{ id: `c${index}`, type: "function", function: { name, arguments: '{"id":"1"}' } }];
    const message = name
      ? { role: "assistant", content: null, tool_calls: calls }
      : { role: "assistant", content: "None." };
    const pair = {
      request: {
        url: `https://api.example/v1/chat/completions?key=${SECRET}`,
        headers: { authorization: `Bearer ${SECRET}` },
        body: { model: "gpt-4o", tools, messages: [...messages] },
      },
      response: {
        status_code: 200,
        body: { choices: [{ message }], usage: { prompt_tokens: 100 + 15 * index, completion_tokens: 20 } },
      },
    };
    messages.push(message, { role: "tool", tool_call_id: `c${index}`, content: "Nothing was found." });
    return pair;
  });
  return jsonLines(pairs);
}

/** One token for each byte, and one for `<|end|>`, so a count can be checked by measuring a string. */
export function byteTokenizer() {
  let spare = 256;
  const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  const vocab = Object.fromEntries(
    Array.from({ length: 256 }, (_, byte) => [
      String.fromCodePoint(isPrintable(byte) ? byte : spare++),
      byte,
    ]),
  );
  const end = {
    id: 256,
    content: "<|end|>",
    special: true,
    single_word: false,
    lstrip: false,
    rstrip: false,
    normalized: false,
  };
  const byteLevel = { type: "ByteLevel", add_prefix_space: false, trim_offsets: false, use_regex: true };
  const tokenizer = {
    version: "1.0",
    added_tokens: [end],
    pre_tokenizer: byteLevel,
    decoder: byteLevel,
    model: { type: "BPE", vocab, merges: [] },
  };
  const template =
    "{% if tools %}{{ tools | tojson }}{% endif %}" +
    "{% for m in messages %}{{ m.role }}:{{ m.content }}" +
    "{% for c in m.tool_calls %}{{ c.function.arguments | tojson }}{% endfor %}{{ eos_token }}{% endfor %}" +
    "{% if add_generation_prompt %}assistant:{% endif %}";
  return {
    "tokenizer.json": JSON.stringify(tokenizer),
    "tokenizer_config.json": JSON.stringify({ eos_token: "<|end|>", chat_template: template }),
  };
}
