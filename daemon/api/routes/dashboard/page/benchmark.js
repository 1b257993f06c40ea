// The panel that runs a benchmark and plots its report.

import { barChart } from "./bars.js";
import { byId, el } from "./dom.js";
import { finish } from "./jobs.js";
import { progressIn } from "./progress.js";
import { View } from "./view.js";

const GFLOPS = { unit: "GFLOP/s, more is better", of: (result) => result.gflops };
const BANDWIDTH = { unit: "GB/s, more is better", of: (result) => result.gb_per_s };
const TIME = {
  unit: "Milliseconds with transfers, less is better",
  of: (result) => result.total_ms.p50_ms,
};
const STEP = { unit: "Microseconds a step, less is better", of: (result) => result.us_per_step };

const SUITES = {
  Matmul: { options: { suite: "matmul" }, measure: GFLOPS, hasSize: true },
  "Matmul variants": {
    options: { suite: "matmul", variant: "all" },
    measure: GFLOPS,
    hasSize: true,
  },
  Bandwidth: { options: { suite: "bandwidth" }, measure: BANDWIDTH, hasSize: true },
  "Column sums": { options: { suite: "reduce" }, measure: BANDWIDTH },
  Fusion: { options: { suite: "fused" }, measure: BANDWIDTH },
  Profile: { options: { suite: "profile" }, measure: TIME },
  Barriers: { options: { suite: "barrier" }, measure: STEP },
  "Kernel cache": { options: { suite: "cache" }, measure: TIME, hasSize: true },
};

const view = new View(
  byId("benchmark-view"),
  "A benchmark is a job: it shares the device with the others.",
);

function reportNodes({ cases, notes }, measure) {
  const verified = cases.filter((result) => result.verified).length;
  const summary = `${measure.unit}. Verified on the CPU: ${verified} of ${cases.length}.`;
  const bars = cases.map((result) => ({
    group: result.name,
    kind: result.variant,
    value: measure.of(result),
    hint: [result.detail, result.kernel, ...result.notes].join("\n"),
  }));
  return [
    el("p.muted", { role: "status" }, summary),
    barChart(bars),
    ...notes.map((note) => el("p.muted", `Note: ${note}.`)),
  ];
}

byId("suite").append(...Object.keys(SUITES).map((name) => el("option", name)));
byId("suite").onchange = ({ target }) => {
  byId("size").disabled = !SUITES[target.value].hasSize;
};

const button = byId("benchmark-form").querySelector("button");

byId("benchmark-form").onsubmit = async (event) => {
  event.preventDefault();
  const { options, measure, hasSize } = SUITES[byId("suite").value];
  const job = {
    op: "bench",
    ...options,
    quick: byId("quick").checked,
    label: `${options.suite} benchmark`,
  };
  if (hasSize && byId("size").value) job.size = byId("size").valueAsNumber;
  button.disabled = true; // A second would only queue behind this one.
  await view.load(async (signal) =>
    reportNodes((await finish(job, signal, progressIn(view))).report, measure),
  );
  button.disabled = false;
};

export const reset = () => view.clear();
