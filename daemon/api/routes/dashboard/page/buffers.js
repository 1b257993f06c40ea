// The panel that lists the namespace's buffers.

import { Choice } from "./choice.js";
import { badge, byId, el, setText } from "./dom.js";
import { arrayType, bytes } from "./format.js";
import { Listing } from "./listing.js";
import * as preview from "./preview.js";

const choice = new Choice(byId("buffers"), preview.open);

const listing = new Listing(byId("buffers"), {
  resource: "buffers",
  key: "name",
  empty: "This namespace has no buffers.",
  columns: [
    { title: "Name", style: ".text", cell: ({ name }) => choice.button(name) },
    { title: "Type", style: ".text", cell: (info) => el("code", arrayType(info)) },
    { title: "Size", style: ".number.wide", cell: (info) => bytes(info.bytes) },
    {
      title: "State",
      cell: ({ state, durable }) => [
        badge(state),
        durable && el("span.wide", " ", badge("durable")),
      ],
    },
  ],
});

export function reset() {
  listing.reset();
  choice.choose(null);
}

export async function refresh({ namespace: { used_bytes, quota_bytes } }, signal) {
  setText(
    "buffers-quota",
    quota_bytes ? `${bytes(used_bytes)} of a quota of ${bytes(quota_bytes)}` : "",
  );
  await listing.refresh(signal);
}
