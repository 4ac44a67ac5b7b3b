"""Using a stored rule model without loading its examples, which may be very many.

The model is in the classifier's recipe, and needs no lattice to give its answers. Only paths and
nearest examples do.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from latticedb.classify.answer import Answer
from latticedb.classify.classifier import Classifier
from latticedb.classify.recipe import Recipe
from latticedb.database.batches import BATCH_SIZE, ClassifyOptions, Query, read_inputs
from latticedb.database.client import Client, checked_name
from latticedb.database.examples import ExampleReader
from latticedb.errors import InputError
from latticedb.formats.samples import Samples, batches
from latticedb.messages import counted

# Up to so many examples are loaded, so that rows can descend the stored lattice. Loading 10,000
# takes about a tenth of a second. An explanation shows the path, and is worth a longer wait.
_MOST_EXAMPLES_READ = 10_000
_MOST_EXAMPLES_EXPLAINED = 100_000
# Rules × classes. SQL engines take about a millisecond to plan each such term.
_MANY_SQL_TERMS = 10_000


def recipe_alone(client: Client, name: str, options: ClassifyOptions) -> Recipe | None:
    """The classifier's recipe, if its examples are too many to load and are not needed."""
    most = _MOST_EXAMPLES_EXPLAINED if options.explain else _MOST_EXAMPLES_READ
    if options.top or client.store.head(checked_name(name)).objects <= most:
        return None
    recipe = _current_recipe(client, name)
    if recipe and options.explain:
        client.notify(
            f"Paths and examples are left out, since {name!r} has over {most:,} examples to read. "
            "--top 1 brings them."
        )
    return recipe


def classify(
    client: Client, recipe: Recipe, inputs: Sequence[Query], options: ClassifyOptions
) -> Iterator[tuple[Samples, list[Answer]]]:
    """As `batches.classify`, with the same answers. No row descends, so no concept is stored."""
    from latticedb.tables.classifier import rule_model

    model = rule_model(recipe)
    assert model is not None
    # The reader needs each column's range and median, so these three rows stand for the examples.
    values = np.vstack([model.ranges.lows, model.ranges.typical, model.ranges.highs])
    reader = ExampleReader(options.table).like_recipe(recipe, model.classes, values)
    classifier = Classifier(recipe)
    sources = read_inputs(client, inputs, reader)
    total = sum(len(samples.names) for samples in sources)
    done = 0
    for samples in sources:
        for batch in batches(samples, BATCH_SIZE):
            answers = classifier.classify(
                batch, explain=options.explain, probabilities=options.probabilities
            )
            done += len(answers)
            client.progress("Classifying", done, total)
            yield batch, answers


def exported_sql(client: Client, name: str) -> bytes:
    """A table's model of rules as a SQL query, in UTF-8."""
    from latticedb.tables.classifier import rule_model
    from latticedb.tables.sql import model_sql

    recipe = _current_recipe(client, name) or Recipe.of(client.classifier(name, 0).content)
    if (model := rule_model(recipe)) is None:
        raise InputError(
            "Only a table's classifier of the default method is a model of rules, as SQL needs."
        )
    if model.corrections:
        client.notify(
            f"The query has the rules alone. It leaves out "
            f"{counted(len(model.corrections), 'correction')}, where `classify` overrules them."
        )
    if np.count_nonzero(model.points) > _MANY_SQL_TERMS:
        client.notify(
            f"With {len(model.rules):,} rules the query is long, and may take minutes to plan. "
            "For a shorter one, train with --max-rules."
        )
    return model_sql(name, model, recipe.reader.columns, recipe.notation).encode()


def _current_recipe(client: Client, name: str) -> Recipe | None:
    """The recipe, read without the examples. None if it is outdated or cannot be read alone."""
    if (stored := client.store.recipe(name)) is None:
        return None
    recipe = Recipe.decoded(stored)
    return None if recipe.settings.outdated else recipe
