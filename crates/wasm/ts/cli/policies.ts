import { parseArgs } from "node:util";
import { policies } from "../window/create.js";
import { bold, print, wrap } from "./terminal.js";

export async function main(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { json: { type: "boolean" } } });
  const presets = await policies();
  if (values.json) process.stdout.write(`${JSON.stringify(presets)}\n`);
  else
    print(
      Object.entries(presets).flatMap(([name, { description }]) => [bold(name), ...wrap(description ?? "")]),
    );
}
