/** The same stream, shown to `see` on its way. It reads nothing until it is read, and passes on a cancellation. */
export function tapped<Chunk>(
  stream: ReadableStream<Chunk>,
  see: (chunk: Chunk) => void,
  onEnd: () => void,
): ReadableStream<Chunk> {
  const reader = stream.getReader();
  let [isOver, isCancelled] = [false, false];
  const end = (): void => {
    if (!isOver) onEnd();
    isOver = true;
  };
  // An aborted call may never be read again.
  reader.closed.catch(end);
  return new ReadableStream<Chunk>(
    {
      async pull(output) {
        const next = await reader.read();
        if (isCancelled) return;
        if (next.done) {
          end();
          output.close();
          return;
        }
        see(next.value);
        output.enqueue(next.value);
      },
      cancel(reason) {
        isCancelled = true;
        end();
        return reader.cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
}
