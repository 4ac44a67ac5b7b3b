// Files that arrive by dropping them anywhere on the page, or through a file chooser.

import { classifyImage } from "./classify.js";
import { byId } from "./dom.js";
import { spotSheet } from "./spot.js";
import { currentTab } from "./tabs.js";
import { fail } from "./tasks.js";

let lattice;

export function openDrops(opened) {
  lattice = opened;
}

for (const [id, take] of [
  ["image", classifyImage],
  ["sheet-file", spotSheet],
]) {
  byId(id).addEventListener("change", ({ target }) => {
    if (target.files.length) take(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  });
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
const hover = (is) => document.body.classList.toggle("dropping", is);

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  hover(true);
});
addEventListener("dragleave", () => hover(false));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  hover(false);
  const { files } = event.dataTransfer;
  if (lattice?.kind !== "symbols")
    fail("Only a classifier of symbols takes a file. Open one first.");
  else if (files.length > 1) fail("Drop one file at a time. The command line takes many at once.");
  else (currentTab === "spot" ? spotSheet : classifyImage)(files[0]);
});
