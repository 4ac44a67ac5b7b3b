"""Weka's ARFF, dense or sparse. The format is described in Weka's manual, under "ARFF"."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.limits import check_table
from latticedb.formats.names import clean_text
from latticedb.formats.numbers import has_ambiguous_decimal
from latticedb.formats.table_files.grid import Declared, Record, as_frame, cell_text
from latticedb.messages import Notify, quoted

# As in Weka, both commas and spaces separate tokens. The last alternative matches a stray quote.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = {"numeric", "real", "integer"}
_DATE_FIELDS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "'": ""}


class _Attribute(NamedTuple):
    name: str
    kind: str
    """The type in lower case, or `{` for a nominal attribute."""
    details: dict[str, None]
    """Its categories in order, or its date format."""

    @property
    def sparse_default(self) -> str:
        """The value that this attribute has where a sparse row leaves it out."""
        if self.kind == "{":
            return next(iter(self.details), "")
        return "0" if self.kind in _NUMERIC else ""


def read_arff(text: str, notify: Notify) -> tuple[pd.DataFrame, Declared]:
    """Return the file's text cells, indexed by line, and what its header declares of them."""
    attributes: list[_Attribute] = []
    rows: list[Record] = []
    lines = text.split("\n")
    defaults = None  # It is set at @data, so it also tells whether the header has ended.
    weighted = False
    for number, line in enumerate(lines, 1):
        if not (tokens := [token for token in _TOKEN.findall(line) if token[0] != "%"]):
            continue
        try:
            if defaults is not None:
                if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                    # A row may end in its weight, in braces.
                    tokens = tokens[:-3]
                    weighted = True
                rows.append(Record(number, _row(tokens, attributes, defaults)))
            elif (keyword := tokens[0].lower()) == "@attribute":
                attributes.append(_attribute(tokens))
            elif keyword == "@data":
                check_table(len(lines) - number, len(attributes))
                defaults = [attribute.sparse_default for attribute in attributes]
            elif keyword != "@relation":
                raise ValueError("is no @relation, @attribute or @data")
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"It is not valid ARFF: line {number} {error}. Mend it.") from error
    if weighted:
        notify("Passed over the rows' weights: each row counts once.")
    categories = [one.name for one in attributes if one.kind in {"{", "string"}]
    exact = {
        cell for row in rows for cell in row.cells if "." in cell and has_ambiguous_decimal(cell)
    }
    return as_frame([one.name for one in attributes], rows), Declared(categories, exact)


def _attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 3 or (kind := tokens[2].lower()) not in {*_NUMERIC, "{", "string", "date"}:
        raise ValueError("declares no numeric, nominal, string or date attribute")
    details = [_text(token) for token in tokens[3:] if token != "}"]
    return _Attribute(_text(tokens[1]), kind, dict.fromkeys(details))


def _row(tokens: list[str], attributes: list[_Attribute], defaults: list[str]) -> list[str]:
    """Return the cells of a dense row, or of a sparse one such as `{0 x, 3 y}`."""
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise ValueError(f"has {len(tokens)} values for {len(attributes)} attributes")
        return list(map(_value, tokens, attributes))
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("is no list of indices and values in braces")
    cells = defaults.copy()
    for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not index.isdecimal() or int(index) >= len(cells):
            raise ValueError(f"has the index {quoted(index)}, which no attribute has")
        cells[int(index)] = _value(token, attributes[int(index)])
    return cells


def _value(token: str, attribute: _Attribute) -> str:
    """Return a token as a cell, checking a category and converting a declared date format."""
    text = _text(token)
    if attribute.kind == "{" and text not in attribute.details and token != "?":
        raise ValueError(f"has {quoted(text)}, which {quoted(attribute.name)} does not declare")
    if attribute.kind == "date" and attribute.details:
        java = next(iter(attribute.details))
        form = re.sub("|".join(_DATE_FIELDS), lambda field: _DATE_FIELDS[field[0]], java)
        with suppress(ValueError, re.error):  # it is then read like any other date
            return cell_text(datetime.strptime(text, form))
    return text


def _text(token: str) -> str:
    """Remove a token's quotes and undo its escapes."""
    if token[0] not in "'\"":
        return clean_text(token)
    if len(token) == 1:
        raise ValueError("has a quote that never closes")
    return clean_text(re.sub(r"\\(.)", lambda one: _ESCAPES.get(one[1], one[1]), token[1:-1]))
