/** A call's blocks in prompt order. */
function blocksOf(detail) {
  const groups = detail.buckets.flatMap((bucket) => bucket.groups);
  return groups.flatMap(({ blocks }) => blocks).sort((a, b) => a.position - b.position);
}

/** The text of each block that a call had in its window. */
export function windowOf(run, number, thread) {
  return blocksOf(run.call(number, thread)).map(({ block }) => run.blockText(block).text);
}
