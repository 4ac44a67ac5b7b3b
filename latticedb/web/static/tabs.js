// The tools of the open lattice, one in view at a time.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const nameOf = (tab) => tab.getAttribute("aria-controls");

export let currentTab = "explore";

/** With null, no lattice is open and nothing shows. */
export function showTab(name) {
  currentTab = name ?? currentTab;
  byId("bar").hidden = !name;
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", nameOf(tab) === name);
    tab.tabIndex = nameOf(tab) === name ? 0 : -1;
  }
  for (const part of document.querySelectorAll("[data-tabs]")) {
    part.hidden = !part.dataset.tabs.split(" ").includes(name);
  }
}

for (const [place, tab] of tabs.entries()) {
  tab.addEventListener("click", () => showTab(nameOf(tab)));
  tab.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = tabs.at((place + step) % tabs.length);
    showTab(nameOf(next));
    next.focus();
  });
}
