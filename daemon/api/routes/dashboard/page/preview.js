// The panel that previews a buffer, from a sample that the device takes.

import { call } from "./api.js";
import { byId, el, placeholder } from "./dom.js";
import { arrayType, count } from "./format.js";
import { heatmap } from "./heatmap.js";
import { finish } from "./jobs.js";
import { sampleOf } from "./sample.js";
import { View } from "./view.js";

// The job waits for those that write the buffer, and must not stay in the queue for good if the
// user leaves.
const TIMEOUT_MS = 30_000;

const view = new View(byId("preview-view"), "Choose a buffer to see it as a heat map.");
const indices = byId("preview-indices");

let chosen = null;

/** Offers a field for each axis before the last two, and returns their values. */
function leadingIndices(shape) {
  const extents = shape.includes(0) ? [] : shape.slice(0, -2);
  const fields = () => [...indices.querySelectorAll("input")];
  if (String(fields().map(({ max }) => Number(max) + 1)) !== String(extents)) {
    const field = (extent) =>
      el("input", { type: "number", required: true, min: 0, max: extent - 1, value: 0 });
    indices.replaceChildren(
      ...extents.map((extent, axis) => el("label", `Axis ${axis}`, field(extent))),
    );
  }
  return fields().map((field) => field.valueAsNumber);
}

function caption(info, sample) {
  const steps = sample.steps.some((step) => step > 1) && sample.steps.map(count).join(" × ");
  const sampling = steps && `, one element in ${steps}`;
  return el("h3", info.name, " ", el("span.muted", el("code", arrayType(info)), sampling));
}

/** Resolves to the sample's elements, flat. */
async function take({ name, state }, { slices, rows, columns }, signal) {
  const job = {
    op: "slice",
    x: name,
    slices,
    label: `preview of ${name}`,
    priority: 1, // It is tiny, so it need not wait for a backlog.
    timeout_ms: TIMEOUT_MS,
  };
  const waiting = state === "pending" ? `Waiting for the job that writes ${name}…` : "Sampling…";
  const { outputs } = await finish(job, signal, () => view.show(placeholder(waiting)));
  const values = [outputs.result.data].flat(Infinity);
  if (values.length !== rows * columns)
    throw new Error(`${name} has just changed its shape; refresh`);
  return values;
}

async function draw(signal) {
  const info = await call(`v1/buffers/${chosen}/info`, { signal });
  const sample = sampleOf(info.shape, leadingIndices(info.shape));
  if (info.shape.includes(0))
    return placeholder(`${info.name} is ${arrayType(info)}, which has no elements.`);

  const values = await take(info, sample, signal);
  const picture =
    info.shape.length > 0 ? heatmap(values, sample) : el("p.reading", el("b", String(values[0])));
  return el("div.stack", caption(info, sample), picture);
}

/** Null for none. */
export function open(name) {
  chosen = name;
  indices.replaceChildren();
  byId("preview-form").hidden = !name;
  if (name) view.load(draw);
  else view.clear();
}

byId("preview-form").onchange = (event) => event.currentTarget.requestSubmit();
byId("preview-form").onsubmit = (event) => {
  event.preventDefault();
  view.load(draw);
};
