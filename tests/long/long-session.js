// A generated Claude Code transcript.
import { ClaudeLog, text, toolResult, toolUse } from "../support/fixtures.js";
import { words } from "../support/runs.js";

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
