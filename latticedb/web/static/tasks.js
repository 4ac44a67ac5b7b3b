// Work that the user waits for: it says so while it runs, and says why if it fails.

import { byId, fill, html } from "./dom.js";

const running = new Map();
const failure = byId("failure");
let clock;

failure.querySelector("button").addEventListener("click", dismiss);

/** Newer work on the same `channel` cancels this. Without a `message` it runs unannounced. */
export async function task(channel, message, work) {
  running.get(channel)?.controller.abort();
  const own = { controller: new AbortController(), message, since: Date.now() };
  running.set(channel, own);
  if (message) dismiss();
  announce();
  try {
    await work(own.controller.signal);
  } catch (error) {
    if (!own.controller.signal.aborted) fail(error.message);
  } finally {
    if (running.get(channel) === own) running.delete(channel);
    announce();
  }
}

export function cancelTasks() {
  for (const { controller } of running.values()) controller.abort();
}

export function fail(message) {
  failure.hidden = false;
  failure.firstElementChild.textContent = message;
}

export function dismiss() {
  failure.hidden = true;
}

function announce() {
  const latest = [...running.values()].findLast(({ message }) => message);
  const seconds = html("span", { "aria-hidden": true });
  fill(byId("busy"), latest && [latest.message, seconds]);
  clearInterval(clock);
  if (!latest) return;
  clock = setInterval(() => {
    seconds.textContent = `${Math.round((Date.now() - latest.since) / 1000)} s`;
  }, 1000);
}
