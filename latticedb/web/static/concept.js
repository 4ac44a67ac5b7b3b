// The panel about one concept: its classes, intent, objects and covers.

import { byId, fill, html } from "./dom.js";
import { counted, number, percent } from "./words.js";

const SHOWN_CLASSES = 4;
const EXPANSIONS = {
  read: "Read from the store.",
  stored: "Computed now, and stored.",
  computed: "Computed now, and not stored.",
};

/** `go` is given the attributes of a concept that the user picks. */
export function showConcept(lattice, concept, go) {
  const { intent, support, successors, predecessors } = concept;
  const panel = byId("explore");
  const hadFocus = panel.contains(document.activeElement);
  const heading = html("p", { class: "headline", tabindex: -1 }, counted(support, lattice.noun));
  const chip = (name) => html("li", {}, html("button", { onclick: () => go([name]) }, name));
  fill(
    panel,
    html(
      "section",
      {},
      html("h2", {}, predecessors.count ? "Concept" : "Top concept"),
      heading,
      classes(lattice, concept),
    ),
    part(
      "Intent",
      intent.length,
      "No attribute is shared by all of them.",
      html("ul", { class: "chips scrolls" }, intent.map(chip)),
    ),
    part(
      lattice.kind ? "Examples" : "Objects",
      support,
      "None has all of these attributes.",
      objects(lattice, concept),
    ),
    part(
      "Successors",
      successors.count,
      "Nothing lies below it.",
      covers(successors, "+", (change) => go([...intent, ...change])),
      html("p", { class: "hint", id: "expansion" }, EXPANSIONS[concept.expansion]),
    ),
    predecessors.count > 0 &&
      part(
        "Predecessors",
        predecessors.count,
        "",
        covers(predecessors, "−", (change) => go(intent.filter((name) => !change.includes(name)))),
      ),
  );
  panel.scrollTop = 0;
  if (hadFocus) heading.focus();
}

function part(title, count, whenNone, content, note) {
  return html(
    "section",
    { "aria-label": title },
    html("h2", {}, title, html("span", {}, number(count))),
    count ? content : html("p", { class: "hint" }, whenNone),
    note,
  );
}

function classes(lattice, { shares }) {
  const rest = shares.length - SHOWN_CLASSES;
  const slice = ([label, share]) =>
    html("i", { title: label, "--colour": lattice.colour(label), "--share": share });
  const entry = ([label, share]) =>
    html("li", {}, lattice.swatch(label), label, html("small", {}, percent(share)));
  return (
    shares.length > 0 && [
      html("div", { class: "shares" }, shares.map(slice)),
      html(
        "ul",
        { class: "legend", "aria-label": "Classes" },
        shares.slice(0, SHOWN_CLASSES).map(entry),
        rest > 0 && html("li", {}, html("small", {}, `and ${number(rest)} more`)),
      ),
    ]
  );
}

function objects(lattice, { objects, support }) {
  const chip = ({ name, label }) =>
    html("li", { title: label }, label !== null && lattice.swatch(label), name);
  const list =
    lattice.kind === "symbols"
      ? html(
          "div",
          { class: "pictures" },
          objects.map(({ name, label }) => lattice.figure(name, label)),
        )
      : html("ul", { class: "chips" }, objects.map(chip));
  return [html("div", { class: "scrolls" }, list), leftOut(support - objects.length)];
}

function covers({ count, largest }, sign, go) {
  const row = ({ change, support }) => {
    const names = change.length > 3 ? [...change.slice(0, 2), `${change.length - 2} more`] : change;
    const text = html("span", {}, `${sign} ${names.join(", ")}`);
    return html(
      "li",
      {},
      html("button", { onclick: () => go(change) }, text, html("small", {}, number(support))),
    );
  };
  return [html("ul", { class: "rows scrolls" }, largest.map(row)), leftOut(count - largest.length)];
}

const leftOut = (count) => count > 0 && html("p", { class: "hint" }, `and ${number(count)} more`);
