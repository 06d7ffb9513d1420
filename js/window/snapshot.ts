// Tells which of the caller's values have changed since the last call, even in place, without serialising them.
import { CtxscopeError } from "../errors.js";

/** A value's keys and leaves in order. It shares the strings, so comparing one is mostly comparing a pointer. */
export type Snapshot = unknown[];

const MAX_DEPTH = 100;
const [OBJECT, END] = [Symbol("object"), Symbol("end")];

type Bytes = ArrayBuffer | ArrayBufferView;

export function isBytes(value: unknown): value is Bytes {
  return ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
}

export function snapshot(value: unknown, into: Snapshot = [], depth = 0): Snapshot {
  if (typeof value !== "object" || value === null || isBytes(value)) {
    into.push(value);
  } else if (depth > MAX_DEPTH) {
    throw new CtxscopeError(
      "tooLarge",
      `The request holds itself, or is nested more than ${MAX_DEPTH} deep.`,
    );
  } else if (Array.isArray(value)) {
    into.push(Array);
    for (const item of value) snapshot(item, into, depth + 1);
    into.push(END);
  } else if (hasJsonForm(value)) {
    snapshot(value.toJSON(), into, depth + 1);
  } else {
    into.push(OBJECT);
    for (const key in value) {
      into.push(key);
      snapshot((value as Record<string, unknown>)[key], into, depth + 1);
    }
    into.push(END);
  }
  return into;
}

function hasJsonForm(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === "function";
}

/** The place after the value in the snapshot, or -1 if it differs. */
function skip(value: unknown, old: Snapshot, start: number): number {
  let at = start + 1;
  if (value === old[start]) return at;
  if (typeof value !== "object" || value === null || isBytes(value)) return -1;
  if (Array.isArray(value)) {
    if (old[start] !== Array) return -1;
    for (let index = 0; index < value.length && at > 0; index++) at = skip(value[index], old, at);
  } else if (hasJsonForm(value)) {
    return skip(value.toJSON(), old, start);
  } else {
    if (old[start] !== OBJECT) return -1;
    for (const key in value) {
      if (old[at] !== key) return -1;
      at = skip((value as Record<string, unknown>)[key], old, at + 1);
    }
  }
  return old[at] === END ? at + 1 : -1;
}

export function matches(value: unknown, old: Snapshot | undefined): boolean {
  return old !== undefined && skip(value, old, 0) === old.length;
}

export function base64(own: Bytes): string {
  const bytes =
    own instanceof ArrayBuffer
      ? new Uint8Array(own)
      : new Uint8Array(own.buffer, own.byteOffset, own.byteLength);
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192)
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192)) as string;
  return btoa(binary);
}

function withBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const own = this[key];
  return isBytes(own) ? base64(own) : value;
}

/** As the engine reads it: with byte arrays in base64, as an SDK would send them. */
export function jsonOf(value: unknown, taken: Snapshot = snapshot(value)): string {
  return JSON.stringify(value, taken.some(isBytes) ? withBase64 : undefined) ?? "null";
}
