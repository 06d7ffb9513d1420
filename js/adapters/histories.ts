// Tells conversations apart by their messages.

type Fields = Record<string, unknown>;

/** How many replies back the last request's history may end. */
const REPLIES_SEARCHED = 3;

export function historyOf(request: object): unknown[] {
  const { messages, input, contents } = request as Fields;
  return [messages ?? input ?? contents ?? []].flat();
}

export function isReply(message: unknown): boolean {
  const { role, type } = Object(message) as Fields;
  return role
    ? role === "assistant" || role === "model"
    : typeof type === "string" && !type.endsWith("_output");
}

/** The lengths that the history of the conversation's last request may have had, longest first. */
export function earlierLengths(history: unknown[]): number[] {
  const lengths: number[] = [];
  for (let at = history.length - 1; at > 0 && lengths.length < REPLIES_SEARCHED; at--)
    if (isReply(history[at]) && !isReply(history[at - 1])) lengths.push(at);
  return lengths;
}

/** Clients move their cache marker to the newest message, and make its text a block to hold that. */
function withoutMarkers(key: string, value: unknown): unknown {
  if (key === "cache_control" || key === "prompt_cache_breakpoint") return undefined;
  const only =
    key === "content" && Array.isArray(value) && value.length === 1 ? (value[0] as Fields | null) : null;
  return only?.type === "text" ? only.text : value;
}

export async function digest(value: unknown): Promise<string> {
  const bytes = await crypto.subtle.digest(
    "SHA-256",
    new TextEncoder().encode(JSON.stringify(value, withoutMarkers)),
  );
  return Array.from(new Uint8Array(bytes, 0, 20), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Without the system prompt, which may change on every call. */
export function spoken(history: unknown[]): unknown[] {
  const first = history.findIndex(
    (message) => !["system", "developer"].includes((Object(message) as Fields).role as string),
  );
  return first > 0 ? history.slice(first) : history;
}
