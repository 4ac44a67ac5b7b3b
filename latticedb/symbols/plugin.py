"""How this package plugs in as the default method for images."""

from latticedb.classify.example_based import ExampleBasedPlugin
from latticedb.classify.frozen import Frozen
from latticedb.classify.pictures import SignatureReader
from latticedb.options import SignatureOptions, SymbolOptions
from latticedb.symbols.key import TraitKey
from latticedb.symbols.looks import SymbolSet, symbol_distances
from latticedb.symbols.reader import AppearanceReader


def likeness() -> ExampleBasedPlugin:
    """The default method for symbols. Classifiers stored by its first version open as `Frozen`."""
    return ExampleBasedPlugin(
        TraitKey,
        AppearanceReader,
        SymbolOptions,
        distances=symbol_distances,
        version=2,
        former=ExampleBasedPlugin(Frozen, SignatureReader, SignatureOptions),
        incremental=True,
        training_set=SymbolSet.of,
    )
