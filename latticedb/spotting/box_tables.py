"""Tables of boxes that a user gives: of examples to cut, or of the truth to evaluate against."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from latticedb.errors import InputError
from latticedb.formats.disk import naming
from latticedb.messages import Notify, quoted, some, to_stderr
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.sheets import Sheet


def read_boxes(
    path: Path | str, class_name: str | None = None, notify: Notify = to_stderr
) -> dict[str, list[Hit]]:
    """Each sheet's boxes, from the columns sheet, class (or label), x0, y0, x1 and y1.

    `class_name` takes the place of the class column. Without a sheet column, the name is empty.
    """
    # These load pandas, which spotting itself does not need.
    from latticedb.formats.columns import find_column, named_label, require_column
    from latticedb.formats.spreadsheet import plain_cell
    from latticedb.formats.tables import read_table
    from latticedb.scaling.columns import parse_numbers

    table = read_table(path, notify)

    def texts(column: str | None) -> list[str]:
        return [*map(plain_cell, table[column].fillna(""))] if column else [""] * len(table)

    with naming(path):
        numbers = [
            parse_numbers(table[require_column(table.columns, side)]) for side in Box._fields
        ]
        sheets = texts(find_column(table.columns, "sheet"))
        column = named_label(table.columns) or require_column(
            ["class"] if class_name else table.columns, "class"
        )
        labels = [class_name] * len(table) if class_name else texts(column)
        boxes: dict[str, list[Hit]] = {}
        for row, (sheet, label, *box) in enumerate(zip(sheets, labels, *numbers, strict=True), 1):
            if not (sheet or np.isfinite(box).any()) and (class_name or not label):
                continue  # a spacer
            if not label:
                raise InputError(f"Box {row} has no class. Fill it in, or delete the row.")
            if not (np.isfinite(box).all() and box[0] + 1 <= box[2] and box[1] + 1 <= box[3]):
                raise InputError(
                    f"Box {row} is no rectangle. Give pixels with x0 < x1 and y0 < y1."
                )
            boxes.setdefault(sheet, []).append(Hit(label, *(round(side) for side in box)))
    return boxes


def boxes_by_sheet(
    boxes: Mapping[str, Sequence[Hit]], sheets: Sequence[Sheet]
) -> dict[Sheet, list[Hit]]:
    """The boxes of each sheet that has some. A table may name a sheet by the end of its path."""
    paired: dict[Sheet, list[Hit]] = {}
    for name, hits in boxes.items():
        named = [sheet for sheet in sheets if sheet.answers_to(name)]
        if len(named) > 1:
            raise InputError(
                f"The boxes on {quoted(name) if name else 'no named sheet'} could be on "
                f"{some([sheet.name_in(sheet.path.parent.parent) for sheet in named])}. "
                "Name one in the column `sheet`."
            )
        if named:
            paired.setdefault(named[0], []).extend(hits)
    if not paired:
        raise InputError(
            f"The boxes are on {some([*boxes])}, and the sheets are "
            f"{some([sheet.short_name for sheet in sheets])}. Give the sheets that the table names."
        )
    return paired
