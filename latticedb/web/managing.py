"""Looking after a lattice from the page: its name, its classes, its source and its factors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from latticedb.database.differences import Difference
from latticedb.database.handover import LatticeData, work_in
from latticedb.database.sources import Source
from latticedb.options import NEGATIVE, Shape
from latticedb.web.creating import TableKeywords, source_in
from latticedb.web.jobs import Job, run_streaming
from latticedb.web.parameters import CurrentLattice, Db, Name
from latticedb.web.uploads import FolderFiles, on_disk

_MOST_NAMES = 100  # names of one kind; more would be unreadable, and slow to send
_MOST_FACTORS = 500  # the largest; a longer table makes the page slow
router = APIRouter()


@dataclass(frozen=True)
class ClassSize:
    name: str
    examples: int


@dataclass(frozen=True)
class LatticeDetails:
    """What the page that manages a lattice shows.

    `query` is the Cypher query that it was built from, if any. `work` has a phrase for each kind of
    thing that people have added to it.
    """

    classes: list[ClassSize]
    query: str | None
    work: list[str]


@dataclass(frozen=True)
class Done:
    notices: list[str]


@dataclass(frozen=True)
class FirstNames:
    """The `first` of `count` names."""

    count: int
    first: list[str]

    @classmethod
    def of(cls, names: Sequence[str]) -> "FirstNames":
        return cls(len(names), list(names[:_MOST_NAMES]))


@dataclass(frozen=True)
class Synced:
    """How the source differed from the lattice."""

    added: FirstNames
    changed: FirstNames
    removed: FirstNames
    added_attributes: FirstNames
    removed_attributes: FirstNames
    notices: list[str]

    @classmethod
    def of(cls, found: Difference, notices: list[str]) -> "Synced":
        return cls(
            **{kind: FirstNames.of(names) for kind, names in vars(found).items()}, notices=notices
        )


@dataclass(frozen=True)
class ShownFactor:
    """`share` is of all the crosses, covered by this factor and those before it."""

    intent: tuple[str, ...]
    support: int
    gain: int
    share: float


@dataclass(frozen=True)
class Factors:
    """The first `factors` of `count`. `uncovered` counts objects that keep an exception."""

    factors: list[ShownFactor]
    count: int
    coverage: float
    optimal: bool
    lower_bound: int
    uncovered: int


@router.get("/holding")
def holding(db: Db, name: Name, lattice: CurrentLattice) -> LatticeDetails:
    content = lattice.content
    sizes = Counter(one.label for one in content.without_copies().examples)
    names = [] if content.recipe.get("numeric") else content.classes
    notes = db._client.stored_notes(name)
    source = Source.saved_in(notes)
    return LatticeDetails(
        classes=[ClassSize(one, sizes[one]) for one in names if one != NEGATIVE],
        query=source.cypher if source else None,
        work=work_in(LatticeData(content, notes)),
    )


@router.post("/move")
def move(db: Db, name: Name, new_name: Annotated[str, Body(embed=True)]) -> Done:
    db.move(name, new_name)
    return Done([])


@router.post("/drop")
def drop(db: Db, name: Name, discard: bool = False) -> Done:
    db.drop(name, discard=discard)
    return Done([])


@router.post("/class/rename", response_model=Done)
def rename_class(
    db: Db, name: Name, request: Request, class_name: str, new_name: str, discard: bool = False
) -> Response:
    def work(job: Job) -> Done:
        db.rename(name, class_name, new_name, discard=discard)
        return Done(job.notices)

    return run_streaming(request, work)


@router.post("/class/remove", response_model=Done)
def remove_class(
    db: Db, name: Name, request: Request, class_name: str, discard: bool = False
) -> Response:
    def work(job: Job) -> Done:
        db.remove(name, class_name=class_name, discard=discard)
        return Done(job.notices)

    return run_streaming(request, work)


@router.post("/sync/query", response_model=Synced)
def sync_with_query(
    db: Db, name: Name, request: Request, dry_run: bool, force: bool = False, discard: bool = False
) -> Response:
    """Only the saved query: the page cannot name another server."""

    def work(job: Job) -> Synced:
        return Synced.of(db.sync(name, dry_run=dry_run, force=force, discard=discard), job.notices)

    return run_streaming(request, work)


@router.post("/sync/file", response_model=Synced)
def sync_with_file(
    db: Db,
    name: Name,
    files: FolderFiles,
    table: TableKeywords,
    request: Request,
    dry_run: bool,
    shape: Shape | None = None,
    force: bool = False,
    discard: bool = False,
) -> Response:
    def work(job: Job) -> Synced:
        with on_disk(files) as folder:
            source = source_in(folder, files)
            found = db.sync(
                name, source, dry_run=dry_run, force=force, discard=discard, shape=shape, **table
            )
        return Synced.of(found, [*map(folder.hide, job.notices)])

    return run_streaming(request, work)


@router.post("/factors", response_model=Factors)
def factors(db: Db, name: Name, request: Request, coverage: str = "100%") -> Response:
    def work(_: Job) -> Factors:
        found = db.factors(name, coverage=coverage)
        all_gains = sum(factor.gain for factor in found.factors)
        shown = []
        gained = 0
        for factor in found.factors[:_MOST_FACTORS]:
            gained += factor.gain
            share = found.coverage * gained / all_gains
            shown.append(ShownFactor(factor.intent, factor.support, factor.gain, share))
        return Factors(
            factors=shown,
            count=len(found.factors),
            coverage=found.coverage,
            optimal=found.optimal,
            lower_bound=found.lower_bound,
            uncovered=len(found.uncovered),
        )

    return run_streaming(request, work)
