"""Holding what is stored to what it should be."""

from contextlib import suppress

from latticedb.content import Content
from latticedb.database.client import Client, checked_name, until_current
from latticedb.database.results import Checked, Info
from latticedb.errors import DamagedError, InputError, ReadOnlyError
from latticedb.store.checking import find_faults


def check(client: Client, name: str) -> Checked:
    def work() -> Checked:
        try:
            head, content = client.store.load(checked_name(name))  # never a remembered one
            head, faults = find_faults(client.store, head, content, client.progress)
        except DamagedError as error:
            return Checked(Info.of(client.store.head(name)), (str(error),))
        return Checked(Info.of(head), (*recipe_faults(content), *faults))

    with suppress(ReadOnlyError):
        client.store.sweep()
    return until_current(work)


def recipe_faults(content: Content) -> list[str]:
    """The recipe must give the objects the attributes that they have."""
    if "method" in content.recipe:
        from latticedb.database.learning import agrees_with_recipe
    else:
        from latticedb.database.contexts import agrees_with_recipe
    with suppress(InputError):
        if agrees_with_recipe(content):
            return []
    return ["The recipe does not give the objects the attributes that they have."]
