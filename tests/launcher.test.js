// The package's `bin`, which stands between the user and the native program.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { CLI, ctxscope, folderWith } from "./support/project.js";
import { anthropicRequest } from "./support/requests.js";

const request = JSON.stringify(anthropicRequest(3));

test("standard input, output and the exit status pass through", () => {
  assert.ok(JSON.parse(ctxscope(["count", "-", "--json"], request).stdout).total > 0);
  assert.equal(ctxscope(["fit", "-", "--budget", "10"], request).status, 1);
  const { status, stderr } = ctxscope(["report", "no-such.jsonl"]);
  assert.equal(status, 2);
  assert.match(stderr, /no such file/);
});

test("a descriptor that an argument names stays open", () => {
  const path = join(folderWith({ "request.json": request }), "request.json");
  const line = `"${process.execPath}" "${CLI}" count /dev/fd/5 --json 5< "${path}"`;
  const { stdout } = spawnSync("sh", ["-c", line], { encoding: "utf8" });
  assert.equal(stdout, ctxscope(["count", path, "--json"]).stdout);
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`${signal} ends the program too`, { timeout: 30_000 }, async () => {
    const launcher = spawn(process.execPath, [CLI, "view", "--no-open", "--port", "0"]);
    await once(launcher.stdout, "data");
    launcher.kill(signal);
    // Its output closes only once the program, which shares it, has ended.
    assert.deepEqual(await once(launcher, "close"), [null, signal]);
  });
}
