// Builds elements. A string always becomes text, never markup.

export const byId = (id) => document.getElementById(id);

/**
 * `el("p.muted", "text")`, or with properties: `el("button", { onclick }, "text")`. Skips false
 * children.
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Leaves equal text alone, so that a selection survives and a screen reader says it once. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const badge = (state) => el(`span.badge.${state}`, state);

export const placeholder = (text) => el("p.empty", text);

/** The children of a `dl`, from pairs of a term and its description. */
export const terms = (pairs) => pairs.flatMap(([term, text]) => [el("dt", term), el("dd", text)]);

/** Text that can be scrolled by keyboard. */
export const codeBlock = (text) => el("pre", { tabIndex: 0 }, text);

export const codeLines = (texts) =>
  texts.length > 0 ? texts.map((text) => el("div", el("code", text))) : "none";

export const folded = (summary, ...children) => el("details", el("summary", summary), ...children);

/** Shows a refusal or a job's error. */
export function problemNote({ code, detail, message, pointer, diagnostics = [] }) {
  const lines = diagnostics.map((each) => `${each.line}:${each.column}: ${each.message}`);
  return el(
    "div.notice.failed",
    { role: "alert" },
    code && el("p", el("b", code), pointer && [" at ", el("code", pointer)]),
    el("p", detail ?? message),
    lines.length > 0 && codeBlock(lines.join("\n")),
  );
}
