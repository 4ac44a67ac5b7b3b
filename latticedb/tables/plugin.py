"""The entry by which the registry of methods loads the rule ensemble, the default for tables."""

from latticedb.classify.example_based import ExampleBasedPlugin
from latticedb.classify.frozen import Frozen
from latticedb.classify.rows import RowReader
from latticedb.options import RowOptions, RuleOptions
from latticedb.tables.engine import RulePlugin, RuleReader
from latticedb.tables.model import RuleModel


def rules() -> RulePlugin:
    # `former` runs the recipes that earlier versions of this method stored.
    former = ExampleBasedPlugin(Frozen, RowReader, RowOptions)
    return RulePlugin(RuleModel, RuleReader, RuleOptions, version=3, former=former)
