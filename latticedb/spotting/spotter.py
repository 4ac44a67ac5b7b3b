"""Spotting: propose regions, let the lattice classifier name each, and settle overlaps."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

from latticedb.arrays import Floats, Grey
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.lattice import Lattice
from latticedb.options import Rotation
from latticedb.progress import Progress, silent
from latticedb.recognition.answer import Answer
from latticedb.recognition.classifier import Classifier
from latticedb.spotting.background import without_text
from latticedb.spotting.boxes import Box, Hit, sides
from latticedb.spotting.doubt import Bar
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.ink import dark_on_light, ink_mask
from latticedb.spotting.legend import legend_of, varied_classes
from latticedb.spotting.naming import AGREED, best_first, crop, name_match, name_piece
from latticedb.spotting.overlaps import apart, is_free, one_per_place, settle
from latticedb.spotting.pieces import find_pieces
from latticedb.spotting.pyramid import levels_of
from latticedb.spotting.search import find_matches
from latticedb.store.content import Content

_BATCH = 500


class Spotter:
    """A classifier of symbols, ready to find them on sheets."""

    def __init__(self, content: Content) -> None:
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

        def wanted(box: Box) -> bool:
            return not any(zone.holds_centre(box) for zone in excluded)

        progress("Finding the ink", 0, None)
        page = dark_on_light(read_image(sheet))
        levels = levels_of(ink_mask(page), partial(without_text, self._legend))
        classify = partial(self._classify, page, lattice=lattice, progress=progress)

        matches = [m for m in find_matches(self._legend, levels, progress) if wanted(m.box)]
        bar = Bar.of(matches)
        matches = one_per_place([match for match in matches if bar.margin(match) > -AGREED])
        answers = classify([(match.hull, (match.pen + match.tolerance) / 2) for match in matches])
        named = best_first(
            [
                name_match(match, bar.margin(match), answer, self._strict)
                for match, answer in zip(matches, answers, strict=True)
            ]
        )
        kept = [named[index] for index in settle([one.match for one in named])]
        hits = [Hit(one.label, *one.match.box, one.confidence) for one in kept]

        if self._varied:
            taken = sides([hit.box for hit in hits])
            pieces = [piece for piece in find_pieces(levels, progress) if wanted(piece.box)]
            pieces = [piece for piece in pieces if is_free(piece.box, taken)]
            answers = classify([(piece.hull, 2) for piece in pieces])
            more = (name_piece(*it, bar, self._varied) for it in zip(pieces, answers, strict=True))
            hits += apart(filter(None, more))

        return [
            Hit(hit.label, *hit.box.within(page.shape), round(hit.confidence, 3))
            for hit in sorted(hits, key=lambda hit: (hit.y0, hit.x0))
            if hit.label != NEGATIVE
        ]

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
