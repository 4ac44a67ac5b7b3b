// Reviewing the page on screen: stepping through what was found, least sure first, and judging it.

import { count, onCount, pageAt } from "./count.js";
import { arrange, byId, fill, html, reusing } from "./dom.js";
import { change, teachBox, undo } from "./marks.js";
import { askClass, closeNaming } from "./naming.js";
import { drawBox, drawBoxes, eraseDraft, lookAt, thumbnail, viewport } from "./sheet.js";
import { lattice, on } from "./store.js";
import { currentTab } from "./tabs.js";
import { counted, number, percent } from "./words.js";

const THUMBNAIL_SIDE = 72;
const FILTERS = {
  "To check": (item) => isJudgeable(item) && !item.mark,
  Doubtful: (item) => item.state === "doubtful",
  Counted: (item) => item.state === "counted",
  Reviewed: (item) => isJudgeable(item) && item.mark,
};
const strip = byId("strip");
const filter = byId("filter");

/** The class that is singled out, the key of the selected item, and "box" or "exclude". */
export let singled = null;
let selected = null;
let tool = null;
let page;
/** Keys of items whose verdict is on its way to the store. */
const judged = new Set();
const thumbnails = new Map();

/** The page's boxes, excluded areas among them. An item keeps its `key` whatever its verdict. */
let items = [];

const withKey = (key) => items.find((item) => item.key === key);
const current = () => withKey(selected);
const dimmed = (item) => singled !== null && item.label !== singled;
const isJudgeable = (item) => ["counted", "doubtful", "rejected"].includes(item?.state);

function queue(name = filter.value) {
  const waiting = (item) => !(name === "To check" && judged.has(item.key));
  return items
    .filter((item) => FILTERS[name](item) && !dimmed(item) && waiting(item))
    .sort((a, b) => (a.confidence ?? 0) - (b.confidence ?? 0));
}

export function singleOut(label) {
  singled = label === singled ? null : label;
  selected = null;
  strip.scrollTo(0, 0);
  show();
}

function select(item, look) {
  selected = item ? item.key : null;
  if (item && look) lookAt(item.box);
  show();
  strip
    .querySelector("[aria-selected=true]")
    ?.scrollIntoView({ block: "nearest", inline: "center" });
}

function step(by) {
  const line = queue();
  const at = line.findIndex((item) => item.key === selected);
  select(line.at(at < 0 ? Math.min(by, 0) : (at + by) % line.length), true);
}

/** Give the selected item this verdict, or take its own back, and go on to the next. */
function judge(verdict, label) {
  const item = current();
  if (verdict ? !isJudgeable(item) : !item?.mark) return;
  const [key, line] = [item.key, queue()];
  const at = line.findIndex((one) => one.key === key);
  const own = label ?? (verdict === "rejected" ? (item.found ?? item.label) : item.label);
  const add = verdict ? [{ verdict, box: item.box, label: own }] : [];
  const back = () => select(withKey(key), true);
  judged.add(key);
  change(add, item.mark ? [item.mark] : [], back).then(() => {
    judged.delete(key);
    show();
  });
  if (at >= 0) select(line[at + 1] ?? queue()[0], true);
}

function rename() {
  const item = current();
  if (!isJudgeable(item)) return;
  askClass(item.box, false, (label) => {
    selected = item.key;
    judge("counted", label);
  });
}

const unchecked = (state) => queue().filter((item) => !item.mark && item.state === state);

function settle(state, verdict) {
  change(
    unchecked(state).map(({ box, label }) => ({ verdict, box, label })),
    [],
  );
}

function use(name) {
  tool = name === tool ? null : name;
  show();
}

const activeTool = () => (lattice ? tool : "box");

function boxed(box, how) {
  tool = null;
  show();
  if (how === "exclude") return change([{ verdict: "excluded", box }], []).then(eraseDraft);
  askClass(box, true, (label, seek, newName) => {
    const mark = { verdict: "counted", box, label };
    if (seek) teachBox(mark, newName);
    else change([mark], []);
  });
}

function show() {
  const [line, item, ready] = [queue(), current(), Boolean(count?.size)];
  byId("sheet-stage").dataset.tool = activeTool() ?? "";
  byId("sheet-stage").classList.toggle("blank", !ready);
  byId("first-box").hidden = !ready || lattice !== null;
  byId("review").classList.toggle("idle", !ready || !lattice);
  byId("tool-box").ariaPressed = activeTool() === "box";
  byId("tool-exclude").ariaPressed = activeTool() === "exclude";
  byId("tool-exclude").disabled = !lattice;
  drawBoxes(items, item, dimmed);
  for (const option of filter.options) {
    option.textContent = `${option.value} (${number(queue(option.value).length)})`;
  }
  const empty = filter.value === "To check" ? "Nothing is left to check here." : "There are none.";
  const looks = line.map((one) => ({ ...one, page, isSelected: one === item }));
  arrange(strip, line.length ? cards(looks) : [html("li", { class: "hint" }, empty)]);
  for (const [id, state, verb] of [
    ["accept-rest", "counted", "Accept"],
    ["reject-rest", "doubtful", "Reject"],
  ]) {
    byId(id).hidden = item !== undefined || !unchecked(state).length;
    byId(id).textContent = `${verb} ${number(unchecked(state).length)} ${state}`;
  }
  describe(item, line);
}

