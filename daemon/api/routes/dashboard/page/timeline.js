// Draws one quantity over the last two minutes.

import { el } from "./dom.js";

export const WINDOW_MS = 120_000;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Joins the spans that touch into runs of [time, value]. */
function runsOf(spans, key) {
  const runs = [];
  spans.forEach((span, i) => {
    if (spans[i - 1]?.to !== span.from) runs.push([[span.from, span[key]]]);
    runs.at(-1).push([span.to, span[key]]);
  });
  return runs;
}

const ticks = (axis, labels) =>
  el(
    `div.ticks.${axis}`,
    labels.map((label) => el("span", label)),
  );

/** Plots each span's `key` from 0 to `top`. */
export function drawTimeline(container, { spans, now, key, top, format }) {
  const x = (time) => Math.max(1 - (now - time) / WINDOW_MS, 0) * 100;
  const y = (value) => (1 - value / top) * 100;
  const line = (run) => `M${run.map(([time, value]) => `${x(time)},${y(value)}`).join(" ")}`;
  const area = (run) => `${line(run)} V100 H${x(run[0][0])} Z`;
  const runs = runsOf(spans, key);
  container.replaceChildren(
    ticks("values", [top, top / 2, 0].map(format)),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path", { class: "rules", d: "M0,0 H100 M0,50 H100 M0,100 H100" }),
      svg("path", { class: "area", d: runs.map(area).join(" ") }),
      svg("path", { class: "line", d: runs.map(line).join(" ") }),
    ),
    ticks("times", ["2 min ago", "1 min ago", "now"]),
  );
}
