"""A classifier in brief: the rules of a table, or the key of a legend."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Query

from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.database.models import exported_sql
from latticedb.errors import InputError
from latticedb.explorer.membership import Membership
from latticedb.options import NEGATIVE, SUMMARY_RULES
from latticedb.tables.summary import Summary
from latticedb.web.jobs import collecting_notices
from latticedb.web.parameters import CurrentLattice, Db, Name

# Each content's summaries, by their limit. One may take seconds, and every visit asks for it.
_SUMMARIES = WeakKeyDictionary[Content, dict[int, Summary]]()
router = APIRouter()


@dataclass(frozen=True)
class KeyEntry:
    """A class, and an example of it.

    All its examples have the `traits`, and all are known to lack those in `lacks`. Of any other
    trait nothing is known for sure.
    """

    label: str
    example: str
    traits: list[str]
    lacks: list[str]


@dataclass(frozen=True)
class Measure:
    """Something that is measured on a symbol. Its traits are alternatives."""

    name: str
    traits: list[str]


@dataclass(frozen=True)
class Key:
    """A multi-access identification key: the classes, and the traits that tell them apart."""

    entries: list[KeyEntry]
    measures: list[Measure]


@dataclass(frozen=True)
class ModelSql:
    """`notices` say what the query leaves out."""

    sql: str
    notices: list[str]


@router.get("/summary")
def summary(
    db: Db, name: Name, lattice: CurrentLattice, limit: Annotated[int, Query(ge=1)] = SUMMARY_RULES
) -> Summary:
    known = _SUMMARIES.setdefault(lattice.content, {})
    if limit not in known:
        known[limit] = db.summary(name, limit=limit)
    return known[limit]


@router.get("/summary/sql")
def model_sql(db: Db, name: Name, _: CurrentLattice) -> ModelSql:
    with collecting_notices() as notices:
        return ModelSql(exported_sql(db._client, name).decode(), notices)


@router.get("/key")
def key(lattice: CurrentLattice) -> Key:
    content = lattice.content
    recipe = Recipe.of(content)
    if recipe.settings.plugin.standalone:
        raise InputError("A model of rules has no key of traits. Its summary lists the rules.")
    real = content.without_copies()
    names = content.context.attributes
    # An uncertain measurement is a missing value, which neither has a trait nor lacks it.
    missed = recipe.settings.plugin.conditions(recipe).missed(real.features)
    examples = Membership(content).representatives(lattice.top)
    entries = []
    for code, (label, example) in enumerate(zip(real.classes, examples, strict=True)):
        members = real.codes == code
        traits = [*compress(names, real.incidence[members].all(axis=0))]
        lacks = [*compress(names, missed[members].all(axis=0))]
        if label != NEGATIVE:
            entries.append(KeyEntry(label, example, traits, lacks))
    measures = defaultdict(list)
    for trait in content.attributes:
        measures[trait.feature or trait.name].append(trait.name)
    return Key(entries, [Measure(name, traits) for name, traits in measures.items()])
