// Claude Code transcripts of any size.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ClaudeLog, text, toolResult, toolUse } from "../support/fixtures.js";
import { folderWith, SHARED } from "../support/project.js";
import { words } from "../support/runs.js";

/** Its records repeat with a compaction between rounds. Each round's text differs, so no block is stored twice. */
export function grown(source, megabytes, path = join(folderWith(), "grown.jsonl")) {
  execFileSync("python3", [join(SHARED, "reference/grow_session.py"), source, String(megabytes), path]);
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
