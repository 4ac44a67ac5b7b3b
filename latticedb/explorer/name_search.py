"""Prefix search in the names of a lattice's classes, attributes and objects."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

from latticedb.arrays import Bitsets
from latticedb.content import Content
from latticedb.fca.bitsets import pack
from latticedb.fca.concept import closure, concepts_of

_STROKED_LETTERS = str.maketrans("øłđħı", "oldhi")

Kind = Literal["class", "attribute", "object"]


@dataclass(frozen=True)
class NameMatch:
    """A search result, with the intent of the concept that it leads to.

    An attribute leads to the largest concept that has it. A class or an object leads to the
    smallest concept that contains it.
    """

    kind: Kind
    name: str
    intent: tuple[str, ...]


def search(content: Content, text: str, most: int) -> tuple[list[NameMatch], int]:
    """Classes, attributes and objects that have a word which starts with `text`.

    It returns at most `most` of each kind, and how many there are in all. If nothing matches, the
    text is read as a list of attributes.
    """
    context = content.context

    def shared_by(objects: Bitsets) -> tuple[str, ...]:
        return concepts_of(context, context.intents(objects))[0].intent

    classes = _matching_names(content.classes, text)
    attributes = _matching_names(context.attributes, text)
    objects = _matching_names(compress(context.objects, content.real), text)
    attribute_sets = [[name] for name in attributes]
    if not (classes or attributes or objects):
        attribute_sets = _attribute_sets(context.attributes, text)

    def examples_of(label: str) -> Bitsets:
        is_member = content.codes == content.classes.index(label)
        return pack(is_member[None])

    matches = [NameMatch("class", name, shared_by(examples_of(name))) for name in classes[:most]]
    matches += [
        NameMatch("attribute", " + ".join(one), closure(context, one).intent)
        for one in attribute_sets[:most]
    ]
    matches += [
        NameMatch("object", one, shared_by(context.object_set([one]))) for one in objects[:most]
    ]
    return matches, len(classes) + len(attribute_sets) + len(objects)


def _attribute_sets(attributes: Sequence[str], text: str) -> list[list[str]]:
    """The sets of attributes that a text such as "fur, sw" may mean.

    Each part but the last stands for its best match. The last may be unfinished, so each of its
    matches gives one set.
    """
    parts = re.split(r"[,;&]| \+ | and ", text)
    parts = [part for part in (parts if len(parts) > 1 else text.split()) if part.strip()]
    found = [_matching_names(attributes, part) for part in parts]
    if not found or not all(found):
        return []
    firsts = [names[0] for names in found[:-1]]
    return [[*dict.fromkeys([*firsts, last])] for last in found[-1]]


def _matching_names(names: Iterable[str], text: str) -> list[str]:
    """The names with a word that starts with `text`. Earlier words and shorter names lead."""
    wanted = _folded(text)
    # Most names fail the first test, which is much the quicker.
    holding = (name for name in names if wanted in _folded(name))
    found = [
        (at, len(name), name) for name in holding if (at := _matching_word_start(name, wanted)) >= 0
    ]
    return [name for *_, name in sorted(found, key=lambda one: one[:2])]


def _matching_word_start(name: str, wanted: str) -> int:
    """The index of the first word at which the name continues with `wanted`, or -1."""
    for at, letter in enumerate(name):
        if _starts_word(name[at - 1 : at], letter) and _folded(name[at:]).startswith(wanted):
            return at
    return -1


def _starts_word(before: str, letter: str) -> bool:
    """Whether a word starts at `letter`, which follows `before`.

    Between two letters that have case, one starts only in camelCase. Scripts without case, such as
    Chinese, may have no spaces either, so there every character starts a word.
    """
    if not (before.lower() != before.upper() and letter.lower() != letter.upper()):
        return True
    return before.islower() and letter.isupper()


def _folded(text: str) -> str:
    """The text without case, spaces or accents. Letters such as ø need a table of their own."""
    text = text.casefold().replace(" ", "")
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text).translate(_STROKED_LETTERS)
    return re.sub("[\u0300-\u036f]", "", letters)  # the accents, which NFKD has split off
