// ctxscope/fetch
import { CtxscopeError } from "../errors.js";
import type { Fitted } from "../window/options.js";
import { parsedRequest } from "../window/request.js";
import type { MemoryTools } from "../window/tools.js";
import { checkedId } from "./conversations.js";
import { historyOf } from "./histories.js";
import type { Adapter, AdapterOptions } from "./options.js";
import { Relay, type Sent } from "./relay.js";
import { tapped } from "./tap.js";

export type * from "./options.js";

/** Set this header to a conversation's ID. It is not sent on. */
export const CONVERSATION_HEADER = "x-ctxscope-conversation";

const MODEL_CALL = /(\/messages|\/chat\/completions|\/responses|:(stream)?(generateContent|rawPredict))\/?$/i;
const COMMON_PATH = /\/(messages|responses)\/?$/i;
/** Of a response; the rest is passed on unrecorded. */
const MAX_RECORDED_CHARS = 64 << 20;

type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface FetchOptions extends AdapterOptions {
  /** What sends the requests. The default is the global `fetch`. */
  fetch?: Fetch | undefined;
}

export interface WrappedFetch extends Fetch, Adapter<MemoryTools> {}

interface Call {
  url: URL;
  body: string;
}

async function modelCall(
  input: string | URL | Request,
  init: RequestInit | undefined,
): Promise<Call | undefined> {
  const request = typeof input === "object" && "method" in input ? input : undefined;
  const address = request?.url ?? String(input);
  if ((init?.method ?? request?.method)?.toUpperCase() !== "POST") return undefined;
  const path = address.split(/[?#]/, 1)[0]!;
  if (!MODEL_CALL.test(path)) return undefined;
  const given =
    init?.body instanceof Blob ? await init.body.text() : (init?.body ?? (await request?.clone().text()));
  const body =
    ArrayBuffer.isView(given) || given instanceof ArrayBuffer ? new TextDecoder().decode(given) : given;
  // Another API may have such a path, and what it is sent is not ours to record.
  const isCall =
    typeof body === "string" &&
    /^\s*\{/.test(body) &&
    /"(messages|input|contents|previous_response_id)"\s*:/.test(body) &&
    (!COMMON_PATH.test(path) || /"(model|anthropic_version|previous_response_id|prompt)"\s*:/.test(body));
  return isCall ? { url: new URL(address, globalThis.location?.href), body } : undefined;
}

function parsed({
  url,
  body,
}: Call): [request: object, caller: { history: unknown[]; model: string | undefined }] {
  const request = parsedRequest(body) as object;
  return [request, { history: historyOf(request), model: /\/models\/([^/:]+):/.exec(url.pathname)?.[1] }];
}

function withFitted(
  init: RequestInit | undefined,
  given: Headers,
  { request, betas }: Fitted<object>,
): RequestInit {
  const headers = new Headers(given);
  headers.delete("content-length");
  for (const beta of betas)
    if (!headers.get("anthropic-beta")?.includes(beta)) headers.append("anthropic-beta", beta);
  return { ...init, headers, body: JSON.stringify(request) };
}

/** The SDKs take a rejection for a broken connection, and would try again. */
function refusal({ code, message, path, fix }: CtxscopeError): Response {
  const error = {
    type: "ctxscope_error",
    code,
    message: `ctxscope did not send this request. ${message}`,
    path,
    fix,
  };
  return Response.json({ type: "error", error }, { status: 400, headers: { "x-should-retry": "false" } });
}

function watched(relay: Relay, sent: Sent<Response>, { url, body }: Call): Response {
  const { result: response } = sent;
  if (!(response.body instanceof ReadableStream)) return response;
  const decoder = new TextDecoder();
  let text = "";
  const stream = tapped(
    response.body,
    (chunk) => {
      if (text.length < MAX_RECORDED_CHARS) text += decoder.decode(chunk, { stream: true });
    },
    () =>
      relay.end(sent, () => ({
        url: url.origin + url.pathname,
        request: () => body,
        status: response.status,
        response: text,
      })),
  );
  const { url: address, redirected, type } = response;
  return Object.defineProperties(new Response(stream, response), {
    url: { value: address },
    redirected: { value: redirected },
    type: { value: type },
  });
}

/**
 * A `fetch` for the Anthropic, OpenAI and Google SDKs, which watches their model calls, and can record them and keep
 * them within a budget. Any other request passes through.
 */
export function wrapFetch({ fetch: inner, ...options }: FetchOptions = {}): WrappedFetch {
  const relay = new Relay(options);
  // Taken now, so that the result can itself become the global.
  const send = inner ?? globalThis.fetch;
  const wrapped: Fetch = async (input, given) => {
    const headers = new Headers(given?.headers ?? (input as Partial<Request>).headers);
    const id = headers.get(CONVERSATION_HEADER) ?? undefined;
    headers.delete(CONVERSATION_HEADER);
    const init = id === undefined ? given : { ...given, headers };
    const call = await modelCall(input, init);
    if (!call) return send(input, init);
    let body = call.body;
    try {
      const sent = await relay.send({
        read() {
          if (!headers.get("authorization")?.startsWith("AWS4-")) return parsed(call);
          return void relay.notice(
            "A request was sent without a budget, since a change would break its AWS signature.",
            id,
          );
        },
        id: id === undefined ? undefined : checkedId(id),
        signal: given?.signal ?? (input as Partial<Request>).signal,
        send(fitted) {
          const own = fitted ? withFitted(init, headers, fitted) : init;
          body = fitted ? (own!.body as string) : body;
          return send(input, own);
        },
        refusalOf: async (response: Response) =>
          [400, 413].includes(response.status) ? response.clone().text() : undefined,
      });
      return watched(relay, sent, { url: call.url, body });
    } catch (error) {
      if (error instanceof CtxscopeError) return refusal(error);
      throw error;
    }
  };
  return Object.assign(wrapped, {
    memory: (id: string) => relay.conversations.memory(id),
    flush: () => relay.flush(),
  });
}
