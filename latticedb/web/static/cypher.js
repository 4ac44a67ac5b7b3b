// The Cypher box: shipped queries, their parameters, and the rows.

import { call } from "./api.js";
import { byId, fill, html } from "./dom.js";
import { jumpTo } from "./explore.js";
import { task } from "./tasks.js";
import { counted, number } from "./words.js";

const FIRST = "largest-concepts";
const editor = byId("query");
const menu = byId("shipped");
let lattice;
let shipped;

export async function openCypher(opened, signal) {
  lattice = opened;
  fill(byId("result"), html("p", { class: "hint" }, "Run a query, and its rows appear here."));
  if (shipped) return;
  shipped = await call("queries", {}, null, signal);
  fill(
    menu,
    html("option", { value: "" }, "Your own"),
    shipped.map(({ name }) => html("option", {}, name)),
  );
  menu.value = FIRST;
  load();
}

const chosen = () => shipped.find(({ name }) => name === menu.value);
const inputs = () => [...byId("parameters").querySelectorAll("input")];
const typed = () => Object.fromEntries(inputs().map(({ name, value }) => [name, value]));
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function load() {
  const query = chosen();
  editor.value =
    query?.text ?? "MATCH (c:Concept {lattice: $lattice})\nRETURN count(c) AS concepts";
  const given = Object.entries(query?.parameters ?? {}).map(([name, value]) => [
    name,
    asText(value),
  ]);
  showParameters(Object.fromEntries(given));
  // The value of a required parameter is only an example.
  for (const input of inputs().filter(({ name }) => query.required.includes(name))) {
    [input.placeholder, input.value] = [`as in ${input.value}`, ""];
  }
}

function showParameters(values) {
  const code = editor.value.replace(/\/\/.*|\/\*[\s\S]*?\*\/|(["'`])(?:\\.|(?!\1)[^\\])*\1/g, "");
  const names = new Set([...code.matchAll(/\$([\p{L}\d_]+)/gu)].map(([, name]) => name));
  names.delete("lattice");
  const field = (name) => {
    const value = Object.hasOwn(values, name) ? values[name] : "";
    return html(
      "label",
      {},
      `$${name}`,
      html("input", { name, value, required: "", autocomplete: "off" }),
    );
  };
  fill(byId("parameters"), [...names].map(field));
}

function showRows({ columns, rows, count, notes }) {
  const cut =
    count > rows.length &&
    `: the first ${number(rows.length)} are shown, and \`latticedb query\` gives all`;
  const heads = columns.map((name, at) =>
    html("th", { scope: "col", class: typeof rows[0]?.[at] === "number" && "number" }, name),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      row.map((value, at) => cell(columns[at], value)),
    ),
  );
  const table = html(
    "table",
    {},
    html("thead", {}, html("tr", {}, heads)),
    html("tbody", {}, body),
  );
  fill(
    byId("result"),
    html("p", { role: "status" }, count ? counted(count, "row") : "No rows match", cut, "."),
    notes.map((note) => html("p", { class: "hint" }, note)),
    count > 0 && html("div", { class: "table", tabindex: 0 }, table),
  );
}

function cell(column, value) {
  const isNames = Array.isArray(value) && value.every((item) => typeof item === "string");
  if (isNames && column === "intent") {
    const link = { class: "link", title: "Show it in the diagram", onclick: () => jumpTo(value) };
    return html("td", {}, html("button", link, value.join(", ") || "top"));
  }
  if (typeof value === "number") {
    const rounded = Number.isInteger(value) || Math.abs(value) < 0.01 ? value : value.toFixed(3);
    return html("td", { class: "number", title: value }, String(rounded));
  }
  return html("td", {}, isNames ? value.join(", ") : value !== null && asText(value));
}

menu.addEventListener("change", load);
editor.addEventListener("input", () => {
  menu.value = "";
  showParameters(typed());
});
editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.form.requestSubmit();
});
editor.form.addEventListener("submit", (event) => {
  event.preventDefault();
  fill(byId("result"));
  const question = { query: menu.value || editor.value, parameters: typed() };
  task("query", "Running the query…", async (signal) =>
    showRows(await lattice.call("query", {}, question, signal)),
  );
});
