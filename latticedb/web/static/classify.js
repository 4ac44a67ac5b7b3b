// Asking about a row or an image, and adding it under its right class.

import { showAnswer } from "./answer.js";
import { byId, fill, html } from "./dom.js";
import { focusOn, light } from "./explore.js";
import { showTab } from "./tabs.js";
import { task } from "./tasks.js";

const correction = byId("correction");
let lattice;
/** The row or image that the answer on screen is about. */
let asked;

export function openClassifier(opened) {
  lattice = opened;
  byId("no-classifier").hidden = lattice.kind !== null;
  byId("image-drop").hidden = lattice.kind !== "symbols";
  byId("row").hidden = lattice.kind !== "table";
  fill(byId("fields"), lattice.fields.map(field));
  forget();
}

export function classifyImage(file) {
  showTab("classify");
  return classify({ kind: "image", body: file });
}

function field({ name, categories, span }) {
  const options = ["", ...(categories ?? [])].map((value) => html("option", { value }, value));
  // Not type=number: some browsers drop what they cannot read, and 1,5 becomes 15.
  const input = categories
    ? html("select", {}, options)
    : html("input", { inputmode: "decimal", autocomplete: "off", placeholder: span?.join(" to ") });
  return html("label", {}, html("span", { title: name }, name), input);
}

function forget() {
  correction.hidden = true;
  correction.reset();
  for (const id of ["answer", "steps", "added"]) fill(byId(id));
}

function classify(query, note) {
  return task("classify", "Classifying…", async (signal) => {
    forget();
    fill(byId("added"), note);
    const reply = await lattice
      .call(`classify/${query.kind}`, {}, query.body, signal)
      .catch(async (error) => {
        if (!signal.aborted) await light([]);
        throw error;
      });
    asked = query;
    showAnswer(lattice, reply, focusOn);
    fill(
      byId("classes"),
      lattice.classes.map((value) => html("option", { value })),
    );
    correction.hidden = false;
    byId("answer").scrollIntoView({ block: "nearest" });
    lattice.changed();
    await light(reply.answer.explanation.path.map((step) => step.intent));
  });
}

byId("row").addEventListener("submit", (event) => {
  event.preventDefault();
  const inputs = byId("fields").querySelectorAll("input, select");
  const cells = lattice.fields.map(({ name }, place) => [name, inputs[place].value]);
  classify({ kind: "row", body: Object.fromEntries(cells) });
});

// A correction must be about the row that is on screen.
byId("row").addEventListener("input", () => (correction.hidden = true));

correction.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [query, label] = [asked, byId("right-class").value.trim()];
  const button = correction.querySelector("button");
  button.disabled = true; // a second click would add it twice
  await task("add", "Adding it, and learning…", async (signal) => {
    const { name } = await lattice.call(`add/${query.kind}`, { label }, query.body, signal);
    await lattice.load(signal);
    await classify(query, `Added to ${label} as “${name}”.`);
    byId("right-class").focus();
  });
  button.disabled = false;
});
