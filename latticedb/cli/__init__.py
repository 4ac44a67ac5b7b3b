"""The `latticedb` command. Each command calls one method of Database, and prints."""

import gc
import io
import logging
import os
import sys
from threading import Timer
from typing import Annotated

import typer

import latticedb
from latticedb.blas import THREADS_VARIABLE
from latticedb.cli import (
    browsing,
    building,
    classifying,
    cross_tables,
    demo,
    discovering,
    drawing,
    evaluating,
    exploring,
    factoring,
    following,
    groups,
    querying,
    serving,
    spotting,
    summarising,
    training,
    upkeep,
)
from latticedb.cli.output import printable
from latticedb.cli.parameters import FormatOption, StoreOption
from latticedb.errors import LatticeDBError
from latticedb.wording import Audience, read_by

# Imports make many objects and no garbage, so the garbage collector starts only in a long run.
_GC_DELAY_SECONDS = 3.0
_GC_THRESHOLD = 10_000  # new objects between two collections

# In the order in which --help lists them.
_COMMANDS = (
    demo.demo,
    training.train,
    classifying.classify,
    summarising.summary,
    evaluating.evaluate,
    discovering.discover,
    spotting.spot,
    building.build,
    building.add,
    building.remove,
    building.rename,
    cross_tables.context,
    browsing.objects,
    browsing.concepts,
    browsing.implications,
    browsing.closure,
    browsing.rules,
    exploring.explore,
    factoring.factors,
    following.sync,
    following.link,
    drawing.draw,
    querying.query,
    upkeep.list_,
    upkeep.info,
    upkeep.check,
    upkeep.prune,
    upkeep.move,
    upkeep.drop,
    upkeep.export,
    upkeep.import_,
    upkeep.copy,
    serving.serve,
)

# Plain help needs no rich, and a pretty traceback could show a password among the locals.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for function in _COMMANDS:
    app.command(function.__name__.rstrip("_"))(groups.with_shared_options(function))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"latticedb {latticedb.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    context: typer.Context,
    store: StoreOption = None,
    format: FormatOption = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Concept lattices in a graph database, and classifiers that navigate them."""
    given = {key: value for key, value in {"store": store, "format": format}.items() if value}
    context.default_map = {str(context.invoked_subcommand): given}


def main() -> None:
    """The entry point. It tunes settings of the whole process, which a library must not do."""
    os.environ.setdefault(THREADS_VARIABLE, "1")  # so that BLAS does not even start its threads
    gc.set_threshold(0)
    gc_timer = Timer(_GC_DELAY_SECONDS, gc.set_threshold, [_GC_THRESHOLD])
    gc_timer.start()
    try:
        run()
    finally:
        gc_timer.cancel()
        gc.freeze()  # or Python would search every library for cycles as it exits


@read_by(Audience.COMMAND_LINE)
def run() -> None:
    """Run the command in `sys.argv`, and print an expected failure as one line."""
    # Results are UTF-8 whatever the locale. A character that cannot be encoded is escaped.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # it logs what it then raises
    try:
        app(prog_name="latticedb")
    except LatticeDBError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Use less data, --min-support or --on-demand.")


def _fail(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(1)
