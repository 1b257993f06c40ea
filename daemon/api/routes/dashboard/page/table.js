// A table that can be refilled every second without taking the focus or a selection from its user.

import { el, placeholder } from "./dom.js";

export class Table {
  #columns;
  #key;
  #rows = new Map();
  #body = el("tbody");
  #table;
  #placeholder;

  /**
   * A column is `{ title, style, cell(item) }`, where style is its classes: ".number.wide". `key`
   * names a field.
   */
  constructor(parent, { columns, key, empty }) {
    this.#columns = columns;
    this.#key = key;
    const heads = columns.map(({ title, style = "" }) => el(`th${style}`, { scope: "col" }, title));
    this.#table = el("table", el("thead", el("tr", heads)), this.#body);
    this.#placeholder = placeholder(empty);
    parent.append(this.#table, this.#placeholder);
    this.show([]);
  }

  show(items) {
    const rows = new Map(items.map((item) => [item[this.#key], this.#rowFor(item)]));
    for (const [key, row] of this.#rows) if (!rows.has(key)) row.remove();
    [...rows.values()].forEach((row, i) => {
      const occupant = this.#body.children[i] ?? null;
      if (occupant !== row) this.#body.insertBefore(row, occupant);
    });
    this.#rows = rows;
    this.#table.hidden = items.length === 0;
    this.#placeholder.hidden = items.length > 0;
  }

  #rowFor(item) {
    const cells = this.#columns.map(({ style = "", cell }) => el(`td${style}`, cell(item)));
    const row = this.#rows.get(item[this.#key]);
    if (!row) return el("tr", cells);
    cells.forEach((cell, i) => {
      if (!cell.isEqualNode(row.children[i])) row.children[i].replaceWith(cell);
    });
    return row;
  }
}