const cards = reusing(card);

function card(item) {
  const { key, isSelected } = item;
  if (!thumbnails.has(key)) thumbnails.set(key, thumbnail(item.box, THUMBNAIL_SIDE));
  return html(
    "li",
    {
      role: "option",
      class: item.state,
      title: `${item.label}, ${stateOf(item)}`,
      "aria-selected": String(isSelected),
      "--colour": lattice?.colour(item.label),
      "data-key": key,
    },
    thumbnails.get(key),
    html("span", {}, item.label),
  );
}

function stateOf({ state, mark, found, label, confidence }) {
  if (state === "zone") return "Nothing in this area is counted.";
  if (state === "excluded") return "in an area that is left out";
  if (!mark) return `${state}, ${percent(confidence)} confidence`;
  if (state === "rejected") return state;
  return found === null ? "added" : found === label ? "accepted" : `renamed from ${found}`;
}

function describe(item, line) {
  const hint = line.length
    ? [
        counted(line.length, "box", "boxes"),
        ", least sure first. ",
        html("kbd", {}, "→"),
        " starts.",
      ]
    : null;
  fill(
    byId("verdict"),
    item?.label && html("b", {}, lattice?.swatch(item.label), item.label),
    html("small", {}, item ? [stateOf(item), item.text && ` · ${item.text}`] : hint),
  );
  for (const id of ["accept", "reject", "rename"]) byId(id).hidden = !isJudgeable(item);
  byId("unmark").hidden = !item?.mark;
}

function toggleGallery() {
  byId("gallery").ariaPressed = byId("review").classList.toggle("gallery");
}

function leave() {
  if (tool) use(null);
  else select(null);
}

/** Each with its button, if it has one, and its keys. */
const ACTIONS = [
  [() => step(1), "next", "ArrowRight", "j"],
  [() => step(-1), "previous", "ArrowLeft", "k"],
  [() => judge("counted"), "accept", "a", "Enter"],
  [() => judge("rejected"), "reject", "x", "Delete", "Backspace"],
  [rename, "rename", "r"],
  [() => judge(null), "unmark", "c"],
  [() => use("box"), "tool-box", "b"],
  [() => lattice && use("exclude"), "tool-exclude", "l"],
  [undo, "undo", "u"],
  [toggleGallery, "gallery", "g"],
  [() => settle("counted", "counted"), "accept-rest"],
  [() => settle("doubtful", "rejected"), "reject-rest"],
  [leave, null, "Escape"],
];
for (const [action, id] of ACTIONS) byId(id)?.addEventListener("click", action);

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (currentTab() !== "spot" || !count?.size || event.defaultPrevented || event.altKey) return;
  if (target.matches("input:not([type=file]), select, textarea")) return;
  if (target.matches("[role=tab]") && key.startsWith("Arrow")) return;
  if (key === "Enter" && target.matches("a, button, input")) return;
  const chord = event.ctrlKey || event.metaKey;
  const pressed = chord ? key === "z" && "u" : key.length > 1 ? key : key.toLowerCase();
  const [action] = ACTIONS.find(([, , ...keys]) => keys.includes(pressed)) ?? [];
  if (!action || event.shiftKey) return;
  event.preventDefault();
  action();
});

for (const list of [strip, viewport.canvas]) {
  list.addEventListener("click", ({ target }) => {
    const item = withKey(target.closest("[data-key]")?.dataset.key);
    if (item) select(item, list === strip);
  });
}

viewport.canvas.addEventListener(
  "pointerdown",
  (down) => {
    const how = activeTool() ?? (down.shiftKey && "box");
    closeNaming();
    if (how && !down.button && count?.size) drawBox(down, (box) => boxed(box, how));
  },
  { capture: true },
);

fill(
  filter,
  Object.keys(FILTERS).map((value) => html("option", { value })),
);
filter.addEventListener("change", () => {
  select(null);
  viewport.canvas.focus();
});
on("open", () => (singled = null));
onCount(() => {
  const zones = (count?.zones ?? []).map((mark) => ({ ...mark, state: "zone", mark }));
  items = [...(count?.items ?? []), ...zones].map((item) => ({
    ...item,
    key: `${item.box} ${item.found ?? item.label}`,
  }));
  const now = count?.size ? JSON.stringify(pageAt()) : null;
  if (now !== page) {
    [page, selected, tool] = [now, null, null];
    thumbnails.clear();
    closeNaming();
  }
  show();
});
show();
