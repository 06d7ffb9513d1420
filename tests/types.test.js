import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { folderWith, ROOT } from "./support/project.js";

test("the package's declarations compile in a plain strict project", () => {
  const folder = folderWith({
    "use.mts": `export * from ${JSON.stringify(join(ROOT, "dist/lib/index.js"))};`,
  });
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"];
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { status, stdout } = spawnSync(process.execPath, [tsc, ...flags, "use.mts"], {
    cwd: folder,
    encoding: "utf8",
  });
  assert.deepEqual([status, stdout], [0, ""]);
});
