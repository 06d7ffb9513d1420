// Runs one of our modules in a thread. The module exports `receive`, which is given each message and a way to reply.
import { messageOf } from "./errors.js";
import { hasFileSystem, node } from "./platform.js";

export interface Thread<Order> {
  postMessage(order: Order): void;
  terminate(): unknown;
}

export function startThread<Order, Reply>(
  module: URL,
  onReply: (reply: Reply) => void,
  onFailure: (message: string) => void,
): Thread<Order> {
  const listening = (
    port: string,
  ): string => `const port = ${port}, loading = import(${JSON.stringify(module.href)});
    port.addEventListener("message", ({ data }) => loading.then(({ receive }) => receive(data, (reply) => port.postMessage(reply)))
      .catch((error) => setTimeout(() => { throw error; })));`;
  if (hasFileSystem) {
    return new (node("worker_threads").Worker)(listening('require("node:worker_threads").parentPort'), {
      eval: true,
      execArgv: [],
    })
      .on("message", onReply)
      .on("error", (error) => onFailure(messageOf(error)));
  }
  // A worker loaded from a URL takes its security policy from that response's headers, which a static host does not
  // send. One started from a blob inherits the page's.
  const worker = new Worker(URL.createObjectURL(new Blob([listening("self")], { type: "text/javascript" })), {
    type: "module",
  });
  worker.addEventListener("message", ({ data }: MessageEvent<Reply>) => onReply(data));
  worker.addEventListener(
    "error",
    (event) => (event.preventDefault(), onFailure(event.message ?? "it could not be loaded")),
  );
  return worker;
}
