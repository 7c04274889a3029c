// How each condition of a pattern fared.

import { count, make } from "./dom.js";

/**
 * @typedef {object} Condition
 * @property {string} path
 * @property {string} wanted
 * @property {string[]} values
 * @property {number} moreValues
 * @property {boolean} holds
 * @property {string} [message]
 * @property {boolean} near Whether the cause points to a mistake, and not to another kind of event.
 *
 * @typedef {{matched: boolean, alternative: number, alternatives: number, conditions: Condition[]}} Explanation
 */

/** @param {Explanation} explanation */
export function summary({ matched, alternative, alternatives, conditions }) {
  const failed = conditions.filter(({ holds }) => !holds).length;
  const all = count(conditions.length, "condition");
  const verdict = matched ? `${all} met` : `${failed} of ${all} not met`;
  const branch = `${matched ? "" : "the nearest, "}$or choice ${alternative} of ${alternatives}`;
  return alternatives > 1 ? `${verdict}, in ${branch}` : verdict;
}

/** @param {Condition} condition */
function rows({ path, wanted, values, moreValues, holds, message, near }) {
  const mark = make("span", `mark ${holds ? "good" : "bad"}`, holds ? "✓" : "✕");
  Object.assign(mark, { role: "img", ariaLabel: holds ? "met" : "not met" });
  const found = values.join(", ") + (moreValues ? ` and ${moreValues} more` : "");
  const cells = [
    make("td", "", mark, make("code", "", path)),
    make("td", "", make("code", "", wanted)),
    make("td", "", found ? make("code", "", found) : make("span", "faint", "no value")),
  ];
  const cause = Object.assign(make("td", near ? "cause" : "faint", message), { colSpan: cells.length });
  return make("tbody", "", make("tr", "", ...cells), message && make("tr", "", cause));
}

/** @param {Explanation} explanation */
export function table({ conditions }) {
  const titles = ["Field", "Pattern wants", "Event has"].map((title) => make("th", "", title));
  return make("table", "", make("thead", "", make("tr", "", ...titles)), ...conditions.map(rows));
}
