"""Spotting, on one sheet or on files and folders.

Stored examples become templates (`legend_of`). A sheet's ink (`ink`, `pyramid`) is searched for
them (`search`) and cut into loose pieces (`pieces`). The lattice classifier names what is found
(`naming`), and the best claim to each edge wins (`overlaps`).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np
from scipy.spatial.distance import cdist

from latticedb.arrays import Floats, Grey
from latticedb.classify.answer import Answer
from latticedb.classify.classifier import Classifier
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.fca.lattice import Lattice
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.images.cleaning import coverage
from latticedb.messages import Progress, silent
from latticedb.options import Rotation, Size
from latticedb.spotting.boxes import Box, Hit, sides
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.ink import dark_on_light, ink_mask
from latticedb.spotting.naming import AGREED, Threshold, best_first, crop, name_match, name_piece
from latticedb.spotting.overlaps import apart, is_free, one_per_place, settle
from latticedb.spotting.pieces import find_pieces
from latticedb.spotting.pyramid import levels_of
from latticedb.spotting.search import find_matches, without_text
from latticedb.spotting.sheets import Page
from latticedb.spotting.templates import Legend, make_template
from latticedb.spotting.text import with_text

# Which of the stored examples to look for. Each template adds to the time of every search.
_PER_CLASS = 6  # templates of a class
_NEGATIVES = 200  # templates of what is no symbol; more, since each stands for one mistake
_COMPARED = 1000  # newest examples of a class to choose among; the work is quadratic
_INK = 100  # coverage, of 255; under half, so that thin strokes stay whole

_PIECE_MARGIN = 2  # pixels around a piece's hull, for the grey rim of its strokes
_BATCH = 500  # crops in memory at once


class Spotter:
    """A classifier of symbols, ready to find them on sheets."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self._legend = legend_of(content)
        self._varied = varied_classes(content, self._legend)
        self._classifier = Classifier(content)
        options = self._classifier.recipe.settings.options
        self._strict = options.rotation is Rotation.UPRIGHT or options.mirror is False

    @property
    def classes(self) -> list[str]:
        return [label for label in self._classifier.labels if label != NEGATIVE]

    def spot(
        self,
        sheet: Page | Grey,
        lattice: Lattice | None = None,
        *,
        exclude: Iterable[Sequence[int]] = (),
        size: Size | None = None,
        doubtful: bool = False,
        progress: Progress = silent,
    ) -> list[Hit]:
        """The symbols from top to bottom, but for those centred in a box (x0, y0, x1, y1).

        `lattice` is the content's, perhaps a stored one.
        """
        excluded = [Box.of(box) for box in exclude]

        def wanted(box: Box) -> bool:
            return not any(zone.holds_centre(box) for zone in excluded)

        progress("Finding the ink", 0, None)
        sheet = sheet if isinstance(sheet, Page) else Page(sheet)
        page = dark_on_light(sheet.pixels)
        levels = levels_of(ink_mask(page), partial(without_text, self._legend))
        classify = partial(self._classify, page, lattice=lattice, progress=progress)

        matches = [m for m in find_matches(self._legend, levels, progress) if wanted(m.box)]
        threshold = Threshold.of(matches)
        matches = one_per_place([match for match in matches if threshold.margin(match) > -AGREED])
        answers = classify([(match.hull, (match.pen + match.tolerance) / 2) for match in matches])
        candidates = best_first(
            [
                name_match(match, threshold.margin(match), answer, self._strict)
                for match, answer in zip(matches, answers, strict=True)
            ]
        )
        kept = [candidates[index] for index in settle([one.match for one in candidates])]
        hits = [Hit(one.label, *one.match.box, one.confidence) for one in kept]

        if self._varied:
            taken = sides([hit.box for hit in hits])
            pieces = [piece for piece in find_pieces(levels, progress) if wanted(piece.box)]
            pieces = [piece for piece in pieces if is_free(piece.box, taken)]
            answers = classify([(piece.hull, _PIECE_MARGIN) for piece in pieces])
            more = (
                name_piece(*it, threshold, self._varied) for it in zip(pieces, answers, strict=True)
            )
            hits += apart(filter(None, more))

        hits = [
            Hit(hit.label, *hit.box.within(page.shape), round(hit.confidence, 3))
            for hit in sorted(hits, key=lambda hit: (hit.y0, hit.x0))
            if hit.label != NEGATIVE
        ]
        return with_text(hits, sheet.phrases)

    def _classify(
        self,
        page: Grey,
        regions: Sequence[tuple[Floats, float]],
        lattice: Lattice | None,
        progress: Progress,
    ) -> list[Answer]:
        """The answer for each hull, grown by so many pixels."""
        crops = (crop(page, *region) for region in regions)
        answers: list[Answer] = []
        while batch := tuple(islice(crops, _BATCH)):
            progress("Naming symbols", len(answers), len(regions))
            pictures = Pictures(("crop",) * len(batch), (None,) * len(batch), batch)
            answers += self._classifier.classify(pictures, lattice)
        progress("Naming symbols", len(regions), len(regions))
        return answers


def legend_of(content: Content) -> Legend:
    """A few examples of each class, and the newest negative ones."""
    if content.recipe.get("kind") != "symbols":
        raise InputError("Spotting needs a classifier of symbols. Train one on images.")
    rows = defaultdict(list)
    for row in np.flatnonzero(content.real).tolist():
        rows[str(content.examples[row].label)].append(row)
    templates = []
    for label, own in rows.items():
        chosen = own[-_NEGATIVES:] if label == NEGATIVE else _typical(own, content.features[own])
        for row in chosen:
            ink = coverage(read_image(content.examples[row].raw)) > _INK
            templates.append(make_template(label, ink.view(np.uint8)))
    if not any(templates):
        raise InputError("No example has a shape to look for. Train on larger images.")
    return Legend([template for template in templates if template])


def varied_classes(content: Content, legend: Legend) -> dict[str, list[float]]:
    """The templates' diameters, for each class that has more examples than get a template."""
    sizes = Counter(example.label for example in content.examples if example.source is None)
    diameters = defaultdict(list)
    for template in legend.templates:
        if sizes[template.label] > _PER_CLASS and template.label != NEGATIVE:
            diameters[template.label].append(template.diameter)
    return dict(diameters)


def _typical(rows: list[int], features: Floats) -> list[int]:
    """The newest example, which may be a correction, and those that best stand for the rest.

    The choice is greedy k-medoids. Odd examples are left out, since they fit odd things.
    """
    rows, features = rows[-_COMPARED:], features[-_COMPARED:]
    apart, chosen = cdist(features, features), {len(rows) - 1}
    for _ in range(_PER_CLASS - 1):
        nearest = apart[list(chosen)].min(axis=0)
        chosen.add(int(np.minimum(apart, nearest).sum(axis=1).argmin()))
    return [rows[index] for index in sorted(chosen)]
