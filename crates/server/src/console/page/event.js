// One event of the live tail: its row, its deliveries, and why rules missed it.

import { call, inTurn } from "./api.js";
import { button, count, date, facts, fill, heading, link, make, timeOfDay } from "./dom.js";
import { summary, table } from "./explanation.js";
import { listing, parse } from "./json.js";
import { eventSection, openInPlayground } from "./playground.js";

/**
 * @import { Excerpt } from "./json.js"
 * @import { Explanation } from "./explanation.js"
 *
 * @typedef {object} Outcome
 * @property {"delivered" | "retrying" | "dead"} state
 * @property {number} attempts
 * @property {string | null} error
 * @property {"event" | Excerpt} [payload]
 *
 * @typedef {keyof typeof STATES} State
 * @typedef {Outcome & {id: string, rule: string, target: string}} Progress
 * @typedef {{target: string, destination: string, captured: boolean, outcome?: Outcome, card?: HTMLElement}} Delivery
 * @typedef {{name: string, pattern: string, explanation: Explanation}} Verdict
 * @typedef {{name: string, deliveries: Delivery[]}} Rule
 *
 * @typedef {object} Sighting
 * @property {string} id
 * @property {number} time
 * @property {string} bus
 * @property {boolean} forwarded
 * @property {Excerpt} event
 * @property {Rule[]} rules
 * @property {number} moreRules
 * @property {HTMLElement} [row]
 */

const RULES_IN_ROW = 3;
const LONGEST_TITLE = 200;
/** From worst to best, each with its class and sign. A rule shows the worst of its deliveries. */
const STATES = {
  "dead letter": ["bad", "✕"],
  retrying: ["warn", "↻"],
  pending: ["", "…"],
  captured: ["info", "◆"],
  delivered: ["good", "✓"],
  "no targets": ["", "–"],
};

/**
 * @param {Delivery} delivery
 * @returns {State}
 */
function stateOf({ outcome, captured }) {
  if (outcome?.state === "dead") return "dead letter";
  if (outcome?.state === "delivered" && captured) return "captured";
  return outcome?.state ?? "pending";
}

/**
 * @param {State} state
 * @param {string} label
 */
function chip(state, label = state) {
  const [tone, sign] = STATES[state];
  const mark = Object.assign(make("span", "sign", sign), { ariaHidden: "true" });
  return Object.assign(make("span", `chip ${tone}`, mark, label), { title: state });
}

/** @param {Rule} rule */
function ruleChip({ name, deliveries }) {
  const states = /** @type {State[]} */ (Object.keys(STATES));
  const worst = states.find((state) => deliveries.some((one) => stateOf(one) === state)) ?? "no targets";
  // A bare cross would read as a rule that missed.
  return chip(worst, worst === "dead letter" || worst === "retrying" ? `${name}: ${worst}` : name);
}

/**
 * What to call an event, which may be any JSON object.
 * @param {Excerpt} event
 */
function names({ text }) {
  const { "detail-type": type, source } = parse(text) ?? {};
  const title = typeof type === "string" && type ? type : text;
  return [title, typeof source === "string" ? source : ""].map((name) => name.slice(0, LONGEST_TITLE));
}

/** @param {Sighting} sighting */
function chips({ rules, moreRules }) {
  const more = rules.slice(RULES_IN_ROW).length + moreRules;
  return make(
    "span",
    "chips",
    ...rules.slice(0, RULES_IN_ROW).map(ruleChip),
    more > 0 && make("span", "faint", `+${more.toLocaleString("en")}`),
    rules.length === 0 && make("span", "chip none", "no rule matched"),
  );
}

/**
 * @param {Sighting} sighting
 * @param {HTMLElement} row
 */
export function drawRow(sighting, row) {
  const [title, source] = names(sighting.event);
  const origin = make("span", "faint", source && `${source} `, `on ${sighting.bus}`);
  const time = make("time", "", timeOfDay(sighting.time));
  fill(row, "row", time, make("span", "what", make("b", "", title), origin), chips(sighting));
  sighting.row = row;
}

/**
 * @param {Sighting} sighting
 * @param {Progress} progress
 */
