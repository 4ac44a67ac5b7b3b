"""Groups of options that several commands share, each declared once.

A command takes a group by having a parameter of the group's name, such as `table`.
`with_shared_options` shows typer the group's options in its place, and passes the command whatever
the group's function makes of them.
"""

import inspect
from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import Annotated, Any

from typer import Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import FormatOption, Jobs, Scheduler, StoreOption
from latticedb.cli.session import Session
from latticedb.errors import InputError
from latticedb.options import Choice, Criterion, Descriptor, Method, Rotation, TrainOptions

Keywords = dict[str, Any]


def _session(store: StoreOption = None, format: FormatOption = None) -> Session:
    return Session(store, format or Format.TABLE)


def _table(
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that holds the class.")
    ] = None,
    id: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names the rows, or none.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave this column out. Repeatable.")
    ] = None,
) -> Keywords:
    """What a table's columns are for."""
    return _given(locals())


def _notation(
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy|ymd", help="Which part of 03/04/24 comes first.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of a text file, such as windows-1250.")
    ] = None,
) -> Keywords:
    """How a table is written, where the file leaves that in doubt."""
    return _given(locals())


def _graph(
    cypher: Annotated[
        str | None, Option(metavar="QUERY", help="Read this query's rows in place of a file.")
    ] = None,
    from_: Annotated[
        str | None, Option("--from", metavar="URI", help="Its Neo4j. Default: the store.")
    ] = None,
) -> Keywords:
    """A graph as the source."""
    return _given(locals())


def _training(
    method: Annotated[Method, Option(help="How to classify.")] = TrainOptions.method,
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Its numbers are categories, or classes. Repeatable."),
    ] = None,
    criterion: Annotated[Criterion | None, Option(help="Where navigala cuts a feature.")] = None,
    choice: Annotated[
        Choice | None, Option(help="How navigala picks a successor. Default: combined.")
    ] = None,
    signatures: Annotated[
        list[str] | None,
        Option(
            "--signature",
            metavar="NAME",
            help="radon, zernike, fourier-mellin, gradients or structural. Repeatable.",
        ),
    ] = None,
    copies: Annotated[
        int | None, Option(min=0, metavar="N", help="Synthetic copies for each class of symbols.")
    ] = None,
    projection: Annotated[
        bool | None, Option(help="Project signatures before cutting them, as by default.")
    ] = None,
    rotation: Annotated[
        Rotation | None, Option(help="Whether a turned symbol is the same symbol. Default: auto.")
    ] = None,
    mirror: Annotated[
        bool | None, Option(help="Whether a mirrored symbol is the same symbol.")
    ] = None,
    descriptor: Annotated[
        Descriptor | None, Option(help="What `frequent` clusters into words. Default: regions.")
    ] = None,
    words: Annotated[
        int | None, Option(min=1, metavar="N", help="The size of its vocabulary. Default: 500.")
    ] = None,
    word_filter: Annotated[
        bool | None, Option(help="Keep only its frequent words, as by default.")
    ] = None,
    min_support: Annotated[
        int | None, Option(min=0, metavar="N", help="The fewest examples in a concept.")
    ] = None,
    max_rules: Annotated[
        int | None, Option(min=1, metavar="N", help="The most rules in a table's model.")
    ] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Let every class count alike, however rare.")
    ] = False,
    weight: Annotated[
        list[str] | None,
        Option(metavar="CLASS=N", help="Let a miss of this class count N times. Repeatable."),
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds all that is random.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Keywords:
    """The keywords that `Database.train` and `Database.evaluate` share."""
    # The repeatable option --weight is the single keyword `weights` in Python.
    return _given(locals() | {"weight": None, "weights": _weights(weight) if weight else None})


def _weights(pairs: list[str]) -> dict[str, float]:
    try:
        return {label: float(number) for label, number in (one.rsplit("=", 1) for one in pairs)}
    except ValueError as error:
        raise InputError("--weight takes CLASS=N, as in --weight bad=5.") from error


def _given(options: Keywords) -> Keywords:
    """The options that the user gave. `Database` has the defaults of the others."""
    return {key: value for key, value in options.items() if value is not None}


_GROUPS: dict[str, Callable[..., Any]] = {
    "table": _table,
    "notation": _notation,
    "graph": _graph,
    "training": _training,
    "session": _session,
}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer sees it: with each group's options in place of its parameter."""
    own = inspect.signature(command, eval_str=True).parameters
    groups = {
        name: inspect.signature(group).parameters for name, group in _GROUPS.items() if name in own
    }

    @wraps(command)
    def run(**given: Any) -> None:
        for name, options in groups.items():
            given[name] = _GROUPS[name](**{key: given.pop(key) for key in options})
        with closing(given["session"]):
            try:
                command(**given)
            except KeyboardInterrupt:
                message = "Interrupted. What is stored is valid."
                if command.__name__ == "build":
                    message += " `latticedb build NAME` goes on from it."
                given["session"].tell(message)
                raise

    parameters = [one for name, one in own.items() if name not in groups]
    parameters += [one for options in groups.values() for one in options.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
