"""The demo's tour: count a plan's symbols, learn a legend, classify, and mark up a sheet."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from latticedb.classify.answer import Answer
from latticedb.database import Database
from latticedb.demo.files import write_sample_files
from latticedb.demo.plan import DEVICES, LEGEND
from latticedb.formats.outputs import Outputs


def tour(
    db: Database,
    files: Path | None,
    replace: bool,
    say: Callable[[str], None],
    explained: Callable[[Answer], str],
) -> None:
    """`say` is told of each step. The sample files go into `files`, or a temporary folder."""
    db.list()  # a store that cannot be reached should fail before any file is written
    folder = files or Path(mkdtemp(prefix="latticedb-demo-"))
    outputs = Outputs(replace, db.address)
    marked = folder / "sheet-marked.png"
    for output in (marked, folder / "figures.png", folder / "lattice.svg"):
        outputs.check(output)
    classes = write_sample_files(folder, outputs)
    _discover(db, folder, replace, say)
    say(f"2. Drew a legend of {len(classes)} symbols, one clean model each: {folder / 'legend'}")

    name = _trained(db, folder / "legend", classes)
    say(f"3. The classifier is {name!r}, in {db.address}")

    before = db.info(name).concepts
    answers = db.classify(name, folder / "drawings", explain=True)
    after = db.info(name).concepts
    right = sum(answer.label == Path(answer.input).parent.name for answer in answers)
    say(f"4. Classified {len(answers)} noisy, turned and scaled drawings: {right} rightly.")
    say(f"   Navigation stored {after - before:,} new concepts. One of its paths:\n")
    shown = next((answer for answer in answers if answer.decided_by == "likeness"), answers[0])
    say(f"{explained(shown)}\n")

    db.classify(name, folder / "drawings" / classes[0])
    say(f"5. Classified some of them again: {db.info(name).concepts - after:,} new concepts.")

    [sheet] = db.spot(name, folder / "sheet.png", marked=folder, replace=replace, save=False)
    say(f"6. Found {len(sheet.hits)} symbols on a sheet. See {marked}")


def _discover(db: Database, folder: Path, replace: bool, say: Callable[[str], None]) -> None:
    """The tour's first step: discover and count the symbols on the plan."""

    def is_own(examples: set[tuple[str, str | None]]) -> bool:
        return all(name.startswith("plan.pdf@") and label in DEVICES for name, label in examples)

    name, is_taken = _demo_name(db, "demo-plan", is_own)
    plan = folder / "plan.pdf"
    found = db.discover(name, plan, legend=LEGEND, pictures=folder, replace=replace or is_taken)
    say(f"1. Drew a plan, {plan}, and found its symbols with no example:")
    for one in found:
        say(f"   {one.count:3} × {one.label}")
    say(f"   They are the classifier {name!r}. See {folder / 'figures.png'}")


def _trained(db: Database, legend: Path, classes: list[str]) -> str:
    """The name of the classifier of the demo's legend, which is trained unless it is stored."""
    own = {(f"{label}.png", label) for label in classes}
    name, is_taken = _demo_name(db, "demo", lambda examples: examples == own)
    return name if is_taken else db.train(name, legend).name


def _demo_name(
    db: Database, stem: str, is_own: Callable[[set[tuple[str, str | None]]], bool]
) -> tuple[str, bool]:
    """A name for the demo's lattice, and whether an earlier demo has already stored it.

    `is_own` recognises the demo's examples, so that a user's lattice of that name is left alone.
    """
    taken = {info.name: info for info in db.list()}
    for number in count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        if name not in taken:
            break
        if taken[name].method and is_own({(one.name, one.label) for one in db.objects(name)}):
            break
    return name, name in taken
