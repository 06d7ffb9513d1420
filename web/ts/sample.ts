// A made-up session in Claude Code's format: an agent looks into slow checkouts in a shop that does not exist.
import type { HostFile } from "./lib/engine.js";
import { textFile } from "./lib/files.js";
import type { CallReport, Report } from "./lib/generated/types.js";
import { countRun, importRun } from "./lib/run.js";

const PROMPTS = [
  "Checkout has been slow since Tuesday's release. Find out why.",
  "Does the same happen in the payment service?",
  "Fix it, and keep the public API as it is.",
  "Add a test that would have caught this.",
  "The staging numbers still look high. Have another look.",
  "Cache the tax table as well.",
  "Run the whole suite and fix what broke.",
  "Write up what changed for the release notes.",
];
const AREAS = ["cart", "pricing", "tax", "inventory", "payment", "shipping", "coupon", "order"];
const CALLS_A_TURN = 12;
const COMPACT_BEFORE_TURN = 5;
/** The user steps away for longer than the cache lives. */
const PAUSE_BEFORE_TURNS = [3, 7];
const PAUSE_SECONDS = 1_080;
/** What a real agent would send but not log. */
const UNLOGGED_TOKENS = { main: 19_400, agent: 9_800 };

class Session {
  readonly lines: string[] = [];
  /** The calls as counted on a first pass, from which their usage is made up. */
  private readonly counted: CallReport[];
  private seed = 7;
  private calls = 0;
  private seconds = 0;
  private isCold = false;
  private agentId: string | undefined;
  private readonly tips = new Map<string | undefined, { uuid: string; billed: number }>();

  constructor(counted: CallReport[]) {
    this.counted = counted;
    for (const [turn, prompt] of PROMPTS.entries()) {
      if (turn === COMPACT_BEFORE_TURN) this.compact();
      this.isCold = PAUSE_BEFORE_TURNS.includes(turn);
      if (this.isCold) this.seconds += PAUSE_SECONDS;
      this.user(prompt);
      if (turn === 0)
        this.record({ type: "attachment", attachment: { type: "nested_memory", content: this.notes(90) } });
      for (let step = 1; step < CALLS_A_TURN; step++) {
        if (turn === 1 && step === 3) this.delegate();
        else this.work(turn * CALLS_A_TURN + step);
      }
      this.reply([{ type: "text", text: this.notes(18) }]);
    }
  }

  private below(bound: number): number {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    return this.seed % bound;
  }

  private area(): string {
    return AREAS[this.below(AREAS.length)]!;
  }

  private text(lines: number, line: (number: number) => string): string {
    return Array.from({ length: lines }, (_, index) => line(index + 1)).join("\n");
  }

  private notes(lines: number): string {
    return this.text(
      lines,
      () =>
        `- The ${this.area()} step asks ${this.area()} for its totals ${2 + this.below(9)} times for each item in the basket.`,
    );
  }

  private code(lines: number): string {
    return this.text(
      lines,
      (number) =>
        `${number}\t  const ${this.area()}Total = await ${this.area()}.lookup(item.sku, ${this.below(100)});`,
    );
  }

  private log(lines: number): string {
    return this.text(
      lines,
      () =>
        `12:${10 + this.below(50)}:${10 + this.below(50)} WARN ${this.area()} slow query took=${this.below(900)}ms rows=${this.below(5000)}`,
    );
  }

  private record(fields: object, billed?: number): void {
    const [tip, uuid] = [this.tips.get(this.agentId), `record-${this.lines.length}`];
    const timestamp = new Date(Date.UTC(2026, 8, 1, 9, 0, (this.seconds += 7))).toISOString();
    const link = {
      uuid,
      parentUuid: tip?.uuid ?? null,
      sessionId: "sample",
      isSidechain: !!this.agentId,
      agentId: this.agentId,
      timestamp,
    };
    this.lines.push(JSON.stringify({ ...link, ...fields }));
    this.tips.set(this.agentId, { uuid, billed: billed ?? tip?.billed ?? 0 });
  }

  private user(content: unknown, fields: object = {}): void {
    this.record({ type: "user", message: { role: "user", content }, ...fields });
  }

  private reply(content: object[]): void {
    const billed =
      (this.counted[this.calls]?.counted ?? 0) +
      UNLOGGED_TOKENS[this.agentId ? "agent" : "main"] +
      12 * this.calls;
    const previous = this.tips.get(this.agentId)?.billed ?? 0;
    const warm = previous <= billed ? previous : UNLOGGED_TOKENS.main;
    const read = this.isCold ? 0 : warm;
    this.isCold = false;
    const usage = {
      input_tokens: 3,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: billed - read - 3,
      output_tokens: 60 + Math.ceil(JSON.stringify(content).length / 3),
    };
    this.record(
      {
        type: "assistant",
        message: { id: `reply-${this.calls++}`, model: "claude-opus-4-6", role: "assistant", content, usage },
      },
      billed,
    );
  }

  private use(name: string, input: object, result: () => string, fields: object = {}): void {
    const id = `call-${this.calls}`;
    const thinking =
      this.below(3) === 0 ? [{ type: "thinking", thinking: this.notes(8 + this.below(30)) }] : [];
    this.reply([...thinking, { type: "tool_use", id, name, input }]);
    this.user([{ type: "tool_result", tool_use_id: id, content: result() }], fields);
  }

  private work(step: number): void {
    const path = `src/${this.area()}/${this.area()}.ts`;
    if (step === 7)
      this.use("mcp__logs__search", { query: "service:checkout level:warn", hours: 48 }, () => this.log(820));
    else if (step === 39) this.use("Read", { file_path: "package-lock.json" }, () => this.code(640));
    else if (step % 9 === 0)
      this.use("Bash", { command: `npm test -- ${this.area()}` }, () => this.log(20 + this.below(90)));
    else if (step > 24 && step % 2 === 0)
      this.use(
        "Edit",
        { file_path: path, old_string: this.code(6), new_string: this.code(10 + this.below(30)) },
        () => "Updated.",
      );
    else this.use("Read", { file_path: path }, () => this.code(15 + this.below(120)));
  }

  private delegate(): void {
    const prompt = "Trace one checkout through the payment service and report where the time goes.";
    const explore = (): string => {
      this.agentId = "a1";
      this.user(prompt);
      for (let step = 10; step < 24; step++) this.work(step);
      const answer = this.notes(25);
      this.reply([{ type: "text", text: answer }]);
      this.agentId = undefined;
      return answer;
    };
    this.use("Agent", { subagent_type: "Explore", prompt }, explore, { toolUseResult: { agentId: "a1" } });
  }

  private compact(): void {
    this.record({
      type: "system",
      subtype: "compact_boundary",
      parentUuid: null,
      compactMetadata: { trigger: "auto" },
    });
    this.user(this.notes(170), { isCompactSummary: true });
  }
}

export async function sampleFile(): Promise<HostFile> {
  const file = (counted: CallReport[]): HostFile =>
    textFile("sample.jsonl", new Session(counted).lines.join("\n"));
  const draft = await countRun(await importRun([file([])], {}));
  const { calls } = JSON.parse(draft.report(null, false)) as Report;
  draft.free();
  return file(calls);
}
