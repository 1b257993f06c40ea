// The panel that lists the namespace's programs, shows one, and starts a call of it.

import { call, send } from "./api.js";
import { Choice } from "./choice.js";
import { byId, codeBlock, codeLines, el, folded, setText, terms } from "./dom.js";
import { arrayType, bytes, count, plural } from "./format.js";
import { Listing } from "./listing.js";
import { edit } from "./playground.js";
import { View } from "./view.js";

const MOST_ZEROS = 1024;

const view = new View(byId("program-view"));

const parameterText = ([name, parameter]) =>
  `${name}${parameter.required ? "" : "?"}: ${parameter.output ? "output" : arrayType(parameter)}`;

/** The parameters of a program as it was written, in the form that a listing gives them. */
const parametersOf = ({ params }) =>
  Object.entries(params ?? {}).map(([name, { dtype, shape, output, default: given }]) => [
    name,
    {
      dtype: dtype ?? "f32",
      shape: [shape ?? []].flat(),
      output,
      required: (given ?? null) === null,
    },
  ]);

const zeros = ([extent, ...rest], zero) =>
  extent === undefined ? zero : Array(extent).fill(zeros(rest, zero));

/** Zeros, with 1 for each symbol. For an output, or if they would be too many, a buffer's name. */
function sampleArgument(name, { dtype, shape, output }) {
  if (output) return name;
  const extents = shape.map((extent) => (typeof extent === "string" ? 1 : Number(extent)));
  if (extents.reduce((size, extent) => size * (extent || 1), 1) > MOST_ZEROS) return name;
  if (extents.includes(0)) return { dtype, shape: extents, data: [] };
  return zeros(extents, dtype === "bool" ? false : 0);
}

function callText(program, parameters) {
  const args = parameters
    .filter(([, { required }]) => required)
    .map(
      ([name, each]) =>
        `\n  ${JSON.stringify(name)}: ${JSON.stringify(sampleArgument(name, each))}`,
    );
  return `{"program": ${JSON.stringify(program)}, "args": {${args.join(",")}\n}}`;
}

async function describe(name, signal) {
  const path = `v1/programs/${name}`;
  const program = await call(path, { signal });
  const source = await send(path, { query: { format: "source" }, signal });
  const parameters = parametersOf(program);
  const returns = program.return ?? [];
  const facts = terms([
    ["Parameters", codeLines(parameters.map(parameterText))],
    ["Batch", codeLines(program.batch ? [program.batch] : [])],
    ...(returns.length > 0 ? [["Returns", codeLines(returns)]] : []),
  ]);
  const onclick = () => edit(callText(name, parameters));
  return [
    el("h3", name),
    el("dl", facts),
    folded("Source", codeBlock(await source.text())),
    el("div.controls", el("button", { onclick }, "Try a call")),
  ];
}

const choice = new Choice(byId("program-list"), (name) =>
  name ? view.load((signal) => describe(name, signal)) : view.clear(),
);

const listing = new Listing(byId("program-list"), {
  resource: "programs",
  key: "name",
  empty: "This namespace has no programs.",
  columns: [
    { title: "Name", style: ".text", cell: ({ name }) => choice.button(name) },
    {
      title: "Parameters",
      style: ".text",
      cell: ({ params }) =>
        el("code.clamped", Object.entries(params).map(parameterText).join(", ")),
    },
    { title: "Ops", style: ".number", cell: (program) => count(program.op_count) },
    { title: "Source", style: ".number.wide", cell: (program) => bytes(program.bytes) },
  ],
});

export function reset() {
  listing.reset();
  choice.choose(null);
}

export async function refresh({ merged: { calls, runs } }, signal) {
  setText(
    "programs-merged",
    `All namespaces: ${plural(calls, "call")} merged into ${plural(runs, "run")}`,
  );
  await listing.refresh(signal);
}
