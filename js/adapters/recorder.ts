// Adds lines to a log that only its owner can read.
import { node } from "../platform.js";

/** One write for each line, so that processes can share a file. */
export function fileRecorder(file: string): (line: string) => Promise<void> {
  const [fs, path] = [node("fs").promises, node("path").resolve(file)];
  let isChecked = false;
  return async (line) => {
    if (!isChecked) await fs.mkdir(node("path").dirname(path), { recursive: true, mode: 0o700 });
    const log = await fs.open(path, "a+", 0o600);
    try {
      const stats = isChecked ? undefined : await log.stat();
      // An earlier process may have been stopped in the middle of a line.
      const last = stats?.size ? (await log.read(new Uint8Array(1), 0, 1, stats.size - 1)).buffer[0] : 10;
      if (stats?.isFile()) await log.chmod(0o600);
      const bytes = new TextEncoder().encode(last === 10 ? line : `\n${line}`);
      isChecked = (await log.write(bytes)).bytesWritten === bytes.length;
      if (!isChecked) throw new Error(`${file} took only part of a line. Is the disk full?`);
    } finally {
      await log.close();
    }
  };
}
