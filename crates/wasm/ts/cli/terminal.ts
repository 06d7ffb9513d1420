// Laying out text in a terminal.
import { stripVTControlCharacters } from "node:util";

const inColour = process.stdout.isTTY === true && process.stdout.hasColors();

export const WIDTH = Math.max(72, Math.min(process.stdout.columns || 100, 120));

function styled(code: string): (text: string) => string {
  return (text) => (inColour && text ? `\x1b[${code}m${text}\x1b[0m` : text);
}

export const bold = styled("1");
export const dim = styled("2");
export const coloured = (colour: number, text: string): string => styled(`38;5;${colour}`)(text);

/** For text from outside, which must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?!\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

export function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line.trimEnd()}\n`).join(""));
}

function widthOf(text: string): number {
  return [...(inColour ? stripVTControlCharacters(text) : text)].length;
}

export function clip(text: string, width: number): string {
  const characters = [...printable(text)];
  return characters.length > width
    ? `${characters.slice(0, Math.max(0, width - 1)).join("")}…`
    : characters.join("");
}

/** `alignment` has an `l` or `r` for each column. A last column marked `t` is outside text, clipped to the line. */
export function table(rows: string[][], alignment: string): string[] {
  const widths = [...alignment].map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0),
  );
  const room = WIDTH - widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 2);
  const cell = (text: string, column: number): string => {
    if (alignment[column] === "t") return dim(clip(text, room));
    const padding = " ".repeat(widths[column]! - widthOf(text));
    return alignment[column] === "r" ? padding + text : text + padding;
  };
  return rows.map((row) => `  ${row.map(cell).join("  ")}`);
}

export function wrap(text: string, indent = "  "): string[] {
  const lines =
    printable(text).match(new RegExp(`\\S.{0,${WIDTH - indent.length - 1}}(?=\\s|$)|\\S+`, "g")) ?? [];
  return lines.map((line) => indent + line);
}

export function section(title: string, lines: string[], aside = ""): string[] {
  return lines.length === 0 ? [] : ["", `${bold(title)}${aside && `  ${dim(aside)}`}`, ...lines];
}

/** On one line of a terminal, in place of the last. Empty text clears it. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${printable(text)}`);
}
