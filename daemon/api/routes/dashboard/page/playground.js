// The panel in which to write a job, see its plan and run it.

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

/** The ops of each job in the text, or null if it is not JSON, which the daemon then says best. */
function opsOfJobs(text) {
  try {
    return [JSON.parse(text.trim())].flat().map((job) => (job?.op ? [job] : job?.ops));
  } catch {
    return null;
  }
}

// The daemon gets the text as it was typed, so that no number is rounded on the way.
async function attempt(text, ops, onlyPlan, signal) {
  const hasPlan = onlyPlan || !ops?.some((each) => each?.[0]?.op === "bench");
  const plans = hasPlan ? [await explain(text, signal)].flat() : [];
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
  const ops = opsOfJobs(text);
  view.load(async (signal) => {
    try {
      return await attempt(text, ops, event.submitter?.value === "plan", signal);
    } catch (error) {
      if (ops && error.pointer && box.value === text) {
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

export const reset = () => view.clear();
