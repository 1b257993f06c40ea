// Submitting, following and cancelling jobs.

import { call, Problem } from "./api.js";

const PROGRESS_SECONDS = 0.3;

const hasEnded = ({ state }) => state !== "queued" && state !== "running";

export const cancel = ({ id }) => call(`v1/jobs/${id}`, { method: "DELETE", query: { wait: 0 } });

export const explain = (body, signal) =>
  call("v1/jobs", { method: "POST", query: { explain: true }, body, signal });

/**
 * Resolves to the ended jobs of the JSON text, which may be a batch. Reports the one it waits for.
 */
export async function run(body, signal, onProgress) {
  const query = { wait: PROGRESS_SECONDS };
  const jobs = [await call("v1/jobs", { method: "POST", query, body, signal })].flat();
  for (let i = 0; i < jobs.length; i++) {
    while (!hasEnded(jobs[i])) {
      onProgress(jobs[i]);
      jobs[i] = await call(`v1/jobs/${jobs[i].id}`, { query, signal });
    }
  }
  return jobs;
}

/** As `run`, for one job that is an object, and that must succeed. */
export async function finish(job, signal, onProgress) {
  const [ended] = await run(JSON.stringify(job), signal, onProgress);
  if (ended.error) throw new Problem(ended.error);
  return ended;
}
