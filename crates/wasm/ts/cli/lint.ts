import { parseArgs } from "node:util";
import { lintRun } from "../cache.js";
import { CtxscopeError } from "../errors.js";
import type { Finding } from "../generated/types.js";
import { importRun } from "../run.js";
import { COUNTING_OPTIONS, failOn, modelOptions, onePath, runInput, tripGate } from "./arguments.js";
import { plural } from "./figures.js";
import { bold, dim, print, printable, wrap } from "./terminal.js";

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({
    args,
    options: { ...COUNTING_OPTIONS, "fail-on": { type: "string" } },
    allowPositionals: true,
  });
  const gate = failOn(values["fail-on"], ["error", "warning"]);
  const [files, options] = [await runInput(onePath(positionals), true), modelOptions(values)];
  // As requests, so that those which failed are looked at too. An agent's transcript has none, and gets only advice.
  const run = await importRun(files.slice(0, 1), options, "requests").catch((error: unknown) => {
    if (error instanceof CtxscopeError && error.code === "unknownFormat") return importRun(files, options);
    throw error;
  });
  const { findings } = await lintRun(run);
  print(
    values.json
      ? [JSON.stringify({ findings })]
      : findings.length
        ? findings.flatMap(findingLines)
        : ["Nothing to report."],
  );
  const failing = findings.filter((finding) => gate === "warning" || finding.severity === gate);
  if (failing.length) tripGate(plural(failing.length, "finding"));
}

function findingLines({ severity, kind, call, path, reason, fix }: Finding): string[] {
  const place = [call && `request ${call.number}`, path && printable(path)].filter(Boolean).join(", ");
  return [
    `${bold(severity)}  ${place && `${place}  `}${dim(kind)}`,
    ...wrap(reason),
    ...wrap(`Fix: ${fix}`),
    "",
  ];
}
