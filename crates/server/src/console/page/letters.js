// Dead letters, and sending them again.

import { call, inTurn } from "./api.js";
import { button, count, date, facts, fill, find, heading, make, offer, say, timeOfDay } from "./dom.js";
import { List } from "./list.js";
import { eventSection } from "./playground.js";

/**
 * @typedef {[bus: string, rule: string, target: string]} Slot
 *
 * @typedef {object} Letter
 * @property {string} id
 * @property {number} time
 * @property {Slot} slot
 * @property {string} destination
 * @property {string} code
 * @property {string} message
 * @property {number} retries
 * @property {string | null} exhausted
 * @property {boolean} redrivable
 * @property {import("./json.js").Excerpt} event
 *
 * @typedef {object} Page
 * @property {number} total
 * @property {[Slot, number][]} targets
 * @property {number} selected
 * @property {number} redrivable
 * @property {string | null} newest
 * @property {number} end
 * @property {number} pageSize
 * @property {Letter[]} letters
 */

const rows = find("div", "letters-list");
const list = new List(rows, find("section", "letters-detail"));
const target = find("select", "letters-target");
const newer = find("button", "letters-newer");
const older = find("button", "letters-older");
const refresh = find("button", "letters-refresh");
const redriveAll = find("button", "letters-redrive");
const result = find("p", "letters-result");

/** @type {Page & {slot?: Slot}} What is shown, and which target was asked for. */
let page;
/** @type {number | undefined} Where the page ends, unless it is the newest. */
let before;

/** @param {string} message */
const report = (message) => fill(result, "notice bad", message);

/** @param {Slot} slot */
function title([, rule, id]) {
  return rule ? `${rule} → ${id}` : "Invalid event";
}

/** @param {{slot?: Slot, id?: string, newest?: string | null}} selection */
async function redrive(selection) {
  try {
    const { redriven } = await call("letters/redrive", selection);
    const done = `${count(redriven, "letter")} redriven. Any that fails again comes back here.`;
    fill(result, "notice good", redriven ? done : "Those letters are no longer here.");
  } catch (error) {
    if (error instanceof Error) report(error.message);
  }
  await load();
  (page.letters.length > 0 ? rows : refresh).focus();
}

/** @param {Letter} letter */
function details({ id, time, slot, destination, code, message, retries, exhausted, redrivable, event }) {
  const action = redrivable
    ? button("Redrive this letter", () => redrive({ slot, id }), "primary")
    : make("span", "faint", "It has no target, so it cannot be redriven.");
  const about = facts({
    Destination: destination,
    Bus: slot[0],
    Failed: `${date(time)} ${timeOfDay(time)}`,
    Retries: exhausted ? `${retries}, until ${exhausted} was reached` : `${retries}`,
    "Event id": id,
  });
  return [
    make("section", "", make("div", "bar", make("h2", "", title(slot)), action), about),
    make("section", "", heading("Cause"), make("p", "notice bad", make("b", "", code), " ", message)),
    eventSection(event),
  ];
}

/** @param {Letter} letter */
function addRow(letter) {
  const { time, slot, code, message } = letter;
  fill(
    list.add(() => details(letter)),
    "row",
    make("time", "", timeOfDay(time), make("small", "", date(time))),
    make("span", "what", make("b", "", title(slot)), make("span", "faint", message)),
    make("span", "chips", make("span", "chip bad", code)),
  );
}

function draw() {
  const { total, targets, selected, redrivable, end, letters } = page;
  /** @type {[string, string][]} */
  const options = targets.map(([slot, number]) => [
    `${title(slot)}${slot[0] && ` on ${slot[0]}`} (${number.toLocaleString("en")})`,
    JSON.stringify(slot),
  ]);
  offer(target, [[total ? `All targets (${total.toLocaleString("en")})` : "All targets", ""], ...options]);
  list.clear();
  letters.toReversed().forEach(addRow);
  const hasRows = list.settle();
  find("div", "letters-split").hidden = !hasRows;
  find("div", "letters-empty").hidden = hasRows;

  const isPaged = letters.length < selected;
  const range = `${selected - end + 1}–${selected - end + letters.length} of ${selected.toLocaleString("en")}`;
  say(find("span", "letters-range"), isPaged ? range : "");
  newer.hidden = older.hidden = !isPaged;
  [newer.disabled, older.disabled] = [end === selected, end === letters.length];
  redriveAll.hidden = redrivable === 0;
  say(redriveAll, `Redrive ${redrivable > 1 ? "all " : ""}${count(redrivable, "letter")}`);
}

const load = inTurn(async () => {
  const slot = target.value ? JSON.parse(target.value) : undefined;
  page = { ...(await call("letters", { slot, before })), slot };
  if (page.selected === 0 && slot) {
    [target.value, before] = ["", undefined];
    page = await call("letters");
  }
  draw();
}, report);

/** @param {number} [end] */
export function showLetters(end) {
  before = end;
  say(result, "");
  return load();
}

target.addEventListener("input", () => showLetters());
refresh.addEventListener("click", () => showLetters());
newer.addEventListener("click", () => showLetters(page.end + page.pageSize));
older.addEventListener("click", () => showLetters(page.end - page.pageSize));
redriveAll.addEventListener("click", async () => {
  const { slot, newest, redrivable } = page;
  if (confirm(`Send ${count(redrivable, "letter")} again?`)) await redrive({ slot, newest });
});
