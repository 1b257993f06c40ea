// Draws figures as horizontal bars.

import { el } from "./dom.js";
import { figure } from "./format.js";

/**
 * A bar is `{ group, kind, value, hint }`. If kinds differ, they are named, and the groups
 * alternate in colour.
 */
export function barChart(bars) {
  const longest = Math.max(...bars.map(({ value }) => value));
  const hasKinds = bars.some(({ kind }) => kind !== bars[0].kind);
  const groups = [...new Set(bars.map(({ group }) => group))];
  const rows = bars.map(({ group, kind, value, hint }) => {
    const bar = el("span.bar");
    bar.style.width = `${(value / longest) * 100}%`;
    bar.classList.toggle("second", hasKinds && groups.indexOf(group) % 2 === 1);
    const label = el("span", group, hasKinds && el("span.muted", ` ${kind}`));
    return el("li", { title: hint }, label, bar, el("b", figure(value)));
  });
  return el("ol.bars", rows);
}