export function advance(sighting, progress) {
  const rule = sighting.rules.find(({ name }) => name === progress.rule);
  const delivery = rule?.deliveries.find(({ target }) => target === progress.target);
  if (!delivery) return;
  const attempts = (delivery.outcome?.attempts ?? 0) + progress.attempts;
  delivery.outcome = { ...delivery.outcome, ...progress, attempts };
  sighting.row?.lastElementChild?.replaceWith(chips(sighting));
  if (delivery.card?.isConnected) drawDelivery(delivery, delivery.card);
}

/**
 * @param {Delivery} delivery
 * @param {HTMLElement} card
 */
function drawDelivery(delivery, card) {
  const { state, attempts = 0, error, payload } = delivery.outcome ?? {};
  const notes = [
    `Target “${delivery.target}”`,
    attempts > 1 && count(attempts, "attempt"),
    payload === "event" && "the payload is the event, unchanged",
    attempts > 0 && !payload && "the payload was left out under load",
    delivery.captured && "recorded, not sent",
  ];
  fill(
    card,
    "delivery",
    make("div", "bar", make("code", "", delivery.destination), chip(stateOf(delivery))),
    make("p", "faint", notes.filter(Boolean).join(" · ")),
    error && make("p", "cause", error, " ", state === "dead" && link("Dead letters", "letters")),
    typeof payload === "object" && listing(payload),
  );
  delivery.card = card;
  return card;
}

/** @param {Rule} rule */
function matchedRule({ name, deliveries }) {
  const cards = deliveries.map((delivery) => drawDelivery(delivery, make("div")));
  const title = make("div", "bar", make("h4", "", name), cards.length === 0 && chip("no targets"));
  return make("div", "card", title, ...cards);
}

/**
 * @param {Verdict} rule
 * @param {string} event
 * @param {boolean} open
 */
function missedRule({ name, pattern, explanation }, event, open) {
  const verdict = make("span", "faint", (explanation.matched ? "matches: " : "") + summary(explanation));
  const edit = button("Try in playground", () => openInPlayground(event, pattern), "quiet");
  const title = make("summary", "", make("h4", "", name, " ", verdict));
  return Object.assign(make("details", "card", title, table(explanation), make("footer", "", edit)), { open });
}

/** @param {Sighting} sighting */
function misses({ bus, event, rules }) {
  const section = make("section");
  const answer = Object.assign(make("div", "stack faint", "Asking the rules…"), { ariaLive: "polite" });
  const search = Object.assign(make("input"), { type: "search", placeholder: "Find a rule by name" });
  search.ariaLabel = search.placeholder;
  const ask = inTurn(
    async () => {
      const name = search.value.trim();
      /** @type {{rules: Verdict[], omitted: number}} */
      const { rules: found, omitted } = await call("why", { bus, event: event.text, search: name });
      const none = name ? "has such a name" : "misses this event";
      const note = omitted ? `${count(omitted, "more rule")} not shown. Find one by its name.` : "";
      fill(
        answer,
        "stack",
        ...found.map((rule, place) => missedRule(rule, event.text, place === 0)),
        make("p", "faint", found.length > 0 ? note : `No enabled rule on ${bus} ${none}.`),
      );
    },
    (message) => fill(answer, "cause", message),
  );
  search.addEventListener("input", ask);
  const open = () => {
    fill(section, "", heading(rules.length > 0 ? "Nearest misses" : "No rule matched. Nearest misses", search), answer);
    search.focus();
    return ask();
  };
  const [question, style] = rules.length > 0 ? ["Why did other rules miss?", ""] : ["Why did no rule match?", "primary"];
  section.append(event.cut ? make("p", "faint", "This event is too large to ask why rules missed it.") : button(question, open, style));
  return section;
}

/** @param {Sighting} sighting */
export function details(sighting) {
  const { id, time, bus, forwarded, event, rules, moreRules } = sighting;
  const matches = make(
    "section",
    "stack",
    rules.length > 0 && heading(`Matched ${count(rules.length + moreRules, "rule")}`),
    ...rules.map(matchedRule),
    moreRules > 0 && make("p", "faint", `${count(moreRules, "more rule")} not shown.`),
    misses(sighting),
  );
  const about = facts({
    Bus: forwarded ? `${bus}, forwarded from another bus` : bus,
    Arrived: `${date(time)} ${timeOfDay(time)}`,
    Id: id,
  });
  return [make("section", "", make("h2", "", names(event)[0]), about), matches, eventSection(event)];
}
