// The panel that lists the namespace's kernels, and shows what one takes.

import { call, send } from "./api.js";
import { Choice } from "./choice.js";
import { byId, codeBlock, codeLines, el, folded, setText, terms } from "./dom.js";
import { bytes, plural } from "./format.js";
import { Listing } from "./listing.js";
import { View } from "./view.js";

const view = new View(byId("kernel-view"));

function typeText(type) {
  if (type.fields) return `{ ${type.fields.map(fieldText).join(", ")} }`;
  return type.array ? `${typeText(type.array)}[${type.count ?? ""}]` : type;
}

const fieldText = ({ name, type }) => `${name}: ${typeText(type)}`;

async function describe(name, signal) {
  const path = `v1/kernels/${name}`;
  const kernel = await call(path, { signal });
  const reply =
    kernel.language !== "spirv" && (await send(path, { query: { format: "source" }, signal }));
  const facts = terms([
    ["Workgroup", kernel.workgroup_size.join(" × ")],
    [
      "Bindings",
      codeLines(kernel.bindings.map((binding) => `${fieldText(binding)} (${binding.access})`)),
    ],
    ["Push", codeLines(kernel.push.map(fieldText))],
    ["Constants", codeLines(kernel.constants.map(fieldText))],
  ]);
  return [
    el("h3", name),
    el("dl", facts),
    reply && folded("Source", codeBlock(await reply.text())),
  ];
}

const choice = new Choice(byId("kernel-list"), (name) =>
  name ? view.load((signal) => describe(name, signal)) : view.clear(),
);

const listing = new Listing(byId("kernel-list"), {
  resource: "kernels",
  key: "name",
  empty: "This namespace has no kernels of its own.",
  columns: [
    { title: "Name", style: ".text", cell: ({ name }) => choice.button(name) },
    { title: "Language", cell: ({ language }) => language },
    { title: "Source", style: ".number", cell: (kernel) => bytes(kernel.bytes) },
  ],
});

export function reset() {
  listing.reset();
  choice.choose(null);
}

export async function refresh({ cache: { hits, misses } }, signal) {
  setText("kernel-cache", `Cache: ${plural(hits, "hit")}, ${plural(misses, "miss", "misses")}`);
  await listing.refresh(signal);
}
