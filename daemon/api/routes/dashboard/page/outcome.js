// Shows a job's plan and what came of it.

import { badge, codeBlock, el, folded, problemNote } from "./dom.js";
import { arrayType, bytes, count, duration, plural } from "./format.js";
import { Table } from "./table.js";

const MOST_STEPS = 200;
const MOST_BASE64 = 1000;

/** As NumPy prints an array: a long axis keeps only its two ends, and more axes keep less. */
function arrayText(data, rank, depth = 0) {
  if (depth === rank) return String(data);
  const edge = [6, 2][rank - 1] ?? 1;
  const text = (items) => items.map((item) => arrayText(item, rank, depth + 1));
  const isLong = data.length > 2 * edge + 1;
  const items = isLong
    ? [...text(data.slice(0, edge)), "…", ...text(data.slice(-edge))]
    : text(data);
  return `[${items.join(depth === rank - 1 ? ", " : `,\n${" ".repeat(depth + 1)}`)}]`;
}

function tensorText({ shape, data, base64 }) {
  if (base64 === undefined) return arrayText(data, shape.length);
  return base64.length > MOST_BASE64 ? `${base64.slice(0, MOST_BASE64)}…` : base64;
}

function outputNodes([name, tensor]) {
  return [el("h3", name, " ", el("code.muted", arrayType(tensor))), codeBlock(tensorText(tensor))];
}

export function jobNodes({ state, timing, merged, error, outputs, report }) {
  const times = [
    `${duration(timing.gpu_ms)} on the GPU`,
    `${duration(timing.compile_ms)} compiling`,
    `${duration(timing.total_ms)} in all`,
    ...(merged ? [`one of ${count(merged)} merged calls`] : []),
  ].join(", ");
  return [
    el("p", { role: "status" }, badge(state), " ", el("span.muted", times)),
    error && problemNote(error),
    ...Object.entries(outputs).flatMap(outputNodes),
    report && folded("Report", codeBlock(JSON.stringify(report, null, 2))),
  ];
}

function workOf(step, ops) {
  if ("repeats_from_step" in step)
    return el("span.muted", `back to step ${step.repeats_from_step + 1}`);
  const names = step.ops.map((index) => ops?.[index]?.op ?? `op ${index}`).join(" + ");
  return step.ops.length > 1 ? [`${names} `, badge("fused")] : names;
}

/** `ops` are the job's own, if they are known. The plan refers to them by their indices. */
export function planNodes({ steps, dispatches, memory }, ops) {
  const rows = el("div");
  const table = new Table(rows, {
    key: "number",
    empty: "Nothing needs to run on the device.",
    columns: [
      { title: "Step", cell: ({ number }) => count(number) },
      { title: "Kernel", style: ".text", cell: ({ kernel }) => el("code", kernel) },
      {
        title: "Ops",
        style: ".text",
        cell: (step) => workOf(step, ops),
      },
    ],
  });
  table.show(steps.slice(0, MOST_STEPS).map((step, i) => ({ ...step, number: i + 1 })));
  const needs = [
    plural(dispatches, "dispatch", "dispatches"),
    `${bytes(memory.outputs_bytes)} of buffers`,
    `${bytes(memory.temporaries_bytes)} of temporaries`,
  ].join(", ");
  return [
    el("p", el("b", "Plan"), " ", el("span.muted", needs)),
    rows,
    steps.length > MOST_STEPS &&
      el("p.muted", `And ${plural(steps.length - MOST_STEPS, "more step")}.`),
  ];
}
