// The live tail. It runs whichever view is shown.

import { call, follow, inTurn } from "./api.js";
import { count, fill, find, say, timeOfDay } from "./dom.js";
import { advance, details, drawRow } from "./event.js";
import { List } from "./list.js";

/**
 * @import { Progress, Sighting } from "./event.js"
 * @typedef {{rate: number, sampling: boolean}} Pulse
 * @typedef {{tail?: number, events: Sighting[], progress: Progress[], selected?: string[] | "all", pulse?: Pulse}} News
 */

const MOST_EVENTS = 500;
const MOST_CHARACTERS = 6_000_000;
const RECONNECT_MS = 1000;

const list = new List(find("div", "tail-list"), find("section", "tail-detail"));
export const bus = find("select", "tail-bus");
const pattern = find("input", "tail-pattern");
const unmatched = find("input", "tail-unmatched");
const pause = find("button", "tail-pause");
const fault = find("p", "tail-fault");
const sampling = find("p", "tail-sampling");
const connection = find("span", "connection");
const rate = find("span", "rate");

/** @type {Map<string, Sighting>} By id, oldest first. */
const shown = new Map();
/** @type {Map<string, Sighting>} What has come while paused. */
const held = new Map();
/** @type {Set<Sighting>} Those that came under an earlier filter, and do not pass this one. */
let excluded = new Set();
let isPaused = false;
/** @type {number | undefined} The server's number for this tail, while it is connected. */
let tail;
/** The last filter that the server has accepted. */
let filter = {};
/** Whether the controls were changed while there was no connection. */
let isStale = false;
/** @type {number | undefined} */
let lastSampled;

const isFiltered = () => Object.values(filter).some(Boolean);

/** @param {Map<string, Sighting>} events */
function dropOldest(events) {
  let characters = 0;
  for (const [newer, sighting] of [...events.values()].toReversed().entries()) {
    characters += sighting.event.text.length;
    if (newer < MOST_EVENTS && characters <= MOST_CHARACTERS) continue;
    events.delete(sighting.id);
    excluded.delete(sighting);
    sighting.row?.remove();
  }
}

function draw() {
  dropOldest(held);
  if (!isPaused) {
    for (const [id, sighting] of held) {
      if (shown.has(id)) continue;
      shown.set(id, sighting);
      drawRow(sighting, list.add(() => details(sighting)));
    }
    held.clear();
    dropOldest(shown);
  }
  for (const sighting of shown.values()) sighting.row?.toggleAttribute("hidden", excluded.has(sighting));
  const hasRows = list.settle();
  find("div", "tail-split").hidden = !hasRows;
  find("div", "tail-empty").hidden = hasRows || isFiltered();
  find("div", "tail-filtered").hidden = hasRows || !isFiltered();
  const waiting = [...held.values()].filter((sighting) => !excluded.has(sighting)).length;
  const resume = waiting ? `Resume (${waiting}${waiting === MOST_EVENTS ? "+" : ""} new)` : "Resume";
  fill(pause, isPaused ? "primary" : "", isPaused ? resume : "Pause");
}

/** @param {Pulse} pulse */
function beat(pulse) {
  say(rate, `${count(Math.round(pulse.rate), "event")}/s`);
  if (pulse.sampling) {
    lastSampled = Date.now();
    say(sampling, "Sampling: events come too fast to show them all. Every one is still routed. A filter narrows the sample.");
  } else if (lastSampled) {
    say(sampling, `Sampled until ${timeOfDay(lastSampled)}: some events from before then are not shown.`);
  }
}

const applyFilter = inTurn(
  async () => {
    isStale = tail === undefined;
    if (isStale) return;
    const typed = pattern.value.trim() || undefined;
    const wanted = { bus: bus.value || undefined, pattern: typed, unmatched: unmatched.checked };
    try {
      await call("tail/filter", { tail, ...wanted });
    } catch (error) {
      // A pattern that is half typed must not disable the other controls.
      filter = { ...filter, bus: wanted.bus, unmatched: wanted.unmatched };
      await call("tail/filter", { tail, ...filter });
      throw error;
    }
    filter = wanted;
    say(fault, "");
    draw();
  },
  (message) => say(fault, `This pattern is not in use: ${message}`),
);

/** @param {News} news */
function take({ events, progress, selected, pulse }) {
  for (const sighting of events) held.set(sighting.id, sighting);
  for (const step of progress) {
    const sighting = shown.get(step.id) ?? held.get(step.id);
    if (sighting) advance(sighting, step);
  }
  if (selected) {
    const ids = new Set(selected);
    const all = selected === "all" ? [] : [...shown.values(), ...held.values()];
    excluded = new Set(all.filter(({ id }) => !ids.has(id)));
  }
  if (pulse) beat(pulse);
  if (events.length > 0 || selected) draw();
}

/** @param {() => unknown} onConnect */
export async function startTail(onConnect) {
  let cause = "Reconnecting…";
  try {
    for await (const news of follow("tail", filter)) {
      if (news.tail !== undefined) {
        tail = news.tail;
        fill(connection, "on", "Connected");
        onConnect();
        if (isStale) void applyFilter();
      }
      take(news);
    }
  } catch (error) {
    if (tail === undefined && error instanceof Error) cause = `${error.message} Trying again…`;
  }
  if (tail !== undefined) {
    lastSampled = undefined;
    say(sampling, `The connection was lost at ${timeOfDay(Date.now())}. Earlier events are no longer followed, and some may be missing.`);
  }
  tail = undefined;
  connection.className = "off";
  say(connection, cause);
  say(rate, "");
  setTimeout(startTail, RECONNECT_MS, onConnect);
}

for (const control of [bus, pattern, unmatched]) control.addEventListener("input", applyFilter);

// An event from the playground is the one that the user wants to see next.
document.addEventListener("put", () => list.unpin());

pause.addEventListener("click", () => {
  isPaused = !isPaused;
  draw();
});

find("button", "tail-clear").addEventListener("click", () => {
  for (const kept of [shown, held, excluded, list]) kept.clear();
  lastSampled = undefined;
  say(sampling, "");
  draw();
});

find("button", "tail-reset").addEventListener("click", () => {
  [bus.value, pattern.value, unmatched.checked] = ["", "", false];
  pattern.focus();
  return applyFilter();
});

say(
  find("pre", "tail-command"),
  `aws events put-events --endpoint-url ${new URL(".", location.href).href} \\
  --entries '[{"Source":"shop","DetailType":"Order Placed","Detail":"{}"}]'`,
);
