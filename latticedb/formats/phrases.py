"""Text layout analysis: joining letters into words and phrases, in any direction of writing.

Letters that the file writes together form a run. Runs on one baseline form a line. Runs that
follow each other closely on a line form a chain, and each chain becomes a phrase.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

from latticedb.formats.names import clean_text

# All these distances are multiples of the font size.
_OVERPRINT = 0.12  # a letter repeated within this distance is a bold face, or a shadow
_CELL = 0.5  # of the grid in which overprints are sought; at least twice their distance
_SAME_LINE = 0.3  # baselines this close belong to one line
_NARROWEST_SPACE = 0.15  # a narrower gap lies between the letters of one word
_WIDEST_UNWRITTEN_SPACE = 0.45  # a wider gap with no space in the file parts two labels
_WIDEST_SPACE = 1.0  # a wider gap parts two labels in any case
_EVEN_PITCH = 0.15  # how much the steps may differ between letters that were set one by one


class Letter(NamedTuple):
    """A letter, placed in the page's pixels."""

    text: str
    box: tuple[float, float, float, float]
    """Its whole cell (x0, y0, x1, y1), from ascent to descent."""
    x: float
    y: float
    """Where its baseline starts."""
    angle: float
    """The direction of writing, in radians clockwise from rightwards."""
    size: float
    """The font's size."""
    starts_word: bool
    """Whether it is the first of its text object, or follows a space or a hidden letter."""
    follows_space: bool
    """Whether the file itself has a space before it."""
    is_grey: bool


class Phrase(NamedTuple):
    """Words that stand together on a line, and their box (x0, y0, x1, y1) in pixels."""

    text: str
    box: tuple[int, int, int, int]
    angle: int = 0
    """The direction of writing, in degrees clockwise from rightwards."""
    size: float = 0.0
    """The font's size in pixels, or 0 if it is not known."""
    words: tuple["Phrase", ...] = ()
    """Each word by itself, if there are several."""
    is_annotation: bool = False
    """Whether an annotation spells it out. Its box is then loose, and its angle a guess."""
    is_grey: bool = False
    """Whether it is written in grey, as the building behind a plan's devices usually is."""

    @property
    def height(self) -> float:
        """The height of its line, across the direction of writing."""
        x0, y0, x1, y1 = self.box
        return self.size or (y1 - y0 if self.angle % 180 == 0 else x1 - x0)


def along_and_across(x: float, y: float, degrees: float) -> tuple[float, float]:
    """A point as a reader of text at this angle sees it: how far rightwards, and how far down."""
    cosine = math.cos(math.radians(degrees))
    sine = math.sin(math.radians(degrees))
    return x * cosine + y * sine, y * cosine - x * sine


def joined(texts: Iterable[str]) -> str:
    """Texts with spaces between them, except after a hyphen that breaks a word."""
    whole = ""
    for text in texts:
        is_broken = whole.endswith("-") and whole[-2:-1].isalnum()
        whole += text if is_broken or not whole else f" {text}"
    return whole


@dataclass
class _Run:
    """Letters that the file writes together. `start` and `end` are measured along their line."""

    letters: list[Letter]
    angle: int
    start: float
    end: float
    baseline: float

    @property
    def size(self) -> float:
        return self.letters[0].size


def phrases_of(letters: Sequence[Letter]) -> list[Phrase]:
    """The phrases that these letters spell, each once, from top to bottom."""
    by_angle = defaultdict(list)
    for run in _runs(_without_overprints(letters)):
        by_angle[run.angle].append(run)
    lines = (line for runs in by_angle.values() for line in _lines(runs))
    phrases = [_phrase(chain) for line in lines for chain in _chains(line)]
    return sorted(phrases, key=lambda phrase: (phrase.box[1], phrase.box[0]))


