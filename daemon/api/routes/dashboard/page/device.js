// The panel that describes the device.

import { call } from "./api.js";
import { byId, el, setText, terms } from "./dom.js";
import { bytes, count } from "./format.js";

const TYPES = { discrete: "Discrete GPU", integrated: "Integrated GPU", cpu: "CPU" };

let known = false;

function limitText(name, value) {
  if (Array.isArray(value)) return value.map(count).join(" × ");
  return /bytes|memory/.test(name) ? bytes(Number(value)) : count(value);
}

function showFeaturesAndLimits({ features, limits }) {
  const on = Object.keys(features).filter((name) => features[name].enabled);
  const off = Object.entries(features).filter(([, { enabled }]) => !enabled);
  byId("device-features").replaceChildren(...on.map((name) => el("li.badge", name)));
  byId("device-details").replaceChildren(
    ...terms(off.map(([name, { reason }]) => [name, `off: ${reason}`])),
    ...terms(Object.entries(limits).map(([name, value]) => [name, limitText(name, value)])),
  );
}

function showBuiltIn(kernels) {
  const byOp = [...Map.groupBy(kernels, ({ op }) => op)];
  const names = (variants) => [...new Set(variants.map(({ name }) => name))].join(", ");
  byId("built-in").replaceChildren(...terms(byOp.map(([op, variants]) => [op, names(variants)])));
}

export function reset() {
  known = false;
}

export async function refresh(_stats, signal) {
  if (known) return;
  const device = await call("v1/device", { signal });
  setText("device-name", device.name);
  byId("device-facts").replaceChildren(
    ...terms([
      ["Type", `${TYPES[device.type] ?? device.type}, ${bytes(device.memory_bytes)}`],
      ["Driver", device.driver],
      ["Versions", `gpuserve ${device.version}, Vulkan ${device.vulkan_version}`],
    ]),
  );
  showFeaturesAndLimits(device);
  showBuiltIn(device.kernels);
  known = true;
}
