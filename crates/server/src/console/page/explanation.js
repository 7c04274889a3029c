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
function row({ path, wanted, values, moreValues, holds, message }) {
  const mark = make("span", `mark ${holds ? "good" : "bad"}`, holds ? "✓" : "✕");
  Object.assign(mark, { role: "img", ariaLabel: holds ? "met" : "not met" });
  const found = values.join(", ") + (moreValues ? ` and ${moreValues} more` : "");
  return make(
    "tr",
    "",
    make("td", "", mark, make("code", "", path)),
    make("td", "", make("code", "", wanted)),
    make(
      "td",
      "",
      found ? make("code", "", found) : make("span", "faint", "no value"),
      message && make("div", "cause", message),
    ),
  );
}

/** @param {Explanation} explanation */
export function table({ conditions }) {
  const titles = ["Field", "Pattern wants", "Event has"].map((title) => make("th", "", title));
  return make("table", "", make("thead", "", make("tr", "", ...titles)), make("tbody", "", ...conditions.map(row)));
}
