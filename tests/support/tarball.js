// The packed package in a project outside the checkout, and one program to run against it everywhere.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { folderWith, ROOT } from "./project.js";

export function run(folder, command, args, env = {}) {
  const options = { cwd: folder, encoding: "utf8", env: { ...process.env, ...env } };
  const { status, stdout, stderr, error } = spawnSync(command, args, options);
  assert.equal(status, 0, `${command} ${args.join(" ")}\n${error ?? ""}${stdout}${stderr}`);
  return stdout;
}

/** It is copied into each project as text, so it refers to nothing outside itself. */
export async function probe({ count, tokenizerFor, createWindow }, { wrapFetch }) {
  const messages = Array.from({ length: 21 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: `Turn ${index}. ${"Tiếng Việt and words. ".repeat(40)}`,
  }));
  const [request, lines] = [{ model: "claude-sonnet-4-6", messages }, []];
  const counts = [(await count(request)).total, (await tokenizerFor("gpt-4o")).count("Hello, 世界")];
  const { after } = await (await createWindow({ budget: 3000 })).fit(request);
  const fetch = wrapFetch({
    budget: 3000,
    record: (line) => lines.push(line),
    fetch: async () => Response.json({ usage: { input_tokens: after } }),
  });
  await (
    await fetch("https://provider.invalid/v1/messages", { method: "POST", body: JSON.stringify(request) })
  ).text();
  await fetch.flush();
  return JSON.stringify([...counts, after, JSON.parse(lines[0]).request.body.messages.length]);
}

export const PROBE = `import * as main from "ctxscope"; import * as adapter from "ctxscope/fetch";
${probe}
export const answer = () => probe(main, adapter);
`;

/** `packages` are installed beside it. */
export function installed(packages = []) {
  const folder = folderWith({ "package.json": '{"type": "module", "private": true}', "probe.js": PROBE });
  const [packed] = Object.values(
    JSON.parse(run(ROOT, "npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", folder])),
  );
  run(folder, "npm", ["install", "--no-audit", "--no-fund", `./${packed.filename}`, ...packages]);
  return { folder, packed, tarball: join(folder, packed.filename) };
}
