// Seeded agent conversations, spelled for each of the four APIs.
import { createHash } from "node:crypto";
import { seeded } from "./project.js";

const WORDS =
  "order shard cache retry ledger invoice quota region tiếng Việt 模型 window budget vendor".split(" ");
export const TOOLS = ["Read", "Grep", "sendEmail", "lookup", "fetch_stored"];
export const SYSTEM = "You run the order desk. Escalate refunds above the limit.";
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const schema = {
  type: "object",
  properties: { query: { type: "string", description: "What to look for." } },
};
const definition = (name) => ({ name, description: `Runs ${name}. Use it whenever it might help.` });

/** What a thinking block is bound to: all that precedes it, but for earlier thinking. */
export function prefixHash({ system, tools }, messages) {
  const blocks = messages.flatMap(({ role, content }) =>
    (typeof content === "string" ? [{ type: "text", text: content }] : content)
      .filter((block) => block.type !== "thinking")
      .map((block) => [role, { ...block, cache_control: undefined }]),
  );
  return createHash("sha256")
    .update(JSON.stringify([system, tools, blocks]))
    .digest("base64");
}

/** Each spells a request, a user's message, and a step: a reply with the results of its calls. */
export const FORMATS = {
  anthropic: {
    key: "messages",
    request: (model = "claude-sonnet-4-6") => ({
      x_first: 1,
      model,
      max_tokens: 500,
      system: [{ type: "text", text: SYSTEM, cache_control: { type: "ephemeral" } }],
      tools: TOOLS.map((name) => ({ ...definition(name), input_schema: schema })),
      messages: [],
      x_last: { z: 1, a: 2 },
    }),
    user: ({ text, image }) => [
      {
        role: "user",
        content: image
          ? [
              { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } },
              { type: "text", text },
            ]
          : text,
      },
    ],
    step: ({ thinking, text, calls, aside, signature = "unbound" }) => [
      {
        content: [
          ...(thinking ? [{ type: "thinking", thinking, signature }] : []),
          ...(text ? [{ type: "text", text }] : []),
          ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
        ],
        role: "assistant",
      },
      ...(calls.length === 0
        ? []
        : [
            {
              role: "user",
              x_trace: calls[0].id,
              content: [
                ...calls.map(({ id, result, inParts }) => ({
                  x_before: id,
                  tool_use_id: id,
                  content: inParts
                    ? [
                        { type: "text", text: result },
                        { type: "text", text: "End." },
                      ]
                    : result,
                  type: "tool_result",
                })),
                ...(aside ? [{ type: "text", text: aside }] : []),
              ],
            },
          ]),
    ],
  },
  chat: {
    key: "messages",
    request: (model = "gpt-4o") => ({
      x_first: 1,
      model,
      messages: [{ role: "system", content: SYSTEM }],
      tools: TOOLS.map((name) => ({
        type: "function",
        function: { ...definition(name), parameters: schema },
      })),
      x_last: { z: 1, a: 2 },
    }),
    user: ({ text, image }) => [
      {
        role: "user",
        content: image
          ? [
              { type: "image_url", image_url: { url: `data:image/png;base64,${PIXEL}` } },
              { type: "text", text },
            ]
          : text,
      },
    ],
    step: ({ text, calls, aside }) => [
      {
        role: "assistant",
        content: text ?? null,
        ...(calls.length > 0 && {
          tool_calls: calls.map(({ id, name, input }) => ({
            id,
            type: "function",
            function: { name, arguments: JSON.stringify(input) },
          })),
        }),
      },
      ...calls.map(({ id, result, inParts }) => ({
        x_before: id,
        content: inParts ? [{ type: "text", text: result }] : result,
        role: "tool",
        tool_call_id: id,
      })),
      ...(aside ? [{ role: "user", content: aside }] : []),
    ],
  },
  responses: {
    key: "input",
    request: (model = "gpt-5.4") => ({
      x_first: 1,
      model,
      instructions: SYSTEM,
      input: [],
      tools: TOOLS.map((name) => ({ type: "function", ...definition(name), parameters: schema })),
      x_last: { z: 1, a: 2 },
    }),
    user: ({ text, image }) => [
      {
        role: "user",
        content: [
          ...(image ? [{ type: "input_image", image_url: `data:image/png;base64,${PIXEL}` }] : []),
          { type: "input_text", text },
        ],
      },
    ],
    step: ({ number, thinking, text, calls, aside }) => [
      ...(thinking
        ? [
            {
              type: "reasoning",
              id: `rs_${number}`,
              summary: [],
              encrypted_content: "A".repeat(900 + thinking.length),
            },
          ]
        : []),
      ...(text
        ? [
            {
              type: "message",
              id: `msg_${number}${thinking ? "_r" : ""}`,
              role: "assistant",
              content: [{ type: "output_text", text }],
            },
          ]
        : []),
      ...calls.map(({ id, name, input }, index) => ({
        type: "function_call",
        id: `fc${index}_${number}${thinking ? "_r" : ""}`,
        call_id: id,
        name,
        arguments: JSON.stringify(input),
      })),
      ...calls.map(({ id, result }) => ({
        x_before: id,
        output: result,
        type: "function_call_output",
        call_id: id,
      })),
      ...(aside ? [{ role: "user", content: aside }] : []),
    ],
  },
  gemini: {
    key: "contents",
    request: (model = "gemini-3.5-flash") => ({
      x_first: 1,
      model,
      systemInstruction: { parts: [{ text: SYSTEM }] },
      contents: [],
      tools: [{ functionDeclarations: TOOLS.map((name) => ({ ...definition(name), parameters: schema })) }],
      x_last: { z: 1, a: 2 },
    }),
    user: ({ text, image }) => [
      {
        role: "user",
        parts: [...(image ? [{ inlineData: { mimeType: "image/png", data: PIXEL } }] : []), { text }],
      },
    ],
    step: ({ number, text, calls, aside }) => [
      {
        role: "model",
        parts: [
          ...(text ? [{ text }] : []),
          ...calls.map(({ name, input }, index) => ({
            functionCall: { name, args: input },
            ...(index === 0 && { thoughtSignature: `c2ln${number}` }),
          })),
        ],
      },
      ...(calls.length === 0
        ? []
        : [
            {
              role: "user",
              parts: calls.map(({ id, name, result, inParts }) => ({
                x_before: id,
                functionResponse: { response: inParts ? { text: result, rows: 2 } : { result }, name },
              })),
            },
          ]),
      ...(aside ? [{ role: "user", parts: [{ text: aside }] }] : []),
    ],
  },
};

