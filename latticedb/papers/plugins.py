"""How the papers' methods plug in, for each kind of input.

Each imports its own reader, so that a table loads no image library and an image no table library.
"""

from latticedb.classify.example_based import ExampleBasedPlugin
from latticedb.options import (
    FrequentImageOptions,
    FrequentRowOptions,
    IterativeOptions,
    NavigalaImageOptions,
    NavigalaRowOptions,
)
from latticedb.papers.frequent import Frequent, bag_distances
from latticedb.papers.iterative import Iterative
from latticedb.papers.navigala import Navigala


def navigala_on_tables() -> ExampleBasedPlugin:
    from latticedb.classify.rows import RowReader

    return ExampleBasedPlugin(Navigala, RowReader, NavigalaRowOptions)


def navigala_on_images() -> ExampleBasedPlugin:
    from latticedb.classify.pictures import SignatureReader

    return ExampleBasedPlugin(Navigala, SignatureReader, NavigalaImageOptions)


def iterative_on_images() -> ExampleBasedPlugin:
    from latticedb.papers.readers import StagedReader

    return ExampleBasedPlugin(Iterative, StagedReader, IterativeOptions)


def frequent_on_tables() -> ExampleBasedPlugin:
    from latticedb.classify.rows import RowReader

    return ExampleBasedPlugin(Frequent, RowReader, FrequentRowOptions)


def frequent_on_images() -> ExampleBasedPlugin:
    from latticedb.papers.readers import BagReader

    return ExampleBasedPlugin(Frequent, BagReader, FrequentImageOptions, distances=bag_distances)
