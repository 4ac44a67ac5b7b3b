// What the diagram is about: the concept in focus, and the path that is lit.

import { showConcept } from "./concept.js";
import { Diagram } from "./diagram.js";
import { byId, fill } from "./dom.js";
import { showTab } from "./tabs.js";
import { task } from "./tasks.js";
import { counted } from "./words.js";

const BREADTHS = [5, 10, 20];
const diagram = new Diagram(visit);
let lattice;
let view;

export function openDiagram(opened) {
  lattice = opened;
  view = { focus: [], previous: null, path: [], breadth: BREADTHS[0] };
  diagram.clear();
  fill(byId("explore"));
  return change({});
}

/** Go to the concept of these attributes, and show what is in it. */
export function visit(intent) {
  showTab("explore");
  return focusOn(intent);
}

/** The same, for a concept that may lie far from the path. */
export function jumpTo(intent) {
  showTab("explore");
  return change({ focus: intent, previous: null, path: [], breadth: BREADTHS[0] });
}

export const focusOn = (intent) =>
  change({ focus: intent, previous: view.focus, breadth: BREADTHS[0] });

/** `path` is a list of intents. */
export const light = (path) => change({ focus: path.length ? null : [], previous: null, path });

function change(changes) {
  const next = { ...view, ...changes };
  return task("diagram", "Drawing the lattice…", async (signal) => {
    const [drawing, concept] = await Promise.all([
      lattice.call("diagram", {}, next, signal),
      lattice.call("concept", {}, { intent: next.focus ?? next.path.at(-1) }, signal),
    ]);
    view = next;
    diagram.draw(lattice, drawing, view.focus && concept.id);
    showConcept(lattice, concept, focusOn);
    annotate(drawing, concept);
    if (concept.expansion === "stored") lattice.changed();
  });
}

function annotate({ whole, nodes, edges }, { successors, predecessors }) {
  const more = Math.max(successors.count, predecessors.count) > view.breadth;
  byId("wider").hidden = whole || !view.focus || !more || view.breadth === BREADTHS.at(-1);
  byId("clear-path").hidden = !view.path.length;
  const part = view.path.length ? "The path and some other turns." : "The largest concepts nearby.";
  const skips = edges.some(([, , covers]) => !covers) && " A dotted edge skips concepts.";
  fill(
    byId("caption"),
    whole ? `The whole lattice: ${counted(nodes.length, "concept")}.` : part,
    skips,
  );
}

byId("top").addEventListener("click", () => jumpTo([]));
byId("clear-path").addEventListener("click", () =>
  change({ focus: view.focus ?? view.path.at(-1), path: [] }),
);
byId("wider").addEventListener("click", () =>
  change({ breadth: BREADTHS.find((breadth) => breadth > view.breadth) }),
);
