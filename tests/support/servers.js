// Stand-ins for a model hub and for a provider, on loopback.
import { json } from "node:stream/consumers";
import { listen } from "./browser.js";

const CORS = {
  "access-control-allow-origin": "*",
  "access-control-allow-headers": "*, authorization",
  "access-control-expose-headers": "*",
};
export const COMMIT = "0123456789abcdef0123456789abcdef01234567";

/** Serves the files under any ID. Set `cut` to a name, and that file's download breaks off. */
export async function hub(files) {
  const state = { downloads: [], cut: undefined };
  const server = await listen(({ url, method }, response) => {
    const name = url.split("/").at(-1);
    if (!files[name]) return response.writeHead(404, CORS).end();
    const bytes = Buffer.from(files[name]);
    response.writeHead(200, { ...CORS, "content-length": bytes.length, "x-repo-commit": COMMIT });
    if (method === "GET") state.downloads.push(name);
    if (method === "GET" && state.cut === name)
      return response.write(bytes.subarray(0, 100), () => response.destroy());
    return response.end(bytes);
  });
  return Object.assign(state, server);
}

/** It finds the first and the last record, takes the next one's value in between, and admits to a missing one. */
export function edgeReader(prompt) {
  const name = /Which extension is (.+) on\?/.exec(prompt)?.[1];
  if (!name) return /door code is (\d+)|is ([a-z]+-[\w-]*\d[\w-]*)/.exec(prompt)?.[0] ?? "I do not know.";
  const records = prompt.split("\n").filter((line) => line.startsWith("Case"));
  const slot = records.findIndex((line) => line.includes(name));
  if (slot < 0) return "I do not know.";
  return records[slot > 0 && slot < records.length - 1 ? slot + 1 : slot].slice(-5, -1);
}

/** Speaks both APIs. `intercept` may return `[status, body, headers]` for a call, or wait. */
export async function provider(intercept = () => undefined) {
  const calls = [];
  const server = await listen(async (request, response) => {
    if (request.method === "OPTIONS") return response.writeHead(204, CORS).end();
    const call = {
      url: request.url,
      headers: request.headers,
      body: await json(request),
      time: performance.now(),
    };
    calls.push(call);
    const text = edgeReader(call.body.messages.map(({ content }) => content).join("\n"));
    const reply = call.url.endsWith("/messages")
      ? {
          content: [{ type: "text", text }],
          stop_reason: "end_turn",
          usage: { input_tokens: 200, cache_read_input_tokens: 22 },
        }
      : { choices: [{ message: { content: text }, finish_reason: "stop" }], usage: { prompt_tokens: 222 } };
    const [status, body, headers] = (await intercept(call, calls.length)) ?? [
      200,
      { model: "mock-2027", ...reply },
    ];
    return response.writeHead(status, { ...CORS, ...headers }).end(JSON.stringify(body));
  });
  return { ...server, calls };
}
