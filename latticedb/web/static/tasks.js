// Work that the user waits for: it says so while it runs, and says how it ended.

import { byId, fill, html } from "./dom.js";
import { number } from "./words.js";

const running = new Map();
const [failure, notice] = [byId("failure"), byId("notice")];
/** The user has done something since the last failure. Until then, other work must not hide it. */
let wentOn = false;

/**
 * `work` is given `{ signal, report, say }`. Newer work on the same `channel` cancels it, and so can
 * the user if it is `cancellable`. Without a `message` it runs unannounced.
 */
export async function task(channel, message, work, { cancellable = false } = {}) {
  cancel(channel);
  const controller = new AbortController();
  const { signal } = controller;
  const shown = pill(message, cancellable && (() => controller.abort()));
  running.set(channel, controller);
  if (message) {
    if (wentOn) failure.hidden = true;
    byId("busy").append(shown.element);
  }
  signal.addEventListener("abort", shown.remove);
  try {
    await work({ signal, report: shown.report, say: shown.say });
  } catch (error) {
    if (!signal.aborted) fail(error.message);
  } finally {
    if (running.get(channel) === controller) running.delete(channel);
    shown.remove();
  }
}

/** Work that writes to the store. Nothing cancels it, since it might land all the same. */
export const write = (message, work) => task(Symbol(), message, work);

/** Says that this is awaited, and leaves any failure to the caller. */
export function announced(message, promise) {
  const shown = pill(message);
  byId("busy").append(shown.element);
  return promise.finally(shown.remove);
}

export const cancel = (channel) => running.get(channel)?.abort();

function pill(message, stop) {
  const [text, stage] = [html("b", {}, message), html("span", {})];
  const [bar, seconds] = [html("progress", { hidden: "" }), html("span", { "aria-hidden": true })];
  const button = stop && html("button", { class: "link", onclick: stop }, "Cancel");
  const element = html("p", {}, text, stage, bar, seconds, button);
  const since = Date.now();
  const clock = setInterval(() => {
    seconds.textContent = `${Math.round((Date.now() - since) / 1000)} s`;
  }, 1000);
  return {
    element,
    say: (words) => fill(text, words),
    report(name, done, total) {
      fill(stage, name, !total && done > 0 && ` ${number(done)}`);
      Object.assign(bar, { hidden: !total, max: total || 1, value: done });
    },
    remove() {
      clearInterval(clock);
      element.remove();
    },
  };
}

export function fail(message) {
  wentOn = false;
  failure.hidden = false;
  failure.firstElementChild.textContent = message;
}

/** News that stays until the user moves on, with a way to `undo` it if there is one. */
export function tell(message, undo) {
  const onclick = () => {
    notice.hidden = true;
    undo();
  };
  notice.hidden = false;
  fill(
    notice.firstElementChild,
    message,
    undo && html("button", { class: "link", onclick }, "Undo"),
  );
}

export function dismiss() {
  failure.hidden = notice.hidden = true;
}

for (const box of [failure, notice]) {
  box.lastElementChild.addEventListener("click", () => (box.hidden = true));
}
for (const input of ["click", "keydown", "change", "drop"]) {
  addEventListener(input, () => (wentOn = true), { capture: true });
}
// News is about what was on screen, and would cover the next tool.
addEventListener("click", ({ target }) => target.closest("nav a, [role=tab]") && dismiss());
addEventListener("keydown", ({ key }) => key === "Escape" && dismiss());
