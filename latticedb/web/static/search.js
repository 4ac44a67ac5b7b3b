// The search box: from the name of a class, an attribute or an object to its concept.

import { byId, fill, html } from "./dom.js";
import { jumpTo } from "./explore.js";
import { task } from "./tasks.js";

const box = byId("search");
const list = byId("matches");
let lattice;
let matches = [];
let active = 0;
let searching;

export function openSearch(opened) {
  lattice = opened;
  box.value = "";
  expand(false);
}

function search() {
  const text = box.value.trim();
  searching = task("search", null, async (signal) => {
    matches = text ? await lattice.call("search", { text }, null, signal) : [];
    fill(
      list,
      matches.map(option),
      !matches.length && html("li", { class: "hint" }, `Nothing is named like “${text}”.`),
    );
    expand(text !== "" && document.activeElement === box);
    activate(0);
  });
}

function option(match, place) {
  const onmousedown = () => choose(match); // a click would come after the box has lost the focus
  return html(
    "li",
    { role: "option", id: `match-${place}`, onmousedown },
    match.kind === "class" && lattice.swatch(match.name),
    html("span", {}, match.name),
    html("small", {}, match.kind),
  );
}

function expand(open) {
  list.hidden = !open;
  box.setAttribute("aria-expanded", open);
}

function activate(place) {
  if (!matches.length) return box.removeAttribute("aria-activedescendant");
  active = (place + matches.length) % matches.length;
  for (const [at, item] of [...list.children].entries()) item.ariaSelected = at === active;
  list.children[active].scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", `match-${active}`);
}

function choose(match) {
  expand(false);
  jumpTo(match.intent);
}

box.addEventListener("input", search);
box.addEventListener("focus", search);
box.addEventListener("blur", () => expand(false));
box.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    activate(active + step);
  } else if (event.key === "Escape") {
    expand(false);
  } else if (event.key === "Enter") {
    await searching;
    if (matches.length) choose(matches[active]);
  }
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  box.focus();
  box.select();
});
