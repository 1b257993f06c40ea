// A place on the page that shows the outcome of the user's latest request.

import { wasAbandoned } from "./api.js";
import { placeholder, problemNote } from "./dom.js";

export class View {
  #element;
  #hint;
  #task = new AbortController();

  /** The hint stands there until there is something to show. */
  constructor(element, hint) {
    this.#element = element;
    this.#hint = hint;
  }

  clear() {
    this.#task.abort();
    this.#element.replaceChildren(...(this.#hint ? [placeholder(this.#hint)] : []));
  }

  show(...nodes) {
    this.#element.replaceChildren(...nodes.flat().filter(Boolean));
  }

  /**
   * Abandons the task before, and shows the nodes that `task(signal)` resolves to, or why it
   * failed.
   */
  async load(task) {
    this.#task.abort();
    this.#task = new AbortController();
    try {
      this.show(await task(this.#task.signal));
    } catch (error) {
      if (!wasAbandoned(error)) this.show(problemNote(error));
    }
  }
}
