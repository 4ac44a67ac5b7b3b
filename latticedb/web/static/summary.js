// A classifier in brief: the rules of a table, or the key of a legend.

import { byId, fill, html } from "./dom.js";
import { jumpTo } from "./explore.js";
import { lattice, on } from "./store.js";
import { currentTab } from "./tabs.js";
import { cancel, task } from "./tasks.js";
import { counted, percent } from "./words.js";

const panel = byId("summary");
let isCurrent = false;

const bar = (share) => html("span", { class: "bar" }, html("i", { "--share": share }));
const named = (label) => html("span", { class: "named" }, lattice.swatch(label), label);

function showRules({ rules, otherwise, columns, accuracy }) {
  const figure = (share) => html("td", { class: "number" }, share !== null && percent(share));
  const row = (premise, label, coverage, precision) =>
    html(
      "tr",
      {},
      html("td", {}, premise),
      html("td", {}, named(label)),
      [coverage, precision].map(figure),
    );
  const chips = (names) =>
    html(
      "ul",
      { class: "chips" },
      names.map((name) => html("li", {}, name)),
    );
  const heads = ["If", "Then", "Coverage", "Precision"].map((name, at) =>
    html("th", { scope: "col", class: at > 1 && "number" }, name),
  );
  const body = [
    rules.map((rule) => row(chips(rule.conditions), rule.label, rule.coverage, rule.precision)),
    row("Otherwise", otherwise, null, null),
  ];
  const hint = rules.length
    ? "A row takes the first rule that it meets. Coverage is the share of the examples that meet it, and precision the share expected to be right among new rows."
    : "No rule says much more than the classes' shares do.";
  const column = ({ name, importance }) =>
    html("li", {}, html("span", {}, name), bar(importance), html("small", {}, percent(importance)));
  fill(
    panel,
    html(
      "section",
      {},
      html("p", { class: "headline" }, counted(rules.length, "rule")),
      html(
        "p",
        { class: "hint" },
        hint,
        accuracy !== null && ` Such a list gets ${percent(accuracy)} of held-out rows right.`,
      ),
      html(
        "div",
        { class: "table" },
        html("table", {}, html("thead", {}, html("tr", {}, heads)), html("tbody", {}, body)),
      ),
    ),
    columns.length > 0 &&
      html(
        "section",
        {},
        html("h2", {}, "Columns that matter"),
        html("ul", { class: "importances" }, columns.map(column)),
      ),
  );
}

/** Each trait that is `chosen` narrows the classes, and the traits that still tell them apart. */
function showKey(key, chosen = []) {
  const left = key.entries.filter(({ traits }) => chosen.every((name) => traits.includes(name)));
  const holders = (name) => left.filter(({ traits }) => traits.includes(name)).length;
  const tells = (name) => chosen.includes(name) || ![0, left.length].includes(holders(name));
  const trait = (name) => {
    const isChosen = chosen.includes(name);
    const onclick = () => {
      showKey(key, isChosen ? chosen.filter((one) => one !== name) : [...chosen, name]);
      const buttons = [...panel.querySelectorAll(".chips button")];
      (buttons.find(({ value }) => value === name) ?? buttons[0])?.focus();
    };
    const own = { value: name, "aria-pressed": String(isChosen), onclick };
    return html("li", {}, html("button", own, name, " ", html("small", {}, holders(name))));
  };
  const measure = ([name, traits]) =>
    traits.some(tells) &&
    html("ul", { class: "chips", "aria-label": name }, traits.filter(tells).map(trait));
  const card = ({ label, example, traits }) =>
    html(
      "button",
      { class: "entry", title: "Show it in the diagram", onclick: () => jumpTo(traits) },
      html("img", { src: lattice.picture(example), alt: "", loading: "lazy" }),
      html("span", {}, html("b", {}, named(label)), html("small", {}, traits.join(" · "))),
    );
  fill(
    panel,
    html(
      "section",
      {},
      html("p", { class: "headline" }, counted(left.length, "class", "classes")),
      html(
        "p",
        { class: "hint" },
        "Each with what all its examples have. Pick traits to narrow them.",
      ),
      html("div", { class: "entries" }, left.map(card)),
    ),
    html("section", { id: "traits" }, html("h2", {}, "Traits"), key.measures.map(measure)),
  );
}

on("open change", () => {
  cancel("summary");
  isCurrent = false;
  fill(panel);
});
on("address", () => {
  if (isCurrent || currentTab() !== "summary") return;
  isCurrent = true;
  const [route, show] = lattice.kind === "symbols" ? ["key", showKey] : ["summary", showRules];
  task("summary", "Summing up…", async ({ signal }) =>
    show(await lattice.call(route, {}, null, signal)),
  );
});
