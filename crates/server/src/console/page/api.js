// Calls to the server, and the token that they may need.

import { find, say } from "./dom.js";

/** @type {Promise<void> | undefined} */
let asking;

/** All calls that are refused share one dialog. */
function askForToken() {
  const [dialog, input] = [find("dialog", "sign-in"), find("input", "token")];
  asking ??= new Promise((resolve) => {
    say(find("p", "token-fault"), sessionStorage.getItem("token") ? "The server refused that token." : "");
    const keep = () => {
      sessionStorage.setItem("token", input.value.trim());
      input.value = "";
      asking = undefined;
      resolve();
    };
    dialog.addEventListener("close", keep, { once: true });
    dialog.showModal();
  });
  return asking;
}

/**
 * @param {string} path
 * @param {string} body
 * @returns {Promise<Response>}
 */
export async function post(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const reply = await fetch(path, { method: "POST", headers, body }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (reply.ok) return reply;
  const fault = await reply.json().catch(() => ({ message: `The server answered ${reply.status}.` }));
  const kind = reply.headers.get("x-amzn-ErrorType");
  if (reply.status !== 403 || !kind || kind === "AccessDeniedException") throw new Error(fault.message);
  if (token === sessionStorage.getItem("token")) await askForToken();
  return post(path, body);
}

/**
 * @param {string} name
 * @param {object} request
 */
export async function call(name, request = {}) {
  return (await post(`console/api/${name}`, JSON.stringify(request))).json();
}

/**
 * Each line of a reply in JSON Lines, as it arrives.
 * @param {string} name
 * @param {object} request
 */
export async function* follow(name, request = {}) {
  const { body } = await post(`console/api/${name}`, JSON.stringify(request));
  let rest = "";
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}

/**
 * Makes `task` run one at a time, and once more if it is asked for meanwhile. So answers come in
 * order, and fast typing does not pile up calls.
 * @param {() => Promise<void>} task
 * @param {(message: string) => void} report Is told if it fails.
 */
export function inTurn(task, report) {
  let [last, isQueued] = [Promise.resolve(), false];
  const run = () => {
    isQueued = false;
    return task().catch((error) => report(error.message));
  };
  return () => {
    if (!isQueued) [last, isQueued] = [last.then(run), true];
    return last;
  };
}
