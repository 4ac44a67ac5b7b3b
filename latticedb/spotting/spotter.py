"""Spotting: match the examples to the sheet, let the lattice name each match, settle overlaps."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from latticedb.arrays import Grey
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.lattice import Lattice
from latticedb.options import Rotation
from latticedb.progress import Progress, silent
from latticedb.recognition.answer import Answer
from latticedb.recognition.classifier import Classifier
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.doubt import Bar
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.ink import dark_on_light, ink_mask
from latticedb.spotting.legend import legend_of
from latticedb.spotting.naming import BENEFIT, best_first, crop, name
from latticedb.spotting.overlaps import one_per_place, settle
from latticedb.spotting.pyramid import levels_of
from latticedb.spotting.search import find_matches
from latticedb.store.content import Content

_BATCH = 500


class Spotter:
    """A classifier of symbols, ready to find them on sheets."""

    def __init__(self, content: Content) -> None:
        self._legend = legend_of(content)
        self._classifier = Classifier(content)
        options = self._classifier.recipe.settings.options
        self._strict = options.rotation is Rotation.UPRIGHT or options.mirror is False

    @property
    def classes(self) -> list[str]:
        return [label for label in self._classifier.labels if label != NEGATIVE]

    def spot(
        self,
        sheet: Grey,
        lattice: Lattice | None = None,
        *,
        exclude: Iterable[Sequence[int]] = (),
        progress: Progress = silent,
    ) -> list[Hit]:
        """The symbols from top to bottom, but for those centred in a box (x0, y0, x1, y1).

        `lattice` is the content's, perhaps a stored one.
        """
        excluded = [Box.of(box) for box in exclude]
        page = dark_on_light(read_image(sheet))
        matches = find_matches(self._legend, levels_of(ink_mask(page)), progress=progress)
        matches = [m for m in matches if not any(box.holds_centre(m.box) for box in excluded)]
        bar = Bar.of(matches)
        matches = one_per_place([match for match in matches if bar.margin(match) > -BENEFIT])
        answers = self._classify((crop(page, m) for m in matches), len(matches), lattice, progress)
        named = best_first(
            [name(m, bar.margin(m), a, self._strict) for m, a in zip(matches, answers, strict=True)]
        )
        kept = [named[index] for index in settle([one.match for one in named])]
        hits = [
            Hit(label, *match.box.within(page.shape), round(confidence, 3))
            for match, label, _, confidence in kept
            if label != NEGATIVE
        ]
        return sorted(hits, key=lambda hit: (hit.y0, hit.x0))

    def _classify(
        self, crops: Iterator[Grey], count: int, lattice: Lattice | None, progress: Progress
    ) -> list[Answer]:
        answers: list[Answer] = []
        while batch := tuple(islice(crops, _BATCH)):
            progress("Naming symbols", len(answers), count)
            pictures = Pictures(("crop",) * len(batch), (None,) * len(batch), batch)
            answers += self._classifier.classify(pictures, lattice)
        progress("Naming symbols", count, count)
        return answers
