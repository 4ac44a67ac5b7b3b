"""The classes of a count: discovering them, and naming, merging or dropping them, with Undo."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from latticedb.classify import training
from latticedb.database.client import Client
from latticedb.database.connection import Database
from latticedb.database.discovering import find_classes
from latticedb.database.reviews import Mark, ReviewChange, Verdict, change_review, read_reviews
from latticedb.errors import InputError, StaleError
from latticedb.explorer import teaching
from latticedb.explorer.captions import keep_caption
from latticedb.explorer.counting import CachedSearch, HeldSheet, search
from latticedb.explorer.serving import version_of, with_callbacks
from latticedb.explorer.teaching import ExampleIdentity, ReplacedExample, TeachingStep
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.samples import Pictures, subset
from latticedb.messages import counted, some
from latticedb.options import NEGATIVE
from latticedb.spotting.boxes import Box
from latticedb.spotting.discovery.naming import match_legend_rows
from latticedb.spotting.discovery.search import OPTIONS
from latticedb.spotting.examples import cut_example
from latticedb.spotting.identity import example_name
from latticedb.spotting.legends import read_legend
from latticedb.spotting.spotter import Spotter

_UNNAMED = re.compile(r"figure \d+[a-z]*( \(\d+\))?")  # as discovery calls its classes


@dataclass
class Reversal:
    """An undo record: what takes back a change to a classifier's examples and to its reviews.

    If the change `made_classifier`, undoing it drops the classifier.
    """

    step: TeachingStep = field(default_factory=lambda: TeachingStep([], []))
    reviews: dict[str, ReviewChange] = field(default_factory=dict)
    made_classifier: bool = False


def discover(
    db: Database, name: str, sheets: Mapping[tuple[Path, int], HeldSheet]
) -> Reversal | None:
    """Make a classifier of what repeats on the sheets, each given by its file and its index.

    None if nothing repeats. The sheets keep their hits, so they need no other search.
    """
    client = db._client
    classes, found = find_classes(client, name, [*dict.fromkeys(path for path, _ in sheets)])
    if not classes:
        return None
    head, content = client.load(name)
    for source, spotted in found.items():
        sheet = sheets[source.path, source.index]
        keep_caption(client, name, sheet.key, sheet.caption())
        sheet.searches[name] = CachedSearch(version_of(head), list(spotted.hits))
    added = [ExampleIdentity.of(example) for example in content.without_copies().examples]
    return Reversal(TeachingStep(added, []), made_classifier=True)


def is_unnamed(label: str) -> bool:
    return _UNNAMED.fullmatch(label) is not None


def change_classes(
    db: Database,
    name: str,
    sheets: Sequence[HeldSheet],
    labels: Sequence[str],
    new_label: str | None,
) -> Reversal:
    """Rename classes, merge them into another or, for None, drop them."""
    new_label = None if new_label is None else clean_text(new_label)
    if new_label is None and set(db._client.content(name).classes) <= {*labels, NEGATIVE}:
        raise InputError("A classifier needs a class. Box another symbol before you drop the last.")
    with _recording_reversal(db._client, name, {*labels, new_label}) as reversal:
        _change_classes(db, name, sheets, labels, new_label)
    return reversal


def name_from_legend(
    db: Database,
    name: str,
    sheets: Sequence[HeldSheet],
    legend_sheet: HeldSheet,
    box: Box,
    first: bool,
) -> Reversal:
    """Name the unnamed classes after the rows of the legend that is in `box` on `legend_sheet`.

    A row that matches no class becomes a new class, and the box is left out of the count. With
    `first`, there is no classifier yet, and one is trained on the rows.
    """
    client = db._client
    row_names, pictures = _legend_examples(legend_sheet, box, client)
    if first:
        db.train(name, pictures)
        examples = client.content(name).without_copies().examples
        return Reversal(
            TeachingStep([*map(ExampleIdentity.of, examples)], []), made_classifier=True
        )

    head, content = client.load(name)
    classes = content.classes
    # Classes are matched with rows by their hits, so those must be the present classifier's.
    for sheet in sheets:
        if sheet.last_search(name).version != version_of(head):
            search(db, name, sheet)
    row_of = _rows_of_classes(client, name, sheets, pictures)
    unnamed = [label for label in row_of if is_unnamed(label)]
    wanted = [*classes, *(row_of[label] for label in unnamed)]
    free_names = unique_names(wanted, lambda _: None)[len(classes) :]
    new_names = dict(zip(unnamed, free_names, strict=True))
    absent = row_names - {*row_of.values(), *classes}
    quiet = with_callbacks(db, client.progress, lambda _: None)
    # The empty label is that of the mark which excludes the legend's box.
    labels: set[str | None] = {"", *new_names, *new_names.values(), *absent}
    with _recording_reversal(client, name, labels) as reversal:
        for label, new_label in new_names.items():
            _change_classes(quiet, name, sheets, [label], new_label)
        if absent:
            is_absent = np.array([label in absent for label in pictures.labels])
            quiet.add(name, subset(pictures, is_absent), replace=True)
        change_review(client, name, legend_sheet.key, ReviewChange([Mark(Verdict.EXCLUDED, box)]))
    keep_caption(client, name, legend_sheet.key, legend_sheet.caption())
    client.notify(f"It named {counted(len(new_names), 'class', 'classes')}.")
    if absent:
        client.notify(f"Added from the legend: {some(sorted(absent))}.")
    return reversal


def _legend_examples(sheet: HeldSheet, box: Box, client: Client) -> tuple[set[str], Pictures]:
    """The names of a legend's rows, and its symbols as examples that have those names as labels."""
    page = sheet.open()
    rows = read_legend(page, box, client.notify)
    symbols = [(row.name, symbol) for row in rows for symbol in row.symbols]
    pictures = Pictures(
        tuple(example_name(sheet.name, symbol) for _, symbol in symbols),
        tuple(label for label, _ in symbols),
        tuple(cut_example(page, symbol, legend=box) for _, symbol in symbols),
    )
    return {row.name for row in rows}, pictures


