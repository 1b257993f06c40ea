// One chosen name among a list's rows.

import { el } from "./dom.js";

export class Choice {
  name = null;
  #parent;
  #onChoose;

  constructor(parent, onChoose) {
    this.#parent = parent;
    this.#onChoose = onChoose;
  }

  /** The button that chooses this name, for a row under the parent. */
  button(name) {
    const ariaPressed = name === this.name;
    return el("button.name", { ariaPressed, onclick: () => this.choose(name) }, name);
  }

  /** Null for none. */
  choose(name) {
    this.name = name;
    for (const button of this.#parent.querySelectorAll("button.name"))
      button.ariaPressed = button.textContent === name;
    this.#onChoose(name);
  }
}
