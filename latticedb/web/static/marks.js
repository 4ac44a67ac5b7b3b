// Changing a review, teaching the classifier from it, and undoing either.

import { address, amend } from "./address.js";
import { call, job } from "./api.js";
import { count, digests, pageAt, refresh, search } from "./count.js";
import { byId } from "./dom.js";
import { lattice, on, writing } from "./store.js";
import { cancel, tell, write } from "./tasks.js";
import { counted } from "./words.js";

/** The work that undoes each change, the newest last. */
const history = [];
let queue = Promise.resolve();

/** Keys may come faster than the store answers, and changes must land in their order. */
function inTurn(message, work) {
  queue = queue.then(() => write(message, work)).then(refresh);
  return queue.then(() => (byId("undo").disabled = !history.length));
}

const here = () => ({ lattice: lattice.name, ...pageAt() });

/** Returns the work that undoes it. */
async function put(where, add, remove) {
  const gone = await call("review", where, { add, remove });
  return () => call("review", where, { add: gone, remove: add });
}

/** `undone` is called once the change has been undone. */
export function change(add, remove, undone) {
  const [where, page] = [here(), count.at + 1];
  return inTurn(null, async () => {
    const back = await put(where, add, remove);
    history.push(async () => {
      await back();
      if (count.pages[page - 1]?.digest === where.digest) amend({ page });
      await refresh();
      undone?.();
    });
  });
}

export const undo = () => inTurn(null, async () => history.pop()?.());

/** Work that changes the classifier, after which the pages are searched again. */
function learn(message, work) {
  cancel("spot");
  return inTurn(message, (own) => writing(() => work(own))).then(() => search());
}

const forget = (name, names) => names.length && call("remove", { lattice: name }, { names });

function undoLearning(work) {
  return async () => {
    cancel("spot");
    await writing(work);
    await refresh();
    search();
  };
}

/** Count the symbol in a new box, and seek its like. `newName` makes a classifier of it. */
export function teachBox(mark, newName) {
  const where = { lattice: newName ?? lattice.name, ...pageAt() };
  return learn(`Learning ${mark.label}…`, async (own) => {
    const names = await job("teach/box", { ...where, first: Boolean(newName) }, mark, own);
    const back = await put(where, [mark], []);
    const unlearn = () => (newName ? untrain(newName) : forget(where.lattice, names));
    history.push(undoLearning(() => back().then(unlearn)));
    if (newName) countWith(newName);
  });
}

async function untrain(name) {
  await call("untrain", { lattice: name }, {});
  countWith(null);
}

/** The count goes on, and keeps its history. */
function countWith(name) {
  subject = subjectOf(name);
  amend({ lattice: name });
}

export function teachReview() {
  const [{ name }, sheets] = [lattice, digests()];
  return learn("Learning from the review…", async (own) => {
    const names = await job("teach/review", { lattice: name }, sheets, own);
    history.push(undoLearning(() => forget(name, names)));
    tell(`“${name}” has learnt ${counted(names.length, "new example")}.`);
  });
}

// Only what is on screen can be undone.
let subject;
const subjectOf = (name) => JSON.stringify([name, digests()]);
on("address", () => {
  const named = subjectOf(address().get("lattice"));
  if (named === subject) return;
  [subject, history.length] = [named, 0];
  byId("undo").disabled = true;
});
