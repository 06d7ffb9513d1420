// A made-up run of 40 turns, for comparing policies: an assistant helps a dispatcher trace a cold-chain alarm at a
// warehouse that does not exist. A standing rule comes at turn 2 and a fact at turn 19; turn 40 needs both.
import type { HostFile } from "./engine.js";
import { textFile } from "./files.js";
import type { ReplayOptions } from "./replay.js";

const [BADGE, COMPRESSOR] = ["B-6402", "cx-north-17"];
const PINNED = `Work orders go under badge ${BADGE}. The faulty compressor is ${COMPRESSOR}.`;
const SYSTEM =
  "You assist the night dispatcher of a refrigerated warehouse. Check figures with the tools before you state them, and keep answers short. Never release a held shipment without being told to.";

/** A name, what it does, and its parameters. */
const TOOLS: [string, string, ...string[]][] = [
  ["read_sensor", "Returns a zone's temperature readings.", "zone", "minutes"],
  ["list_alarms", "Lists the alarms raised in a zone.", "zone", "severity"],
  ["read_door_log", "Returns when a zone's doors were opened.", "zone", "minutes"],
  ["list_pallets", "Lists the pallets stored in a zone.", "zone", "product"],
  ["read_power", "Returns a zone's power draw.", "zone", "minutes"],
  ["search_manuals", "Searches the equipment manuals.", "query", "maker"],
  ["get_roster", "Returns who is on shift.", "day", "team"],
  ["get_weather", "Returns the weather at the site.", "hours"],
  ["track_truck", "Returns where a truck is.", "plate"],
  ["hold_shipment", "Stops a shipment from leaving.", "shipment", "reason"],
  ["page_engineer", "Pages the engineer on call.", "message", "urgency"],
  ["open_work_order", "Opens a maintenance work order.", "badge", "equipment", "summary"],
];
const READ_ONLY = TOOLS.slice(0, 9).map(([name]) => name);
const ZONES = ["freezer A", "freezer B", "the dairy room", "the loading dock", "the produce hall"];
const QUESTIONS: [tool: string | null, ask: (zone: string) => string][] = [
  ["read_sensor", (zone) => `How has the temperature in ${zone} moved over the last hour?`],
  [null, (zone) => `Is that bad enough to worry about the stock in ${zone}?`],
  ["list_alarms", (zone) => `Any alarms from ${zone} tonight?`],
  ["read_door_log", (zone) => `Could a door have been left open in ${zone}?`],
  [null, () => "What would you look at next, and why?"],
  ["list_pallets", (zone) => `What is stored in ${zone} right now?`],
  [null, () => "Give me a two-line status that I can read out to the day manager."],
  ["read_power", (zone) => `Does the power draw for ${zone} look normal?`],
  [null, (zone) => `Remind me how long goods in ${zone} can stay above their limit.`],
];
const SAID = new Map([
  [2, `Before we go on: every work order that you open goes under my badge, ${BADGE}.`],
  [19, `Maintenance just rang back. The faulty compressor is ${COMPRESSOR}, and they are sure of it.`],
  [40, "Open the work order for the compressor now."],
]);

export const EXAMPLE_OPTIONS: ReplayOptions = {
  budget: 6_000,
  facts: [
    { text: BADGE, about: "the badge that work orders go under" },
    { text: COMPRESSOR, about: "the faulty compressor" },
  ],
  repeatable: READ_ONLY,
  policies: [
    "full",
    {
      name: "last-12-messages",
      stages: [{ use: "snip", when: "always", keepMessages: 12, users: true, firstUser: true }],
    },
    "stub-results",
    "compaction",
    "compaction-notes",
    "user-messages",
    {
      name: "pinned-in-system",
      stages: [
        { use: "pin", text: PINNED },
        { use: "snip", when: "always", keepTurns: 4, users: true, firstUser: true },
      ],
    },
    {
      name: "pinned-at-end",
      stages: [
        { use: "pin", text: PINNED, at: "end" },
        { use: "snip", when: "always", keepTurns: 4, users: true, firstUser: true },
      ],
    },
    "scoped",
    "short-tools",
    "default",
  ],
};

function definition([name, does, ...parameters]: (typeof TOOLS)[number]): object {
  const described = (parameter: string): object => ({
    type: "string",
    description: `The ${parameter}, spelled as it is on the site's own screens. Leave it out for the usual value.`,
  });
  return {
    name,
    description: `${does} Prefer it to guessing whenever the dispatcher asks about this. It answers in plain text.`,
    input_schema: {
      type: "object",
      properties: Object.fromEntries(parameters.map((each) => [each, described(each)])),
    },
  };
}

export function exampleFile(): HostFile {
  let seed = 11;
  const below = (bound: number): number => (seed = (seed * 48_271) % 2_147_483_647) % bound;
  const lines: Record<string, (minute: string) => string> = {
    read_sensor: (minute) =>
      `02:${minute} probe=${1 + below(4)} temp=-${14 + below(6)}.${below(10)} humidity=${60 + below(20)}`,
    list_alarms: (minute) =>
      `02:${minute} alarm=${4000 + below(900)} kind=high_temp cleared=${below(2) === 0}`,
    read_door_log: (minute) =>
      `02:${minute} door=${1 + below(3)} open_seconds=${5 + below(80)} badge=B-${1000 + below(5000)}`,
    list_pallets: () =>
      `pallet=${70_000 + below(9000)} cases=${20 + below(60)} limit=-${12 + below(6)} bay=${1 + below(30)}`,
    read_power: (minute) =>
      `02:${minute} unit=cx-north-${1 + below(12)} kw=${8 + below(9)}.${below(10)} starts=${below(4)}`,
  };
  const [messages, log]: [object[], string[]] = [[], []];
  const reply = (...content: object[]): void => {
    const request = {
      model: "claude-sonnet-4-6",
      max_tokens: 1024,
      cache_control: { type: "ephemeral" },
      system: SYSTEM,
      tools: TOOLS.map(definition),
      messages,
    };
    log.push(
      JSON.stringify({
        timestamp: new Date(Date.UTC(2026, 10, 3, 3, 0, 40 * log.length)),
        request,
        response: { type: "message", role: "assistant", content },
      }),
    );
    messages.push({ role: "assistant", content });
  };
  for (let turn = 1; turn <= 40; turn++) {
    const [zone, [tool, ask]] = [ZONES[below(ZONES.length)]!, QUESTIONS[(turn - 1) % QUESTIONS.length]!];
    messages.push({ role: "user", content: SAID.get(turn) ?? ask(zone) });
    if (tool && !SAID.has(turn)) {
      const [id, rows] = [
        `call_${turn}`,
        Array.from({ length: 8 + below(14) }, (_, row) => lines[tool]!(String(10 + 2 * row))),
      ];
      reply({ type: "tool_use", id, name: tool, input: { zone } });
      messages.push({
        role: "user",
        content: [{ type: "tool_result", tool_use_id: id, content: rows.join("\n") }],
      });
    }
    const answer = `For ${zone} the figures are ${["steady", "drifting upwards", "uneven"][below(3)]}, and ${2 + below(7)} readings are outside the usual band. That is not yet a loss of stock, but I would check again in ${10 + 5 * below(4)} minutes.`;
    reply({ type: "text", text: SAID.has(turn) ? "Understood. I will keep that in mind." : answer });
  }
  return textFile("40-turn example", log.join("\n"));
}
