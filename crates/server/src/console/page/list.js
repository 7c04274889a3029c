// A list with one selected row, beside that row's details.

import { fill, make } from "./dom.js";

export class List {
  /** @type {WeakMap<Element, () => Node[]>} */
  #describers = new WeakMap();
  /** @type {Element | undefined} */
  #selected;
  #made = 0;
  #list;
  #detail;

  /**
   * @param {HTMLElement} list
   * @param {HTMLElement} detail
   */
  constructor(list, detail) {
    [this.#list, this.#detail] = [list, detail];
    list.addEventListener("keydown", (press) => this.#move(press));
  }

  /**
   * A new row at the top.
   * @param {() => Node[]} describe Makes its details.
   */
  add(describe) {
    const row = make("div");
    Object.assign(row, { id: `${this.#list.id}-${this.#made++}`, role: "option", ariaSelected: "false" });
    row.addEventListener("click", () => this.select(row));
    this.#describers.set(row, describe);
    this.#list.prepend(row);
    return row;
  }

  /** Whether any row is visible. Selects the first, if the selected one is hidden or there is none. */
  settle() {
    const first = this.#list.querySelector(":scope > :not([hidden])");
    // A row that has only scrolled off the end keeps its details, since they may be being read.
    if (!first || !this.#selected || this.#selected.hasAttribute("hidden")) this.select(first ?? undefined);
    return first !== null;
  }

  clear() {
    this.#list.replaceChildren();
    this.select(undefined);
  }

  /** @param {Element | undefined} row */
  select(row) {
    if (row === this.#selected) return;
    this.#selected?.setAttribute("aria-selected", "false");
    this.#selected = row;
    row?.setAttribute("aria-selected", "true");
    this.#list.setAttribute("aria-activedescendant", row?.id ?? "");
    fill(this.#detail, "detail", ...((row && this.#describers.get(row)?.()) ?? []));
    this.#detail.scrollTop = 0;
  }

  /** @param {KeyboardEvent} press */
  #move(press) {
    const rows = [...this.#list.querySelectorAll(":scope > :not([hidden])")];
    const at = this.#selected ? rows.indexOf(this.#selected) : -1;
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: rows.length - 1 }[press.key];
    if (to === undefined) {
      if (press.key === "Enter") this.#detail.focus();
      return;
    }
    press.preventDefault();
    const row = rows[Math.max(0, Math.min(to, rows.length - 1))];
    this.select(row);
    row?.scrollIntoView({ block: "nearest" });
  }
}
