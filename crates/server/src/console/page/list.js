// A list with one selected row, beside that row's details.

import { fill, make } from "./dom.js";

const VISIBLE = ":scope > :not([hidden])";

export class List {
  /** @type {WeakMap<Element, () => Node[]>} */
  #describers = new WeakMap();
  /** @type {Element | undefined} */
  #selected;
  /** Until the user turns to a row, the selection follows the newest. */
  #isPinned = false;
  #made = 0;
  #list;
  #detail;

  /**
   * @param {HTMLElement} list
   * @param {HTMLElement} detail
   */
  constructor(list, detail) {
    this.#list = list;
    this.#detail = detail;
    list.addEventListener("keydown", (press) => this.#move(press));
    for (const kind of ["pointerdown", "focusin"]) detail.addEventListener(kind, () => (this.#isPinned = true));
  }

  /**
   * A new row at the top.
   * @param {() => Node[]} describe Makes its details.
   */
  add(describe) {
    const row = make("div");
    Object.assign(row, { id: `${this.#list.id}-${this.#made++}`, role: "option", ariaSelected: "false" });
    // By the time of a click, new rows may have moved this one away.
    for (const kind of ["pointerdown", "click"]) row.addEventListener(kind, () => this.#pin(row));
    this.#describers.set(row, describe);
    this.#list.prepend(row);
    return row;
  }

  /** Brings the selection up to date with the rows, and returns whether any is visible. */
  settle() {
    const first = this.#list.querySelector(VISIBLE);
    // A row that has only dropped off the end keeps its details, since they may be being read.
    if (!first || this.#selected?.hasAttribute("hidden")) this.unpin();
    if (!this.#isPinned) this.#select(first ?? undefined);
    return first !== null;
  }

  unpin() {
    this.#isPinned = false;
  }

  clear() {
    this.#list.replaceChildren();
    this.settle();
  }

  /** @param {Element | undefined} row */
  #pin(row) {
    this.#isPinned = true;
    this.#select(row);
  }

  /** @param {Element | undefined} row */
  #select(row) {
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
    const rows = [...this.#list.querySelectorAll(VISIBLE)];
    const at = this.#selected ? rows.indexOf(this.#selected) : -1;
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: rows.length - 1 }[press.key];
    if (to === undefined) {
      if (press.key === "Enter") this.#detail.focus();
      return;
    }
    press.preventDefault();
    const row = rows[Math.max(0, Math.min(to, rows.length - 1))];
    this.#pin(row);
    row?.scrollIntoView({ block: "nearest" });
  }
}
