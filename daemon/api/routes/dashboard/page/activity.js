// The panels that follow GPU use and memory over time.

import { byId, setText } from "./dom.js";
import { bytes, figure, percent, plural } from "./format.js";
import { drawTimeline, WINDOW_MS } from "./timeline.js";

const LEAST_MEMORY_SCALE = 2 ** 20;

let spans = []; // Each is the time between two readings: { from, to, busy, memory }.
let last = null;

/** Leaves a gap in the charts until the next reading. */
export function interrupt() {
  last = null;
}

export function reset() {
  spans = [];
  interrupt();
}

function showUse(now, { gpu, jobs, memory }) {
  const reading = {
    time: now,
    busyMs: gpu.busy_ms,
    jobs: jobs.done + jobs.failed + jobs.cancelled,
  };
  if (last) {
    const elapsedMs = now - last.time;
    // Work is counted when it ends, so a span can be given a little of the one before.
    const busy = Math.min((reading.busyMs - last.busyMs) / elapsedMs, 1);
    spans.push({ from: last.time, to: now, busy, memory: memory.used_bytes });
    setText("gpu-now", percent(busy));
    setText("gpu-detail", `${figure(((reading.jobs - last.jobs) / elapsedMs) * 1000)} jobs/s`);
  } else {
    setText("gpu-now", "–");
    setText("gpu-detail", "");
  }
  last = reading;
  drawTimeline(byId("gpu-chart"), { spans, now, key: "busy", top: 1, format: percent });
}

function showMemory(now, { memory }) {
  const peak = Math.max(LEAST_MEMORY_SCALE, memory.used_bytes, ...spans.map((span) => span.memory));
  const top = 2 ** Math.ceil(Math.log2(peak));
  setText("memory-now", bytes(memory.used_bytes));
  setText("memory-detail", `of ${bytes(memory.limit_bytes)}, ${plural(memory.buffers, "buffer")}`);
  drawTimeline(byId("memory-chart"), { spans, now, key: "memory", top, format: bytes });
}

export function refresh(stats) {
  const now = Date.now();
  spans = spans.filter(({ to }) => to > now - WINDOW_MS);
  showUse(now, stats);
  showMemory(now, stats);
}