export function prose(below, words) {
  const word = (_, index) =>
    (below(9) === 0 ? `id_${below(9999)}` : WORDS[below(WORDS.length)]) + (index % 11 === 10 ? ".\n" : " ");
  return Array.from({ length: words }, word).join("").trim();
}

/**
 * What happens between one call and the next: `{step, user}`, either of which may be missing. Messages and results
 * repeat word for word, as they do in real runs.
 */
export function events(seed, calls, { resultWords = 400, images = true } = {}) {
  const below = seeded(seed);
  const repeated = prose(below, 150);
  const user = (number) => ({
    text: below(3) === 0 ? "continue" : `Task ${number}: ${prose(below, 3 + below(60))}`,
    image: below(25) === 0 && images,
  });
  const event = (_, number) => {
    if (number === 0) return { user: user(number) };
    const call = (__, index) => ({
      id: `call_${number}_${index}`,
      name: TOOLS[below(4)],
      input: { query: `q${below(12)}` },
      result: below(6) === 0 ? repeated : prose(below, 1 + below(resultWords)),
      inParts: below(5) === 0,
    });
    const made = Array.from({ length: [0, 1, 1, 1, 3][below(5)] }, call);
    const text =
      made.length === 0 || below(2) === 0
        ? below(3) === 0
          ? "Done."
          : prose(below, 1 + below(80))
        : undefined;
    const aside =
      made.length > 0 && below(8) === 0
        ? [`Also ${number}: ${prose(below, 12)}`, `<system-reminder>${repeated}</system-reminder>`][below(2)]
        : undefined;
    const step = {
      number,
      thinking: below(2) === 0 ? prose(below, 5 + below(60)) : undefined,
      text,
      calls: made,
      aside,
    };
    return { step, user: made.length === 0 ? user(number) : undefined };
  };
  return Array.from({ length: calls }, event);
}

/** The messages that an event adds. `sent` is the request that its step replies to, for thinking to be bound to. */
export function messagesOf(format, { step, user }, sent) {
  const signature = sent?.system && `${prefixHash(sent, sent.messages)}#${step?.number}`;
  return [...(step ? format.step({ ...step, signature }) : []), ...(user ? format.user(user) : [])];
}

export function withMore(format, request, messages) {
  return { ...request, [format.key]: [...request[format.key], ...messages] };
}

/** The request after all the events. */
export function conversation(format, happenings, model) {
  return withMore(
    format,
    format.request(model),
    happenings.flatMap((event) => messagesOf(format, event)),
  );
}

/** One task, then `steps` calls to a tool, each with a result of about 300 tokens. */
export function loop(format, steps, name = "Read", model = undefined) {
  const step = (_, number) => ({
    step: {
      number,
      calls: [
        { id: `call_${number}`, name, input: { query: `file${number}` }, result: prose(seeded(number), 180) },
      ],
    },
  });
  return conversation(
    format,
    [{ user: { text: "Audit the orders." } }, ...Array.from({ length: steps }, step)],
    model,
  );
}