def _without_overprints(letters: Sequence[Letter]) -> list[Letter]:
    """Drop each letter that repeats an earlier one in nearly the same place."""
    # Each text has a grid of its own, which suits the largest size in which it is written.
    cell_sizes: dict[str, float] = defaultdict(float)
    for letter in letters:
        cell_sizes[letter.text] = max(cell_sizes[letter.text], _CELL * letter.size)
    earlier: dict[tuple[str, float, float], list[tuple[float, float]]] = defaultdict(list)
    kept = []
    for letter in letters:
        origin = (letter.x, letter.y)
        x, y = origin
        reach = _OVERPRINT * letter.size
        side = cell_sizes[letter.text]
        columns = {(x - reach) // side, (x + reach) // side}
        rows = {(y - reach) // side, (y + reach) // side}
        near = (earlier.get(cell, ()) for cell in product([letter.text], columns, rows))
        if not any(math.dist(origin, other) <= reach for cell in near for other in cell):
            kept.append(letter)
        earlier[letter.text, x // side, y // side].append(origin)
    return kept


def _runs(letters: Sequence[Letter]) -> list[_Run]:
    """Group the letters, in the file's order, into runs. A word's start or a wide gap ends one."""
    runs: list[_Run] = []
    for letter in letters:
        angle = round(math.degrees(letter.angle)) % 360
        start, baseline = along_and_across(letter.x, letter.y, angle)
        x0, y0, x1, y1 = letter.box
        middle, _ = along_and_across((x0 + x1) / 2, (y0 + y1) / 2, angle)
        end = 2 * middle - start  # The letter reaches as far past its middle as it starts before.
        last = runs[-1] if runs and not letter.starts_word else None
        if last and max(start - last.end, last.start - end) <= _WIDEST_SPACE * letter.size:
            last.letters.append(letter)
            last.start = min(last.start, start)
            last.end = max(last.end, end)
        else:
            runs.append(_Run([letter], angle, start, end, baseline))
    return runs


def _lines(runs: Sequence[_Run]) -> list[list[_Run]]:
    """Runs of one direction, grouped by baseline."""
    lines: list[list[_Run]] = []
    for run in sorted(runs, key=lambda run: run.baseline):
        last = lines[-1][-1] if lines else None
        if last and run.baseline - last.baseline <= _SAME_LINE * min(run.size, last.size):
            lines[-1].append(run)
        else:
            lines.append([run])
    return lines


def _chains(line: Sequence[_Run]) -> Iterator[list[_Run]]:
    """The runs of a line, grouped into phrases."""
    growing: list[list[_Run]] = []
    for run in sorted(line, key=lambda run: run.start):
        # A chain that ends too far back for this run is too far back for all later ones.
        finished = [
            chain for chain in growing if run.start - chain[-1].end > _WIDEST_SPACE * chain[-1].size
        ]
        yield from finished
        growing = [chain for chain in growing if not any(chain is one for one in finished)]
        chain = next((chain for chain in growing if _continues(chain[-1], run)), None)
        if chain:
            chain.append(run)
        else:
            growing.append([run])
    yield from growing


def _continues(last: _Run, run: _Run) -> bool:
    """Whether `run` follows `last` closely enough to belong to the same phrase."""
    size = min(last.size, run.size)
    is_spaced = run.letters[0].follows_space or last.letters[0].follows_space
    widest = _WIDEST_SPACE if is_spaced else _WIDEST_UNWRITTEN_SPACE
    is_level = abs(run.baseline - last.baseline) <= _SAME_LINE * size
    return is_level and -_SAME_LINE * size <= run.start - last.end <= widest * size


def _phrase(chain: Sequence[_Run]) -> Phrase:
    """Join a chain of runs into one phrase, with a space at each gap that is wide enough."""
    # Some programs set each letter by itself at a fixed pitch, which leaves gaps by narrow ones.
    steps = [run.start - last.start for last, run in pairwise(chain)]
    is_fixed_pitch = (
        len(steps) > 1
        and all(len(run.letters) == 1 for run in chain)
        and max(steps) - min(steps) < _EVEN_PITCH * chain[0].size
    )
    spelt = [list(chain[0].letters)]
    for last, run in pairwise(chain):
        if is_fixed_pitch or run.start - last.end < _NARROWEST_SPACE * run.size:
            spelt[-1] += run.letters
        else:
            spelt.append(list(run.letters))
    words = [_word(letters, chain[0].angle) for letters in spelt]
    if len(words) == 1:
        return words[0]
    if _is_right_to_left("".join(word.text for word in words)):
        words.reverse()
    whole = _word([letter for letters in spelt for letter in letters], chain[0].angle)
    return whole._replace(text=joined(word.text for word in words), words=tuple(words))


def _is_right_to_left(text: str) -> bool:
    directions = [unicodedata.bidirectional(letter) for letter in text]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def _word(letters: Sequence[Letter], angle: int) -> Phrase:
    """Make one phrase of the letters, with the box that holds them all."""
    x0, y0, x1, y1 = zip(*(letter.box for letter in letters), strict=True)
    box = math.floor(min(x0)), math.floor(min(y0)), math.ceil(max(x1)), math.ceil(max(y1))
    text = clean_text("".join(letter.text for letter in letters))
    size = max(letter.size for letter in letters)
    return Phrase(text, box, angle, size, is_grey=all(letter.is_grey for letter in letters))
