// Shows the view that the address names, and keeps the menus of buses current.

import { call, inTurn } from "./api.js";
import { count, offer } from "./dom.js";
import { showLetters } from "./letters.js";
import { bus as putBus, explain } from "./playground.js";
import { bus as tailBus, startTail } from "./tail.js";

const BUSES_EVERY_MS = 5000;

const loadBuses = inTurn(
  async () => {
    /** @type {{name: string, rules: number}[]} */
    const buses = await call("buses");
    // The tail may go on watching a bus that has been deleted.
    if (tailBus.value && !buses.some(({ name }) => name === tailBus.value)) buses.push({ name: tailBus.value, rules: 0 });
    /** @type {[string, string][]} */
    const options = buses
      .toSorted((a, b) => Number(b.name === "default") - Number(a.name === "default"))
      .map(({ name, rules }) => [`${name} (${count(rules, "rule")})`, name]);
    offer(tailBus, [["All buses", ""], ...options]);
    offer(putBus, options.filter(([, name]) => !name.startsWith("aws.partner/")));
  },
  // The tail says so when the server is gone.
  () => {},
);

/** @type {Record<string, () => unknown>} What each view does when it is shown. */
const VIEWS = { tail: () => {}, playground: explain, letters: showLetters };

function showView() {
  const wanted = location.hash.slice(1);
  const view = Object.hasOwn(VIEWS, wanted) ? wanted : "tail";
  for (const main of document.querySelectorAll("main")) main.hidden = main.dataset.view !== view;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === `#${view}` ? "page" : null;
  }
  VIEWS[view]?.();
}

addEventListener("hashchange", () => {
  showView();
  // What was pressed may be hidden now, and would take the focus with it.
  document.querySelector("nav")?.querySelector(/** @type {"a"} */ ("a[aria-current]"))?.focus();
  return loadBuses();
});
setInterval(() => document.hidden || loadBuses(), BUSES_EVERY_MS);
showView();
await startTail(loadBuses);
