"""Symbol spotting on one sheet: template matching, one score, and non-maximum suppression.

1. Stored examples become templates (`templates`).
2. Strokes and pixels propose where the templates lie (`template_matching`). No template fits a
   hand-drawn symbol, so on a sketch the pieces of ink between the wires are proposed (`freehand`).
3. Each proposal is measured on the rendered pixels, and gets one score in log odds (`scoring`).
4. The best candidate for each piece of ink is kept (`non_maximum_suppression`), and is a hit.

The package's docstring defines the words that are used here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from latticedb.arrays import Pixels
from latticedb.classify.classifier import Classifier
from latticedb.content import Content
from latticedb.fca.lattice import Lattice
from latticedb.messages import Progress, silent
from latticedb.options import NEGATIVE, Rotation, Size
from latticedb.spotting.boxes import Box, Hit, HitStatus, logistic, overlaps
from latticedb.spotting.examples import origin_of
from latticedb.spotting.findings import Findings
from latticedb.spotting.proposing.freehand import Freehand
from latticedb.spotting.scoring.non_maximum_suppression import non_maximum_suppression
from latticedb.spotting.scoring.score import WEIGHTS, Terms
from latticedb.spotting.scoring.weighing import (
    DOUBTFUL,
    AnyCandidate,
    FreehandCandidate,
    best_first,
    colours_of,
    sure_candidates,
    weigh,
)
from latticedb.spotting.sheets import Page
from latticedb.spotting.tags import with_text
from latticedb.spotting.template_matching import SheetSearch
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.selection import templates_of
from latticedb.symbols.looks import SymbolSet

# No hit is certain, since a look-alike that has no example can never be ruled out.
_MAX_CONFIDENCE = 0.995
# A hit is dropped above this intersection over union with a negative example cut from its sheet.
_NEGATIVE_IOU = 0.55


class Spotter:
    """A classifier of symbols, ready to find them on sheets."""

    def __init__(self, content: Content) -> None:
        self.content = content
        templates = templates_of(content)
        self._classifier = Classifier(content)
        if isinstance(training := self._classifier.training, SymbolSet):
            # The classifier rejects a symbol that has a detail which its class lacks. That check is
            # turned off, since on a sheet a wire or a label would be such a detail.
            self._classifier.training = replace(training, details=False)
        options = self._classifier.recipe.settings.options
        may_turn = options.rotation is not Rotation.UPRIGHT
        may_mirror = may_turn if options.mirror is None else options.mirror
        self.bank = TemplateBank(templates, may_turn, may_mirror)
        self._freehand = Freehand(self._classifier)
        # An example that has a source is an augmented one, and was not cut by the user.
        negatives = (
            one for one in content.examples if one.label == NEGATIVE and one.source is None
        )
        self._negative_origins = [origin for one in negatives if (origin := origin_of(one.raw))]

    @property
    def classes(self) -> list[str]:
        return [label for label in self._classifier.labels if label != NEGATIVE]

    def spot(
        self,
        sheet: Page | Pixels,
        lattice: Lattice | None = None,
        *,
        exclude: Iterable[Sequence[int]] = (),
        size: Size | None = None,
        doubtful: bool = False,
        progress: Progress = silent,
        findings: Findings | None = None,
    ) -> list[Hit]:
        """Find the symbols on a sheet, and list them from top to bottom.

        What the user has ruled out is left out: a hit that is centred in an `exclude` box (x0, y0,
        x1, y1), or lies where a negative example was cut. So are doubtful hits, unless `doubtful`
        is set. `lattice` is the classifier's lattice, which may be a stored one. It is needed only
        to classify the pieces of a sketch.

        `findings` caches work between searches, and must belong to this sheet.
        """
        excluded = [Box.of(box) for box in exclude]
        page = sheet if isinstance(sheet, Page) else Page(sheet)
        bank = self.bank if size is None else self.bank.sought_at(size)
        hits = self.hits(SheetSearch(bank, page, progress, findings), lattice)
        negative_boxes = [
            origin.box for origin in self._negative_origins if origin.sheet == page.digest
        ]
        hits = [
            hit for hit in hits if not (overlaps([hit.box], negative_boxes) > _NEGATIVE_IOU).any()
        ]
        hits = with_text([hit for hit in hits if doubtful or hit.counted], page.phrases)
        # Excluded hits go last, so that their text is not given to their neighbours.
        return [hit for hit in hits if not any(zone.holds_centre(hit.box) for zone in excluded)]

    def hits(
        self, search: SheetSearch, lattice: Lattice | None = None, weights: Terms = WEIGHTS
    ) -> list[Hit]:
        """Score the proposals and suppress the non-maxima. Doubtful hits are included.

        A hit is counted if its log odds are above 0, and is doubtful from `DOUBTFUL` up to 0.
        Benchmarks pass other `weights`, to measure a set that was left out of their fit.
        """
        candidates = self.candidates(search, lattice, weights)
        winners = non_maximum_suppression(
            best_first(one for one in candidates if one.log_odds > DOUBTFUL)
        )
        colours = colours_of(search.rendering, winners)
        hits = (_hit(one, colour, search) for one, colour in zip(winners, colours, strict=True))
        return sorted(hits, key=lambda hit: (hit.y0, hit.x0))

    def candidates(
        self, search: SheetSearch, lattice: Lattice | None = None, weights: Terms = WEIGHTS
    ) -> Sequence[AnyCandidate]:
        """The places of the templates and any freehand pieces, each with its score."""
        matched = weigh(search.rendering, search.comparisons, search.scales, weights)
        if not search.used_pixels:
            return matched
        pieces = self._freehand.pieces(search.pixel_search, len(sure_candidates(matched)), lattice)
        return [*matched, *(FreehandCandidate(piece, weights) for piece in pieces)]


def _hit(winner: AnyCandidate, colour: str, search: SheetSearch) -> Hit:
    box = winner.box.within(search.page.shape)
    confidence = min(round(logistic(winner.log_odds), 3), _MAX_CONFIDENCE)
    status = HitStatus.COUNTED if winner.log_odds > 0 else HitStatus.DOUBTFUL
    return Hit(winner.label, *box, confidence, status, colour=colour)
