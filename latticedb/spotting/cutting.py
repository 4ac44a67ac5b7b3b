"""Examples cut along a table of boxes, each tried on the sheet that it came from."""

from collections import defaultdict
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import naming
from latticedb.formats.samples import Pictures
from latticedb.messages import Notify, quoted, to_stderr
from latticedb.options import NEGATIVE
from latticedb.spotting.box_tables import boxes_by_sheet, read_boxes
from latticedb.spotting.examples import cut_example
from latticedb.spotting.identity import Site, example_name, site_of
from latticedb.spotting.sheets import list_sheets
from latticedb.spotting.trial import Trouble, trouble_with

_MOST_TRIED = 200  # each takes a twentieth of a second, and among more no one example matters


def cut_examples(
    source: Path | str,
    boxes: Path | str,
    *,
    class_name: str | None = None,
    notify: Notify = to_stderr,
) -> Pictures:
    """The examples that a table of boxes marks on a sheet, or on a folder of sheets."""
    listed = read_boxes(boxes, class_name, notify)
    paired = boxes_by_sheet(listed, list_sheets([source]))
    if others := sum(map(len, listed.values())) - sum(map(len, paired.values())):
        notify(f"Passed over {others} of the boxes, which are on other sheets than {source}.")
    root = Path(source) if Path(source).is_dir() else Path(source).parent
    cuts: dict[Site | None, tuple[str, str, bytes]] = {}
    troubles: dict[Trouble, list[str]] = defaultdict(list)
    for sheet, hits in paired.items():
        page = sheet.open()
        for hit in hits:
            with naming(sheet.name):
                image = cut_example(page, hit.box)
            name = example_name(sheet.name_in(root), hit.box)
            twin, label, _ = cuts.setdefault(site_of(image), (name, hit.label, image))
            if label != hit.label:
                raise InputError(
                    f"The box {quoted(twin)} is given twice, as {quoted(label)} and as "
                    f"{quoted(hit.label)}. Delete one of the two rows."
                )
            is_tried = hit.label != NEGATIVE and len(cuts) <= _MOST_TRIED
            if is_tried and (trouble := trouble_with(image, page)):
                troubles[trouble].append(name)
    for trouble, own in troubles.items():
        notify(trouble.notice(own))
    names, labels, images = zip(*cuts.values(), strict=True)
    return Pictures(names, labels, images)
