"""Weka's ARFF files, dense and sparse."""

import re
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import read_text
from latticedb.formats.grid import Grid, Record, cell_text
from latticedb.formats.limits import check_table
from latticedb.messages import Notify, quoted

_TYPED = re.compile(
    r"""^[ \t]*@attribute[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]+(?:numeric|real|integer|date)\b.*""",
    re.IGNORECASE | re.MULTILINE,
)


def read_arff(path: Path, notify: Notify) -> Grid:
    import arff

    # Cells stay as they were written. The library would round integers, and knows no dates.
    text = _TYPED.sub(r"@attribute \1 string", read_text(path, notify))
    text = re.sub(r"(?m)^[ \t]*(@\w+)[ \t]+", r"\1 ", text)
    try:
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        header = [cell_text(name) for name, _ in content["attributes"]]
        check_table(text.count("\n") - len(header), len(header))
        rows = [list(map(cell_text, row)) for row in content["data"]]
    except InputError:
        raise
    except (arff.ArffException, ValueError, LookupError) as error:
        raise InputError(f"It is not valid ARFF: {quoted(str(error))}. Save it again.") from error
    lines = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in "%"]
    return Grid(list(map(Record, lines[len(lines) - len(rows) :], rows)), header, ".")
