// Claude Code transcripts of any size.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { ClaudeLog, text, toolResult, toolUse } from "../support/fixtures.js";
import { folderWith, jsonLines, readLines } from "../support/project.js";
import { words } from "../support/runs.js";

const IDS = new Set(["uuid", "parentUuid", "id", "tool_use_id"]);
const TEXTS = new Set(["text", "content", "thinking"]);

/** Its records repeat with a compaction between rounds. Each round's text differs, so no block is stored twice. */
export function grown(source, megabytes) {
  const path = join(folderWith(), "grown.jsonl");
  const chain = JSON.stringify(readLines(source).filter((record) => record.uuid));
  for (let round = 0, size = 0; size < megabytes * 1e6; round++) {
    const records = JSON.parse(chain, (key, value) => {
      if (typeof value !== "string" || !value) return value;
      if (IDS.has(key)) return `${value}-${round}`;
      return TEXTS.has(key) ? `${value.replaceAll("\n", ` ${round}\n`)} ${round}` : value;
    });
    const boundary = {
      type: "system",
      subtype: "compact_boundary",
      uuid: `boundary-${round}`,
      parentUuid: null,
    };
    records[0].parentUuid = boundary.uuid;
    const bytes = Buffer.from(jsonLines([boundary, ...records]));
    appendFileSync(path, bytes);
    size += bytes.length;
  }
  return path;
}

/** One window that never compacts. */
export function longSession(calls, name, result = (call) => words(call + 1, 40)) {
  const log = new ClaudeLog({ sessionId: name });
  log.user(`Work on ${name}.`);
  for (let call = 0; call < calls; call++) {
    log.assistant(
      [text("Next."), toolUse(`${name}-${call}`, "Bash", { command: `step ${call}` })],
      20_000 + 100 * call,
      { id: `${name}-${call}` },
    );
    log.user([toolResult(`${name}-${call}`, result(call))]);
  }
  return String(log);
}
