// Follows a job that the user started, with a bar and a way to cancel it.

import { badge, el, problemNote } from "./dom.js";
import { percent } from "./format.js";
import { cancel } from "./jobs.js";

/** Returns an `onProgress` for jobs.js, which shows the job in the view. */
export function progressIn(view) {
  let latest;
  const state = el("span");
  const bar = el("progress", { ariaLabel: "Progress" });
  const share = el("span.muted");
  const onclick = () => cancel(latest).catch((error) => view.show(row, problemNote(error)));
  const row = el("div.controls", state, bar, share, el("button.small", { onclick }, "Cancel"));
  return (job) => {
    latest = job;
    state.replaceChildren(badge(job.state));
    bar.value = job.progress;
    share.textContent = percent(job.progress);
    if (!row.isConnected) view.show(row);
  };
}