def reverse(db: Database, name: str, reversal: Reversal) -> None:
    """Take back a change. Marks that someone else has changed since are left, with a notice."""
    if reversal.made_classifier:
        teaching.undo_first(db, name, reversal.step)
        return
    if reversal.step.added or reversal.step.replaced:
        teaching.undo(db, name, reversal.step)
    for key, change in reversal.reviews.items():
        try:
            notice = change_review(db._client, name, key, change).notice
        except StaleError as error:
            notice = str(error)
        if notice:
            db._client.notify(notice)


def _change_classes(
    db: Database,
    name: str,
    sheets: Sequence[HeldSheet],
    labels: Sequence[str],
    new_label: str | None,
) -> None:
    """Change the classes in the store, and relabel the sheets' hits to match.

    After a plain rename the hits are still current. After a merge or a drop they are only
    approximate, so they keep their old version until the next search.
    """
    before, content = db._client.load(name)
    if new_label is None:
        db.remove(name, class_name=labels)
    else:
        for label in labels:
            db.rename(name, label, new_label)
    after = db._client.load(name)[0]
    is_only_renamed = (
        new_label not in (None, *content.classes) and after.revision <= before.revision + 1
    )
    for sheet in (sheet for sheet in sheets if name in sheet.searches):
        was_current = sheet.searches[name].version == version_of(before)
        version = version_of(after) if is_only_renamed and was_current else None
        sheet.relabel(name, dict.fromkeys(labels, new_label), version)


def _rows_of_classes(
    client: Client, name: str, sheets: Sequence[HeldSheet], legend: Pictures
) -> dict[str, str]:
    """For each class that matches a row of the legend, that row's name.

    The legend's symbols are sought on the sheet where the class is most common.
    """
    counted_boxes: dict[str, dict[int, list[Box]]] = {}  # by class, and then by the sheet's index
    for number, sheet in enumerate(sheets):
        hits = sheet.last_search(name).hits
        for hit in sorted(hits, key=lambda hit: -hit.confidence):
            if hit.counted:
                counted_boxes.setdefault(hit.label, {}).setdefault(number, []).append(hit.box)
    by_sheet: dict[int, dict[str, list[Box]]] = {}
    for label, boxes_by_sheet in counted_boxes.items():
        number, boxes = max(boxes_by_sheet.items(), key=lambda item: len(item[1]))
        by_sheet.setdefault(number, {})[label] = boxes
    spotter = Spotter(training.train(legend, OPTIONS, client.progress))
    rows: dict[str, str] = {}
    for done, (number, classes) in enumerate(by_sheet.items()):
        client.progress("Matching the legend", done, len(by_sheet))
        rows |= match_legend_rows(sheets[number].open(), spotter, classes)
    client.progress("Matching the legend", len(by_sheet), len(by_sheet))
    return rows


@contextmanager
def _recording_reversal(client: Client, name: str, labels: set[str | None]) -> Iterator[Reversal]:
    """Yield a `Reversal` that, after the block, takes back the changes made within it.

    Only the examples and marks that have these labels are compared before and after.
    """

    def examples() -> dict[ExampleIdentity, ReplacedExample]:
        return {
            ExampleIdentity.of(example): ReplacedExample(example, position)
            for position, example in enumerate(client.content(name).without_copies().examples)
            if example.label in labels
        }

    old_examples = examples()
    old_reviews = read_reviews(client, name)
    reversal = Reversal()
    yield reversal
    new_examples = examples()
    new_reviews = read_reviews(client, name)
    reversal.step = TeachingStep(
        added=[one for one in new_examples if one not in old_examples],
        replaced=[whole for one, whole in old_examples.items() if one not in new_examples],
    )
    for key in {*old_reviews, *new_reviews}:
        old = set(old_reviews.get(key, ()))
        new = set(new_reviews.get(key, ()))
        removed = [mark for mark in old - new if mark.label in labels]
        added = [mark for mark in new - old if mark.label in labels]
        if removed or added:
            reversal.reviews[key] = ReviewChange(removed, added, [*new], exact=True)
