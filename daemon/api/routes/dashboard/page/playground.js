// The panel in which to write a job, see its plan and run it.

import { call } from "./api.js";
import { byId, el } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { plural } from "./format.js";
import { explain, run } from "./jobs.js";
import { jobNodes, planNodes } from "./outcome.js";
import { locate } from "./pointer.js";
import { progressIn } from "./progress.js";
import { View } from "./view.js";

const MOST_JOBS = 10;

const box = byId("job");
const form = byId("playground-form");
const view = new View(
  byId("playground-view"),
  "Run the job, or see which kernels it would become.",
);

const opsOf = (job) => (job?.op ? [job] : job?.ops);

/** For a call, its program's ops. The daemon has accepted the job, so that name is a plain one. */
const plannedOps = async (job, signal) =>
  opsOf(job?.program ? await call(`v1/programs/${job.program}`, { signal }) : job);

/** The jobs in the text, or null if it is not JSON, which the daemon then says best. */
function jobsIn(text) {
  try {
    return [JSON.parse(text.trim())].flat();
  } catch {
    return null;
  }
}

// The daemon gets the text as it was typed, so that no number is rounded on the way.
async function attempt(text, written, onlyPlan, signal) {
  const hasPlan = onlyPlan || !written?.some((job) => opsOf(job)?.[0]?.op === "bench");
  const plans = hasPlan ? [await explain(text, signal)].flat() : [];
  const ops = await Promise.all(
    plans.slice(0, MOST_JOBS).map((_, i) => plannedOps(written?.[i], signal)),
  );
  const jobs = onlyPlan ? [] : await run(text, signal, progressIn(view));
  const total = Math.max(plans.length, jobs.length);
  const sections = Array.from({ length: Math.min(total, MOST_JOBS) }, (_, i) => [
    total > 1 && el("h3", `Job ${i + 1}`),
    jobs[i] && jobNodes(jobs[i]),
    plans[i] && planNodes(plans[i], ops[i]),
  ]);
  return [
    ...sections.flat(2),
    total > MOST_JOBS && el("p.muted", `And ${plural(total - MOST_JOBS, "more job")}.`),
  ];
}

form.onsubmit = (event) => {
  event.preventDefault();
  const text = box.value;
  const written = jobsIn(text);
  view.load(async (signal) => {
    try {
      return await attempt(text, written, event.submitter?.value === "plan", signal);
    } catch (error) {
      if (written && error.pointer && box.value === text) {
        box.setSelectionRange(...locate(text, error.pointer));
        box.focus();
      }
      throw error;
    }
  });
};

box.onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
};

byId("example").append(...Object.keys(EXAMPLES).map((name) => el("option", name)));
byId("example").onchange = ({ target }) => {
  box.value = EXAMPLES[target.value];
};
box.value = EXAMPLES[byId("example").value];

/** Puts a job in the box, for the user to finish and run. */
export function edit(text) {
  box.value = text;
  box.focus();
}

export const reset = () => view.clear();
