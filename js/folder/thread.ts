// What each thread of the pool runs.
import { node } from "../platform.js";
import { work, type Job } from "./job.js";

const parent = node("worker_threads").parentPort!;
parent.on("message", async (job: Job) => parent.postMessage(await work(job)));
