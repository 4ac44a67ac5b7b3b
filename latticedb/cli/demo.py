"""demo."""

from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

from typer import Option

from latticedb.cli.classifiers import explained
from latticedb.cli.parameters import ReplaceFiles
from latticedb.cli.session import Session


def demo(
    session: Session,
    files: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep the sample files here. Default: a temporary folder."),
    ] = None,
    replace: ReplaceFiles = False,
) -> None:
    """Learn a legend, classify drawings and mark up a sheet."""
    from latticedb.demo.files import write_sample_files
    from latticedb.formats.outputs import Outputs

    db, say = session.db, session.print
    db.list()  # a store that cannot be reached should fail before any file is written
    folder = files or Path(mkdtemp(prefix="latticedb-demo-"))
    outputs, marked = Outputs(replace, db.address), folder / "sheet-marked.png"
    outputs.check(marked)
    classes = write_sample_files(folder, outputs)
    say(f"1. Drew a legend of {len(classes)} symbols, one clean model each: {folder / 'legend'}")

    name = _trained(session, folder / "legend", classes)
    say(f"2. The classifier is {name!r}, in {db.address}")

    before = db.info(name).concepts
    answers = db.classify(name, folder / "drawings", explain=True)
    after = db.info(name).concepts
    right = sum(answer.label == Path(answer.input).parent.name for answer in answers)
    say(f"3. Classified {len(answers)} noisy, turned and scaled drawings: {right} rightly.")
    say(f"   Navigation stored {after - before:,} new concepts. One of its paths:\n")
    shown = next((answer for answer in answers if answer.decided_by == "path"), answers[0])
    say(f"{explained(shown)}\n")

    db.classify(name, folder / "drawings")
    say(f"4. Classified them again: {db.info(name).concepts - after:,} new concepts.")

    [sheet] = db.spot(name, folder / "sheet.png", marked=folder, replace=replace, save=False)
    say(f"5. Found {len(sheet.hits)} symbols on a sheet. See {marked}")


def _trained(session: Session, legend: Path, classes: list[str]) -> str:
    """A lattice that an earlier demo left is used again. Anyone else's is left alone."""
    db, own = session.db, {(f"{label}.png", label) for label in classes}
    taken = {info.name: info for info in db.list()}
    for number in count(1):
        name = "demo" if number == 1 else f"demo-{number}"
        if name not in taken:
            return db.train(name, legend).name
        if taken[name].method and own == {(one.name, one.label) for one in db.objects(name)}:
            break
    return name
