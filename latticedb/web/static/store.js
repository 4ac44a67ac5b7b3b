// The store as the page last saw it: its lattices, and the one that the address names.
//
// Tools listen for "open" (another lattice, or none), "change" (the same name has other content),
// "address", and "look" (the store was just read).

import { address, amend } from "./address.js";
import { call } from "./api.js";
import { Lattice } from "./lattice.js";
import { announced, tell } from "./tasks.js";
import { counted } from "./words.js";

export let listing = null;
export let lattice = null;

const events = new EventTarget();
const emit = (name) => events.dispatchEvent(new Event(name));
let looking = Promise.resolve();
let writers = 0;

export function on(names, listener) {
  for (const name of names.split(" ")) events.addEventListener(name, listener);
}

/** The page takes files and clicks as soon as it shows, but can act on them only after this. */
export const firstLook = new Promise((resolve) => on("look", resolve));

/** Read the store again. Calls take turns, so that an older view never follows a newer one. */
export function sync() {
  looking = looking.catch(() => {}).then(look);
  return looking;
}

/** Work that changes the store: the page follows it, and does not put it down to someone else. */
export async function writing(work) {
  writers += 1;
  try {
    return await work();
  } finally {
    await sync().finally(() => (writers -= 1));
  }
}

export function freeName(wanted) {
  const taken = new Set(listing.lattices.map(({ name }) => name));
  let name = wanted;
  for (let number = 2; taken.has(name); number += 1) name = `${wanted}-${number}`;
  return name;
}

/** Bring the page into line with the address. */
export function follow() {
  if (listing && address().get("lattice") === (lattice?.name ?? null) && address().size) {
    return emit("address");
  }
  return sync().then(() => emit("address"));
}

async function look() {
  listing = await call("/api/lattices", {});
  if (!address().size && listing.lattices.length) amend({ lattice: listing.lattices[0].name });
  const name = address().get("lattice");
  const entry = listing.lattices.find((one) => one.name === name);
  if (entry?.name !== lattice?.name) {
    await open(entry?.name);
  } else if (entry && entry.version !== lattice.version) {
    await lattice.load();
    const size = counted(entry.objects, lattice.noun);
    if (!writers) tell(`“${name}” was changed elsewhere, and now has ${size}.`);
    announce("change");
  }
  emit("look");
}

/** The last lattice stays until this one is ready, and goes even if this one cannot be read. */
async function open(name) {
  let next = null;
  try {
    if (name) next = await announced("Opening…", new Lattice(name, sync).load());
  } finally {
    lattice = next;
    announce("open");
  }
}

function announce(event) {
  emit(event);
  emit("address");
}
