// Making and finding elements. Strings only ever become text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function make(tag, classes = "", ...children) {
  const element = document.createElement(tag);
  fill(element, classes, ...children);
  return element;
}

/**
 * Replaces an element's classes and children.
 * @param {HTMLElement} element
 * @param {string} classes
 * @param {Child[]} children
 */
export function fill(element, classes, ...children) {
  element.className = classes;
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Leaves equal text alone, so that a screen reader does not repeat it.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function find(tag, id) {
  return /** @type {HTMLElementTagNameMap[Tag]} */ (document.querySelector(`${tag}#${id}`));
}

/**
 * @param {string} label
 * @param {() => unknown} action
 */
export function button(label, action, classes = "") {
  const made = make("button", classes, label);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {string} label
 * @param {string} view
 */
export function link(label, view) {
  return Object.assign(make("a", "", label), { href: `#${view}` });
}

/**
 * A heading with controls beside it.
 * @param {string} title
 * @param {Child[]} controls
 */
export function heading(title, ...controls) {
  return make("div", "bar", make("h3", "", title), ...controls);
}

/** @param {Record<string, string | false>} values By name. */
export function facts(values) {
  const rows = Object.entries(values).flatMap(([name, value]) =>
    value ? [make("dt", "", name), make("dd", "", value)] : [],
  );
  return make("dl", "", ...rows);
}

/**
 * Keeps the choice if it is still there, and leaves an open menu alone if nothing has changed.
 * @param {HTMLSelectElement} select
 * @param {[label: string, value: string][]} options
 */
export function offer(select, options) {
  const old = [...select.options].map(({ text, value }) => [text, value]);
  if (JSON.stringify(old) === JSON.stringify(options)) return;
  const chosen = select.value;
  select.replaceChildren(...options.map(([text, value]) => new Option(text, value, false, value === chosen)));
}

/**
 * Such as "1 rule" or "2,000 rules".
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

const CLOCK = new Intl.DateTimeFormat("sv", { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat("sv", { dateStyle: "short" });

/** @param {number} milliseconds */
export function timeOfDay(milliseconds) {
  return CLOCK.format(milliseconds);
}

/** @param {number} milliseconds */
export function date(milliseconds) {
  return CALENDAR.format(milliseconds);
}
