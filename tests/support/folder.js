import { gzipSync } from "node:zlib";
import { ClaudeLog, session, text } from "./fixtures.js";
import { SAMPLES, saved } from "./formats.js";
import { folderWith } from "./project.js";

/** Four runs: a session with a sub-agent, one that resumes it with one more call, a gzipped log, and a HAR. */
export function projects() {
  const files = session();
  const resumed = new ClaudeLog({ sessionId: "resumed" });
  resumed.records = files["session.jsonl"]
    .trim()
    .split("\n")
    .map((line) => ({ ...JSON.parse(line), sessionId: "resumed" }));
  resumed.tip = resumed.records.at(-1).uuid;
  resumed.user("And now?");
  resumed.assistant([text("Now rest.")], 300_000);
  return folderWith({
    ...Object.fromEntries(Object.entries(files).map(([name, content]) => [`app/${name}`, content])),
    "app/again.jsonl": String(resumed),
    "other/pi.jsonl.gz": gzipSync(saved(SAMPLES.pi)),
    "other/traffic.har": saved(SAMPLES.HAR),
    "other/broken.jsonl": "not a log\n",
    "other/package.json": "{}",
  });
}
