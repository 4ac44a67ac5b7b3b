"""The Python interface: one method for each command. Heavy floors load when first needed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from latticedb.database import building, changing, checking
from latticedb.database.browsing import list_concepts, list_objects
from latticedb.database.building import Builder, least_support
from latticedb.database.client import Client, checked_name, until_current
from latticedb.database.results import Checked, ConceptInfo, Info, ObjectInfo
from latticedb.database.workers import Workers
from latticedb.errors import InputError
from latticedb.fca.diagram import build_diagram
from latticedb.fca.implications import canonical_basis
from latticedb.fca.rules import Rule, luxenburger_basis
from latticedb.messages import Notify, Progress, silent, to_stderr
from latticedb.options import KEEP, MAX_CONCEPTS, QUERY_SECONDS, Ranking
from latticedb.store.lattice import StoredLattice
from latticedb.store.location import Location, Login

if TYPE_CHECKING:
    from latticedb.classify.answer import Answer
    from latticedb.classify.evaluation import Report
    from latticedb.database.classifying import Query
    from latticedb.database.contexts import ContextSource
    from latticedb.database.learning import ExampleSource
    from latticedb.formats.outputs import Outputs
    from latticedb.query.running import QueryResult
    from latticedb.spotting.reports import Spotted
    from latticedb.spotting.scoring import SpottingReport

Names = str | Sequence[str]
File = Path | str


def connect(
    store: str | os.PathLike[str] | None = None,
    *,
    login: Login | None = None,
    progress: Progress = silent,
    notify: Notify = to_stderr,
) -> Database:
    """Open a file or a Neo4j URI: by default LATTICEDB_STORE, else a file in the data folder.

    `login` defaults to the NEO4J_* variables. `notify` is told what was assumed or passed over.
    """
    return Database(Client(Location.of(store, login), progress, notify))


class Database:
    """The lattices in one store. Threads may share it, and so may any number of clients."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __repr__(self) -> str:
        return f"<Database: {self.address}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.store.close()

    @property
    def address(self) -> str:
        return self._client.location.address

    def info(self, name: str) -> Info:
        return Info.of(self._client.store.head(checked_name(name)))

    def lattice(self, name: str, *, keep: int = KEEP) -> StoredLattice:
        """The present revision. It reads successors from the store, and writes the missing ones."""
        return self._client.lattice(name, keep)

    def drop(self, name: str) -> None:
        self._client.store.sweep()
        self._client.store.drop(checked_name(name))

    def prune(self, name: str) -> Info:
        """Forget the computed concepts."""
        return Info.of(building.prune(self._client, name))

    def check(self, name: str) -> Checked:
        """Recompute all that is stored, and list the differences."""
        return checking.check(self._client, name)

    def train(
        self,
        name: str,
        source: ExampleSource,
        *,
        label: str | None = None,
        id: str | None = None,
        ignore: Names = (),
        boxes: File | None = None,
        scales_from: str | None = None,
        replace: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> Info:
        """Learn from a table or a folder of images. `options` are the fields of TrainOptions."""
        from latticedb.database import learning

        reading = learning.Reading(label, id, _each(ignore), boxes=boxes)
        chosen = learning.train_options(options)
        with Workers(jobs, scheduler).running():
            return Info.of(
                learning.train(self._client, name, source, reading, chosen, scales_from, replace)
            )

    def classify(self, name: str, inputs: Query | Sequence[Query], **options: Any) -> list[Answer]:
        """An answer for each row or image. It takes the options of `stream`."""
        return [*self.stream(name, inputs, **options)]

    def stream(
        self,
        name: str,
        inputs: Query | Sequence[Query],
        *,
        explain: bool = False,
        pictures: File | None = None,
        replace: bool = False,
        top: int = 0,
        keep: int = KEEP,
        save: bool = True,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Answer]:
        """The answers as they come, so that any number of images fits in memory."""
        from latticedb.database import classifying

        request = classifying.Request(keep if save else 0, explain or pictures is not None, top)
        lattice, workers = self.lattice(name, keep=request.keep), Workers(jobs, scheduler)
        queries, folder = _each(inputs), None
        if pictures is not None:
            from latticedb.database.classifying import PictureFolder

            folder = PictureFolder(Path(pictures), queries, self._outputs(replace, queries))
        for batch, answers in classifying.classify(
            self._client, lattice, queries, request, workers
        ):
            if folder is not None:
                folder.write(lattice.content, batch, answers)
            yield from answers

    def evaluate(
        self,
        source: ExampleSource,
        *,
        test: ExampleSource | None = None,
        folds: int | None = None,
        repeats: int | None = None,
        baselines: bool = False,
        plot: File | None = None,
        replace: bool = False,
        label: str | None = None,
        id: str | None = None,
        ignore: Names = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> Report:
        """Train and test in memory, on `test` or by cross-validation. The store is not used."""
        from latticedb.database import learning

        reading = learning.Reading(label, id, _each(ignore))
        trial = learning.Trial(learning.train_options(options), test, folds, repeats, baselines)
        outputs = self._outputs(replace, [source, test])
        with Workers(jobs, scheduler).running():
            return learning.evaluate(self._client, source, reading, trial, plot, outputs)

    def evaluate_spotting(
        self,
        source: ExampleSource,
        boxes: File,
        sheets: File | Sequence[File] | None = None,
        **options: Any,
    ) -> SpottingReport:
        """Score against true boxes. `source` is symbols to learn from, or a stored classifier.

        The sheets are by default those in the folder of `boxes`.
        """
        from latticedb.database import learning

        chosen, where = learning.train_options(options), _each(sheets or Path(boxes).parent)
        return learning.evaluate_sheets(self._client, source, chosen, where, boxes)

    def spot(
        self,
        name: str,
        sheets: File | Sequence[File],
        *,
        exclude: Sequence[Sequence[int] | str] = (),
        marked: File | None = None,
        coco: File | None = None,
        replace: bool = False,
        keep: int = KEEP,
        save: bool = True,
    ) -> list[Spotted]:
        """Find the symbols on each sheet. `marked` is a folder for marked-up copies."""
        from latticedb.spotting.spotter import Spotter, spot_files

        lattice, sources = self.lattice(name, keep=keep if save else 0), _each(sheets)
        return spot_files(
            Spotter(lattice.content),
            sources,
            lattice,
            exclude=exclude,
            marked=marked,
            coco_file=coco,
            outputs=self._outputs(replace, sources),
            progress=self._client.progress,
        )

    def build(
        self,
        name: str,
        source: ContextSource | None = None,
        *,
        min_support: int | str | None = None,
        on_demand: bool = False,
        max_concepts: int = MAX_CONCEPTS,
        scale: Names = (),
        id: str | None = None,
        label: str | None = None,
        replace: bool = False,
        jobs: int | None = None,
    ) -> Info:
        """The lattice of a context or a table. With no `source`, complete the stored one."""
        builder = Builder(self._client, on_demand, max_concepts, Workers(jobs).jobs)
        if source is None:
            if scale or id or label or replace:
                raise InputError("--scale, --id, --label and --replace need a SOURCE to read.")
            return Info.of(builder.complete(name, min_support))
        from latticedb.database.contexts import first_content

        revision = self._client.first_revision(name, replace)
        content = first_content(source, id, label, _each(scale), self._client.notify)
        content = changed(content, min_support=least_support(min_support, content))
        return Info.of(builder.create(name, content, revision, replace))

    def add(
        self,
        name: str,
        source: ExampleSource | ContextSource,
        *,
        class_name: str | None = None,
        label: str | None = None,
        id: str | None = None,
        boxes: File | None = None,
        negative: bool = False,
        replace: bool = False,
    ) -> Info:
        """More objects. `negative` images are false hits: their like is not spotted again."""
        class_name = None if class_name is None else str(class_name)
        if self.info(name).method is None:
            from latticedb.database import contexts

            if boxes or negative:
                raise InputError("--boxes and --negative are for a classifier of symbols.")
            return Info.of(contexts.add(self._client, name, source, id, label, class_name, replace))
        from latticedb.database import learning

        reading = learning.Reading(label, id, class_name=class_name, boxes=boxes)
        return Info.of(learning.add(self._client, name, source, reading, negative, replace))

    def remove(self, name: str, objects: Names) -> Info:
        """Take these objects out, and their synthetic copies with them."""
        return Info.of(changing.remove(self._client, name, _each(objects)))

    def objects(self, name: str, *, having: Names = ()) -> list[ObjectInfo]:
        return list_objects(self._client.load(name)[1], _each(having))

    def concepts(
        self,
        name: str,
        *,
        having: Names = (),
        sort: Ranking | str = Ranking.SUPPORT,
        limit: int | None = None,
        extents: bool = False,
    ) -> list[ConceptInfo]:
        """The stored concepts whose intents have these attributes, the largest first."""

        def work(lattice: StoredLattice) -> list[ConceptInfo]:
            found = list_concepts(lattice, _each(having), sort, _count(limit), extents)
            if not lattice.head.complete:
                self._client.notify(f"{name!r} is partly built: `latticedb build` completes it.")
            return found

        return self._client.on_newest(name, work)

    def implications(
        self, name: str, *, min_support: int | str | None = None, max_concepts: int = MAX_CONCEPTS
    ) -> list[Rule]:
        """The Duquenne-Guigues basis. An iceberg's own support is the default."""
        real = self._client.load(name)[1].without_copies()
        least = least_support(min_support, real)
        return canonical_basis(real.context, least, max_concepts, progress=self._client.progress)

    def rules(
        self,
        name: str,
        *,
        min_confidence: float = 0.0,
        min_support: int | str | None = None,
        limit: int | None = None,
        max_concepts: int = MAX_CONCEPTS,
    ) -> list[Rule]:
        """The Luxenburger basis, the most confident rules first."""
        real = self._client.load(name)[1].without_copies()
        least = least_support(min_support, real)
        diagram = build_diagram(real.context, least, max_concepts, progress=self._client.progress)
        return luxenburger_basis(real.context, diagram, min_confidence, least, _count(limit))

    def draw(
        self,
        name: str,
        output: File,
        *,
        min_support: int | str | None = None,
        around: Names = (),
        path: Query | None = None,
        replace: bool = False,
    ) -> None:
        """Write an SVG or PNG: the lattice, one concept's neighbours, or the first query's path."""
        from latticedb.database.drawing import draw

        outputs = self._outputs(replace, [path])
        draw(self._client, name, Path(output), min_support, _each(around), path, outputs)

    def query(
        self,
        name: str,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float = QUERY_SECONDS,
    ) -> QueryResult:
        """Read-only Cypher, or a shipped query by name. `$lattice` is the lattice's key."""
        from latticedb.query.running import run_query

        store, name = self._client.store, checked_name(name)
        result = until_current(lambda: run_query(store, name, query, parameters, timeout))
        for note in result.notes:
            self._client.notify(note)
        return result

    def export(self, name: str, file: File, *, replace: bool = False) -> None:
        """The extension names the format. Only .json keeps everything."""
        from latticedb.database import exchange

        outputs = self._outputs(replace, lattice=checked_name(name))
        exchange.export(self._client, name, Path(file), outputs)

    def import_(self, name: str, file: File, *, replace: bool = False) -> Info:
        from latticedb.database import exchange

        return Info.of(exchange.import_(self._client, name, Path(file), replace))

    def copy(
        self,
        name: str,
        to: str | os.PathLike[str] | None = None,
        *,
        new_name: str | None = None,
        login: Login | None = None,
        replace: bool = False,
    ) -> Info:
        """Into the store `to`, or under a `new_name` into this one."""
        from latticedb.database import exchange

        own = self._client
        location = Location.of(to or self.address, login or own.location.login)
        target = Client(location, own.progress, own.notify)
        with closing(target.store):
            return Info.of(exchange.copy(own, name, target, new_name or name, replace))

    def _outputs(self, replace: bool, inputs: Sequence[object] = (), lattice: str = "") -> Outputs:
        from latticedb.formats.outputs import Outputs

        return Outputs(replace, self.address, inputs, lattice)

    # Last, since from here on its name hides the built-in type.
    def list(self) -> list[Info]:
        return [Info.of(head) for head in self._client.store.heads()]


def _each(given: object) -> Sequence[Any]:
    """One item stands for a list of one. Text, an image and a table are each one item."""
    several = isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1
    return [*given] if several and not isinstance(given, str | bytes | Mapping) else [given]  # type: ignore[misc]


def _count(limit: int | None) -> int | None:
    if limit is not None and limit < 0:
        raise InputError("`limit` is a count: 0 or more.")
    return limit
