// A real Claude Code transcript, grown to any size.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { folderWith, SHARED } from "../support/project.js";

/** Its records repeat with a compaction between rounds. Each round's text differs, so no block is stored twice. */
export function grown(source, megabytes, path = join(folderWith(), "grown.jsonl")) {
  execFileSync("python3", [join(SHARED, "reference/grow_session.py"), source, String(megabytes), path]);
  return path;
}
