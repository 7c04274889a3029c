// A pattern and an event, side by side.

import { call, inTurn, post } from "./api.js";
import { button, fill, find, heading, link, make, say, timeOfDay } from "./dom.js";
import { summary, table } from "./explanation.js";
import { indented, listing, oneLine, parse } from "./json.js";

/**
 * @import { Explanation } from "./explanation.js"
 * @typedef {{line: number, column: number, message: string}} Fault
 * @typedef {{severity: "note" | "warning" | "error", check: string, path?: string, message: string}} Finding
 * @typedef {{patternFault?: Fault, eventFault?: Fault, explanation?: Explanation, findings?: Finding[]}} Trial
 */

const EXAMPLE_PATTERN = `{
  "source": ["shop"],
  "detail-type": [{"prefix": "Order"}],
  "detail": {
    "total": [{"numeric": [">", 100]}]
  }
}`;
const EXAMPLE_EVENT = `{
  "source": "shop",
  "detail-type": "Order Placed",
  "detail": {
    "order": 1042,
    "total": 249.9
  }
}`;
const TONES = { note: "info", warning: "warn", error: "bad" };

const pattern = find("textarea", "pattern");
const event = find("textarea", "event");
export const bus = find("select", "put-bus");
const put = find("button", "put");
const putResult = find("p", "put-result");
const verdict = find("h2", "verdict");

/**
 * @param {HTMLTextAreaElement} editor
 * @param {Fault | undefined} fault
 */
function blame(editor, fault) {
  const isShown = fault && editor.value.trim();
  editor.ariaInvalid = isShown ? "true" : "false";
  say(find("p", `${editor.id}-fault`), isShown ? `Line ${fault.line}, column ${fault.column}: ${fault.message}` : "");
}

/** @param {Finding} finding */
function lint({ severity, check, path, message }) {
  const text = make("span", "", path && make("code", "", `${path}: `), message, " ", make("span", "faint", check));
  return make("li", "", make("span", `chip ${TONES[severity]}`, severity), text);
}

/** @param {Trial} trial */
function show({ patternFault, eventFault, explanation, findings }) {
  blame(pattern, patternFault);
  blame(event, eventFault);
  put.disabled = Boolean(eventFault);
  if (explanation) {
    const [tone, word] = explanation.matched ? ["good", "Match"] : ["bad", "No match"];
    fill(verdict, "", make("span", `chip ${tone}`, word), " ", summary(explanation));
  } else {
    const { id, value } = patternFault ? pattern : event;
    fill(verdict, "faint", value.trim() ? `The ${id} is not valid.` : `Type or paste the ${id}, in JSON.`);
  }
  fill(find("div", "conditions"), "", explanation && table(explanation));
  const clean = findings?.length === 0 && make("li", "faint", "Lint finds nothing wrong with the pattern.");
  fill(find("ul", "findings"), "", clean, ...(findings ?? []).map(lint));
}

export const explain = inTurn(
  async () => show(await call("explain", { pattern: pattern.value, event: event.value })),
  (message) => {
    show({});
    fill(verdict, "cause", message);
  },
);

/**
 * @param {string} eventText
 * @param {string} [patternText]
 */
export function openInPlayground(eventText, patternText) {
  event.value = indented(eventText);
  if (patternText) pattern.value = indented(patternText);
  say(putResult, "");
  location.hash = "playground";
}

/** @param {import("./json.js").Excerpt} excerpt */
export function eventSection(excerpt) {
  const edit = !excerpt.cut && button("Open in playground", () => openInPlayground(excerpt.text), "quiet");
  return make("section", "", heading("Event", edit), listing(excerpt));
}

// Bulk ingest leaves an event as it is, so the rules see just what was explained.
put.addEventListener(
  "click",
  inTurn(
    async () => {
      const name = bus.value;
      if (parse(event.value) === undefined) throw new Error("The event is not valid.");
      document.dispatchEvent(new Event("put"));
      const { errors } = await (await post(`buses/${encodeURIComponent(name)}/events`, oneLine(event.value))).json();
      if (errors.length > 0) throw new Error(errors[0].error);
      fill(putResult, "notice good", `Put on ${name} at ${timeOfDay(Date.now())}. `, link("See it in the live tail", "tail"));
    },
    (message) => fill(putResult, "notice bad", message),
  ),
);

[pattern.value, event.value] = [EXAMPLE_PATTERN, EXAMPLE_EVENT];
pattern.addEventListener("input", explain);
event.addEventListener("input", () => {
  say(putResult, "");
  return explain();
});
