"""Corrections: the user names the class of one row or image. The latest correction wins.

Two examples that contradict each other would both shape the model, so a correction that was itself
corrected must leave the classifier, and not merely be outvoted.
"""

from dataclasses import dataclass, replace

from latticedb.classify.corrections import CORRECTION
from latticedb.classify.recipe import Recipe
from latticedb.classify.training import Change
from latticedb.content import Content, Example
from latticedb.database.changing import RemovedAndAdded, change_objects
from latticedb.database.client import Client
from latticedb.database.corrections import earlier_corrections
from latticedb.database.examples import ExampleReader, ExampleSource
from latticedb.database.handover import added_examples
from latticedb.errors import NotFoundError
from latticedb.formats.names import unique_names
from latticedb.formats.samples import Rows
from latticedb.messages import quoted


@dataclass(frozen=True)
class Corrected:
    """The example that holds a correction, and the class of the one that it replaced, if any."""

    name: str
    former_label: str | None


def correct(
    client: Client, name: str, query: ExampleSource, label: str, discard: bool
) -> Corrected:
    """Add one row or image under this class, in place of any earlier correction of it."""
    reader = ExampleReader(class_name=label).like(client.content(name))
    samples = reader.read(query, client.notify)
    wanted = CORRECTION if isinstance(samples, Rows) else samples.names[0]
    earlier: list[Example] = []

    def choose(content: Content) -> RemovedAndAdded:
        earlier[:] = (example for example, _ in earlier_corrections(content, samples))
        leaving = tuple(example.name for example in earlier)
        staying = (one for one in content.places if one not in leaving)
        return leaving, unique_names([*staying, wanted], lambda _: None)[-1:]

    _, [own] = change_objects(client, name, choose, Change(samples, client.progress).apply, discard)
    return Corrected(own, earlier[-1].label if earlier else None)


def relabel(client: Client, name: str, example_name: str, label: str, discard: bool) -> Corrected:
    """Give an added example another class."""
    content = client.content(name)
    example = next((one for one in added_examples(content) if one.name == example_name), None)
    missing = NotFoundError(f"{name!r} no longer has the correction {quoted(example_name)}.")
    if example is None:
        raise missing
    samples = replace(Recipe.of(content).reader.restore([example]), labels=(label,))

    def choose(newest: Content) -> RemovedAndAdded:
        if example not in added_examples(newest):
            raise missing
        return samples.names, samples.names

    change_objects(client, name, choose, Change(samples, client.progress).apply, discard)
    return Corrected(example_name, example.label)
