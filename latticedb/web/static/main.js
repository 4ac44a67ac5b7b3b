// The list of lattices, and opening the one that the address names.

import { call } from "./api.js";
import { openClassifier } from "./classify.js";
import { openCypher } from "./cypher.js";
import { byId, fill, html } from "./dom.js";
import { openDrops } from "./drops.js";
import { openDiagram } from "./explore.js";
import { Lattice } from "./lattice.js";
import { openSearch } from "./search.js";
import { openSpotter } from "./spot.js";
import { currentTab, showTab } from "./tabs.js";
import { cancelTasks, dismiss, task } from "./tasks.js";
import { counted } from "./words.js";

let openName = null;
let revisions = new Map();

async function list(signal) {
  const listing = await call("lattices", {}, null, signal);
  const focused = byId("lattices").querySelector(":focus")?.hash;
  const links = listing.lattices.map(entry);
  fill(
    byId("lattices"),
    links.map((link) => html("li", {}, link)),
  );
  links.find(({ hash }) => hash === focused)?.focus();
  byId("store").textContent = listing.store.split(/[/\\]/).at(-1);
  byId("store").title = listing.store;
  byId("no-lattices").hidden = links.length > 0;
  revisions = new Map(listing.lattices.map(({ name, revision }) => [name, revision]));
  markOpen();
  return listing;
}

function entry({ name, method, objects, attributes, concepts, edges, complete }) {
  const detail = (...text) => html("small", {}, text.join(" · "));
  return html(
    "a",
    { href: `#${new URLSearchParams({ lattice: name })}`, "data-name": name },
    html("b", {}, name),
    detail(counted(objects, method ? "example" : "object"), counted(attributes, "attribute")),
    detail(counted(concepts, "concept"), counted(edges, "edge")),
    !complete && html("small", { class: "growing" }, "grows on demand"),
  );
}

function markOpen() {
  for (const link of byId("lattices").querySelectorAll("a")) {
    link.ariaCurrent = link.dataset.name === openName ? "page" : null;
  }
}

const refresh = () => task("list", null, list);

function open() {
  cancelTasks();
  showTab(null);
  openDrops(null);
  return task("open", "Opening…", async (signal) => {
    const { lattices, maxUpload } = await list(signal);
    openName = new URLSearchParams(location.hash.slice(1)).get("lattice") ?? lattices[0]?.name;
    markOpen();
    if (!openName) return;
    const lattice = await new Lattice(openName, maxUpload, refresh).load(signal);
    document.title = `${openName} · LatticeDB`;
    byId("title").textContent = openName;
    for (const tool of [openSearch, openClassifier, openSpotter, openDrops]) tool(lattice);
    await openCypher(lattice, signal);
    const idle = { classify: !lattice.kind, spot: lattice.kind !== "symbols" }[currentTab];
    showTab(idle ? "explore" : currentTab);
    await openDiagram(lattice);
  });
}

addEventListener("hashchange", open);
// The user may have changed the store from a terminal in the meantime.
addEventListener("focus", async () => {
  const seen = revisions.get(openName);
  await refresh();
  if (!openName || revisions.get(openName) !== seen) open();
});
addEventListener("keydown", ({ key }) => key === "Escape" && dismiss());
open();
