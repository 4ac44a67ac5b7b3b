// A sheet with its symbols boxed and counted.

import { byId, fill, html, svg } from "./dom.js";
import { showTab } from "./tabs.js";
import { task } from "./tasks.js";
import { Viewport } from "./viewport.js";
import { counted, number, percent } from "./words.js";

const viewport = new Viewport(byId("sheet-stage"), 2);
let lattice;

export function openSpotter(opened) {
  lattice = opened;
  byId("no-spotter").hidden = lattice.kind === "symbols";
  byId("sheet-drop").hidden = lattice.kind !== "symbols";
  forget();
}

export function spotSheet(file) {
  showTab("spot");
  forget();
  return task("spot", `Searching ${file.name} for symbols…`, async (signal) => {
    const { sheets, pictures, files } = await lattice.call("spot", {}, file, signal);
    const page = html("section", {});
    const turnTo = (place) => showSheet(sheets[place], pictures[place], page);
    const options = sheets.map(({ hits }, at) =>
      html("option", {}, `Page ${at + 1}: ${counted(hits.length, "symbol")}`),
    );
    const pages = html(
      "select",
      { "aria-label": "Page", onchange: () => turnTo(pages.selectedIndex) },
      options,
    );
    const stem = file.name.replace(/\.[^.]*$/, "");
    const links = Object.entries(files).map(([name, text]) =>
      download(name, `${stem}-${name}`, text),
    );
    fill(
      byId("counts"),
      html("section", {}, html("h2", {}, "Download"), html("p", { class: "line" }, links)),
      sheets.length > 1 && pages,
      page,
    );
    turnTo(0);
    lattice.changed();
  });
}

function forget() {
  for (const link of byId("counts").querySelectorAll("a")) URL.revokeObjectURL(link.href);
  fill(byId("counts"));
  fill(viewport.layer);
  byId("no-sheet").hidden = false;
}

const download = (title, name, text) =>
  html(
    "a",
    { class: "button", download: name, href: URL.createObjectURL(new Blob([text])) },
    title,
  );

function showSheet({ sheet, width, height, hits }, picture, page) {
  const boxes = hits.map(box);
  fill(
    viewport.layer,
    svg("image", { href: picture, width, height, preserveAspectRatio: "none" }),
    boxes,
  );
  byId("no-sheet").hidden = true;
  viewport.show({ x: 0, y: 0, width, height }, false);

  let singled = null;
  const singleOut = (label) => {
    singled = label === singled ? null : label;
    for (const [at, hit] of hits.entries()) {
      boxes[at].classList.toggle("dim", singled !== null && hit.label !== singled);
    }
    for (const [at, row] of rows.entries()) row.ariaPressed = classes[at][0] === singled;
  };
  const classes = [...Map.groupBy(hits, (hit) => hit.label)].sort(
    ([a, these], [b, those]) => those.length - these.length || a.localeCompare(b),
  );
  const rows = classes.map(([label, own]) =>
    html(
      "button",
      { "aria-pressed": "false", onclick: () => singleOut(label) },
      lattice.swatch(label),
      html("span", {}, label),
      html("small", {}, number(own.length)),
    ),
  );
  fill(
    page,
    html("h2", { class: "name" }, sheet),
    html("p", { class: "headline", role: "status" }, counted(hits.length, "symbol")),
    !hits.length &&
      html("p", { class: "hint" }, "Nothing on it looks like this lattice's examples."),
    html(
      "ul",
      { class: "rows", "aria-label": "Counts" },
      rows.map((row) => html("li", {}, row)),
    ),
  );
}

function box({ label, x0, y0, x1, y1, confidence }) {
  const [width, height] = [x1 - x0, y1 - y0];
  return svg(
    "g",
    { class: "hit", "--colour": lattice.colour(label), "--size": `${Math.max(width, height)}px` },
    svg("title", {}, `${label}, ${percent(confidence)} confidence`),
    svg("rect", { x: x0, y: y0, width, height }),
    svg("text", { x: x0 + width / 2, y: y1, dy: "1.2em" }, label),
  );
}
