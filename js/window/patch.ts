// Applies the engine's patches to the caller's own objects, copying only what changes.
export type Patch = { value: unknown } | { fields: [key: string, patch: Patch | null][] } | { items: Item[] };
export type Item = number | [index: number, patch: Patch] | { value: unknown };

export function patched(old: unknown, patch: Patch): unknown {
  // A patch serves many fits, so the caller must get objects of their own.
  if ("value" in patch)
    return typeof patch.value === "object" ? JSON.parse(JSON.stringify(patch.value)) : patch.value;
  if ("items" in patch) {
    const list: unknown[] = Array.isArray(old) ? old : [old];
    return patch.items.map((item) =>
      typeof item === "number"
        ? list[item]
        : Array.isArray(item)
          ? patched(list[item[0]], item[1])
          : patched(undefined, item),
    );
  }
  const fields = (typeof old === "object" && old !== null ? old : {}) as Record<string, unknown>;
  const copy = Object.setPrototypeOf(
    { ...fields },
    Object.getPrototypeOf(fields) as object | null,
  ) as typeof fields;
  for (const [key, change] of patch.fields) {
    if (change) copy[key] = patched(fields[key], change);
    else delete copy[key];
  }
  return copy;
}
