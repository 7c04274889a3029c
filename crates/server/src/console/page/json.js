// Laying out JSON. It works on the text, since parsing would round numbers and reorder keys.

import { count, make } from "./dom.js";

/** @typedef {{text: string, cut: number}} Excerpt */

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|[^\s{}[\],:"]+/g;
/** Longer text is shown as it is. */
const MOST_LAID_OUT = 50_000;
const DEEPEST_INDENT = 20;
/** A list of plain values stays on one line up to this many. */
const SHORT_LIST = 6;

/**
 * @param {string} text
 * @returns {any} `undefined` if it is not JSON.
 */
export function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {string} json */
function tokens(json) {
  return (json.match(TOKEN) ?? []).map((token) => (/^[{[]/.test(token) ? token.replace(/\s+/, "") : token));
}

/** @param {string} json */
export function oneLine(json) {
  return tokens(json).join("");
}

/**
 * The text in pieces, each with its class.
 * @param {string} text
 * @returns {[text: string, kind?: string][]}
 */
function layOut(text) {
  if (text.length > MOST_LAID_OUT || parse(text) === undefined) return [[text]];
  const all = tokens(text);
  let [depth, isInline] = [0, false];
  const gap = (inline = "") => (isInline ? inline : `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`);
  return all.map((token, at) => {
    if (token === "{" || token === "[") {
      depth += 1;
      isInline = all.slice(at + 1, at + 2 * SHORT_LIST + 1).find((next) => /^[{}[\]]$/.test(next)) === "]";
      return [token + gap()];
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      const closing = gap() + token;
      isInline = false;
      return [closing];
    }
    if (token === ",") return [`,${gap(" ")}`];
    if (token === ":") return [": "];
    if (token.startsWith('"')) return [token, all[at + 1] === ":" ? "key" : "string"];
    return /^[{[]/.test(token) ? [token] : [token, "literal"];
  });
}

/** @param {string} text */
export function indented(text) {
  return layOut(text).map(([piece]) => piece).join("");
}

/** @param {Excerpt} excerpt */
export function listing({ text, cut }) {
  const made = make("pre", "json");
  for (const [piece, kind] of layOut(text)) made.append(kind ? make("span", kind, piece) : piece);
  if (cut) made.append(make("em", "faint", `\n… and ${count(cut, "more byte")}`));
  return made;
}
