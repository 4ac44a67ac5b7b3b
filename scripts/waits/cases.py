"""The survey's cases: every command, method and route, and each option with a cost of its own."""

import inspect
import shlex
import subprocess
import sys
from typing import Any

from latticedb import Database, LatticeDBError, cli
from latticedb.demo.plan import LEGEND as PLAN_LEGEND
from latticedb.demo.symbols import SYMBOLS
from latticedb.web.app import described
from scripts.waits import stored, visits
from scripts.waits.actions import Call, Case, Request, get, post
from scripts.waits.costs import ROOT, environment
from scripts.waits.stored import LATTICE, LEGEND, MOVED, NEW, PRICES, TABLE, USER, USERS_QUERY
from scripts.waits.visits import CLICKS, COUNT, INTENTS

_LEGEND_BOX = ",".join(str(round(edge)) for edge in PLAN_LEGEND)
_IMAGE = "drawings/0.png"
_AREA = "west=0,0,800,3000"
# `close` does no work, and `explore` only passes the questions of `exploration` to a function.
_UNTIMED_METHODS = {"close", "explore"}


def plain(
    name: str, lattice: str, *arguments: str, options: dict[str, Any] | None = None, **more: Any
) -> Case:
    """A command whose method takes the same arguments, and its `options` as keywords."""
    words = [name.rstrip("_"), lattice, *arguments, *_flags(options or {})]
    return Case(
        lattice, shlex.join(words), Call(name, lattice, *arguments, **options or {}), **more
    )


def evaluation(source: str, **options: Any) -> Case:
    line = shlex.join(["evaluate", source, *_flags(options)])
    return Case(NEW, line, Call("evaluate", source, **options))


def _flags(options: dict[str, Any]) -> list[str]:
    flags = {f"--{key.replace('_', '-')}": value for key, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def start_server(db: Database) -> None:
    """`serve`, until it prints its address."""
    line = [sys.executable, "-m", "latticedb", "--store", db.address, "serve", "--port", "0"]
    with subprocess.Popen(
        line, env=environment(PYTHONPATH=str(ROOT)), stdout=subprocess.PIPE
    ) as server:
        address = server.stdout.readline()
        server.kill()
    if not address:
        raise LatticeDBError("The server did not start.")


_LATTICES = {
    "build": plain(
        "build", NEW, "context.csv", route=post("/page/create", "context.csv", make="lattice")
    ),
    "build:below": plain(
        "build",
        NEW,
        options={"below": "a1", "depth": 2},
        before=Call("build", NEW, "context.csv", on_demand=True),
    ),
    "add:object": plain(
        "add",
        LATTICE,
        "object.csv",
        route=post("/api/add/rows", rows="object.csv"),
        before=stored.without_extra,
    ),
    "remove": plain("remove", LATTICE, "extra", before=stored.with_extra),
    "sync": plain(
        "sync",
        NEW,
        "changed.csv",
        route=post("/page/sync/file", "changed.csv", dry_run=False),
        before=Call("build", NEW, "context.csv"),
    ),
    "context": plain("context", LATTICE, options={"reduce": True, "arrows": True}),
    "factors": plain("factors", LATTICE, route=post("/page/factors")),
    "objects": plain("objects", LATTICE),
    "concepts": plain("concepts", LATTICE),
    "concepts:stable": plain("concepts", LATTICE, options={"sort": "stability", "limit": 20}),
    "concepts:aoc": plain("concepts", LATTICE, options={"aoc": True}),
    "lattice": Case(
        LATTICE,
        method=Call("lattice", LATTICE),
        route=post("/page/concept", body={"intent": []}),
    ),
    "implications": plain("implications", LATTICE),
    "closure": plain("closure", LATTICE, "a1"),
    "rules": plain("rules", LATTICE, options={"limit": 20}),
    "explore": Case(LATTICE, "explore {}", Call("exploration", LATTICE)),
    "explore:question": Case(LATTICE, method=lambda db: db.exploration(LATTICE).question()),
    "draw": Case(
        LATTICE,
        "draw {} -o out.svg --min-support 5%",
        Call("draw", LATTICE, "out.svg", min_support="5%"),
        post("/page/diagram", body={}),
    ),
    "query:first": Case(LATTICE, f"query {{}} '{COUNT}'", before=stored.no_snapshot),
    "query": plain(
        "query",
        LATTICE,
        COUNT,
        route=post("/api/query", body={"query": COUNT}),
        before=Call("query", LATTICE, COUNT),
    ),
    "query:rows": plain(
        "query", LATTICE, INTENTS, route=post("/page/query", body={"query": INTENTS})
    ),
    "query:download": Case(
        LATTICE, route=get("/page/query/rows", prepare=visits.queried, format="csv")
    ),
    "query:shipped": Case(NEW, route=get("/page/queries")),
    "list": Case(LATTICE, "list", Call("list"), get("/api/lattices")),
    "check": plain("check", LATTICE),
    "prune": plain("prune", NEW, copy_of=LATTICE),
    "move": plain(
        "move", NEW, MOVED, route=post("/page/move", body={"new_name": MOVED}), copy_of=LATTICE
    ),
    "drop": plain("drop", NEW, route=post("/page/drop"), copy_of=LATTICE),
    "export": plain("export", LATTICE, "out.json"),
    "export:graphml": plain("export", LATTICE, "out.graphml"),
    "import": plain("import_", NEW, "out.json", before=stored.exported),
    "copy": Case(LATTICE, f"copy {{}} --as {NEW}", Call("copy", LATTICE, new_name=NEW)),
    "serve:start": Case(NEW, method=start_server),
    f"serve:{CLICKS}-clicks": Case(LATTICE, route=visits.clicks),
}

_GRAPHS = {
    "build:cypher": plain(
        "build", NEW, options={"cypher": USERS_QUERY}, before=stored.with_users, needs_neo4j=True
    ),
    "sync:query": plain(
        "sync",
        NEW,
        route=post("/page/sync/query", dry_run=False),
        before=stored.built_from_users,
        needs_neo4j=True,
    ),
    "link": plain(
        "link",
        NEW,
        options={"to": f"{USER}.name", "type": "WAITS_IN"},
        before=stored.built_from_users,
        needs_neo4j=True,
    ),
}

_TABLES = {
    "train:table": plain(
        "train", NEW, "table.csv", route=post("/page/create", "table.csv", make="classifier")
    ),
    "train:number": plain("train", NEW, "prices.csv", options={"label": "price"}),
    "train:columns": Case(NEW, route=post("/page/columns", "table.csv")),
    "classify:row": plain(
        "classify", TABLE, "row.csv", route=post("/api/classify/rows", rows="row.csv")
    ),
    "classify:rows": plain(
        "classify", TABLE, "queries.csv", route=post("/api/classify/rows", rows="queries.csv")
    ),
    "classify:numbers": plain(
        "classify", PRICES, "queries.csv", route=post("/api/classify/rows", rows="queries.csv")
    ),
    "classify:explain": plain(
        "classify",
        TABLE,
        "row.csv",
        options={"explain": True},
        route=post("/page/classify/row", prepare=visits.typed_row),
    ),
    "classify:file": Case(
        TABLE,
        method=Call("stream", TABLE, "queries.csv"),
        route=post("/page/classify/files", "queries.csv"),
    ),
    "summary": plain("summary", TABLE, route=get("/page/summary")),
    "evaluate": evaluation("table.csv", test="queries.csv"),
    "evaluate:group": evaluation("visits.csv", group="visit"),
    "evaluate:time": evaluation("visits.csv", time="visit"),
    "add:row": plain(
        "add", NEW, "row.csv", route=post("/api/add/rows", rows="row.csv"), copy_of=TABLE
    ),
    "correct:add": Case(
        NEW,
        route=post("/page/add/row", prepare=visits.typed_row, class_name="north"),
        copy_of=TABLE,
    ),
    "correct:relabel": Case(
        NEW,
        route=post("/page/corrections/relabel", prepare=visits.corrected_row, class_name="south"),
        copy_of=TABLE,
    ),
    "correct:remove": Case(
        NEW, route=post("/page/corrections/remove", prepare=visits.corrected_row), copy_of=TABLE
    ),
    "correct:list": Case(TABLE, route=get("/page/corrections", most=50)),
    "rename": plain(
        "rename",
        NEW,
        "north",
        "up",
        route=post("/page/class/rename", class_name="north", new_name="up"),
        copy_of=TABLE,
    ),
    "remove:class": Case(
        NEW,
        "remove {} --class north",
        Call("remove", NEW, class_name="north"),
        post("/page/class/remove", class_name="north"),
        copy_of=TABLE,
    ),
    "objects:table": plain("objects", TABLE),
    "info": plain("info", TABLE, route=get("/page/lattice")),
    "check:table": plain("check", TABLE),
    "export:sql": plain("export", TABLE, "out.sql", route=get("/page/summary/sql")),
    f"serve:{CLICKS}-clicks-table": Case(TABLE, route=visits.clicks),
    "serve:holding": Case(TABLE, route=get("/page/holding")),
    "serve:search": Case(TABLE, route=get("/page/matches", text="1", most=10)),
}

_SYMBOLS = {
    "train:symbols": plain(
        "train", NEW, "legend", route=post("/page/create", "legend/*/*", make="classifier")
    ),
    "classify:images": plain(
        "classify", LEGEND, "drawings", route=post("/api/classify/images", "drawings/*")
    ),
    "classify:image": plain(
        "classify",
        LEGEND,
        _IMAGE,
        options={"explain": True},
        route=post("/page/classify/image", _IMAGE),
    ),
    "add:image": Case(
        NEW,
        f"add {{}} {_IMAGE} --class new",
        Call("add", NEW, _IMAGE, class_name="new"),
        post("/api/add/images", _IMAGE, class_name="new"),
        copy_of=LEGEND,
    ),
    "correct:image": Case(
        NEW, route=post("/page/add/image", _IMAGE, class_name="new"), copy_of=LEGEND
    ),
    "draw:key": Case(
        LEGEND, "draw {} -o out.svg", Call("draw", LEGEND, "out.svg"), get("/page/key")
    ),
    "serve:picture": Case(LEGEND, route=get("/page/picture", name=f"{SYMBOLS[0]}/0.png")),
    "serve:symbol": Case(LEGEND, route=get("/page/symbol", label=SYMBOLS[0])),
    "demo": Case(NEW, "demo --replace", route=post("/page/sample", sample="symbols")),
}


def _on_copy(route: Request) -> Case:
    return Case(NEW, route=route, copy_of=LEGEND)


_SHEETS = {
    "review:all": _on_copy(post("/page/review", prepare=visits.all_marks)),
    "review:one": _on_copy(post("/page/review", prepare=visits.one_more_mark)),
    "review:files": _on_copy(get("/page/reviewed", prepare=visits.reviewed)),
    "review:related": _on_copy(post("/page/related", prepare=visits.reviewed)),
    "teach:box": _on_copy(post("/page/teach/box", prepare=visits.boxed)),
    "teach:class": _on_copy(
        post("/page/teach/class", prepare=visits.reviewed, label=SYMBOLS[0], new="renamed")
    ),
    "teach:undo": _on_copy(post("/page/teach/undo", prepare=visits.taught)),
    "teach:review": _on_copy(post("/page/teach/review", prepare=visits.disagreed)),
    "count:upload": Case(NEW, route=post("/page/sheets", "sheet.png")),
    "count:region": Case(
        NEW, route=get("/page/region", prepare=visits.sheet, box="0,0,500,500", scale=1)
    ),
    "count:search": _on_copy(post("/page/search", prepare=visits.sheet)),
    "count:show": Case(LEGEND, route=post("/page/count", prepare=visits.searched)),
    "count:download": Case(
        LEGEND, route=post("/page/download", prepare=visits.searched, kind="marked.pdf")
    ),
    "spot": plain("spot", LEGEND, "sheet.png", route=post("/api/spot", "sheet.png")),
    "spot:by": plain("spot", LEGEND, "sheet.png", options={"area": _AREA, "by": "area"}),
    "evaluate:spotting": Case(
        NEW,
        "evaluate legend --boxes boxes.csv --test sheet.png",
        Call("evaluate_spotting", "legend", "boxes.csv", "sheet.png"),
    ),
    "train:legend": plain("train", NEW, "plan.pdf", options={"legend": _LEGEND_BOX}),
    "discover": plain(
        "discover", NEW, "plan.pdf", route=post("/page/discover", prepare=visits.plan)
    ),
    "discover:legend": plain(
        "discover",
        NEW,
        "plan.pdf",
        options={"legend": _LEGEND_BOX},
        route=post("/page/teach/legend", prepare=visits.plan, box=_LEGEND_BOX, first=True),
    ),
}

GROUPS = {
    "lattices": _LATTICES,
    "graphs": _GRAPHS,
    "tables": _TABLES,
    "symbols": _SYMBOLS,
    "sheets": _SHEETS,
}
CASES = {name: case for group in GROUPS.values() for name, case in group.items()}


def without_a_case() -> list[str]:
    """The commands, methods of `Database` and routes that the survey does not time."""
    commands = {command.name for command in cli.app.registered_commands}
    commands -= {name.partition(":")[0] for name in CASES}
    methods = {name for name, _ in inspect.getmembers(Database, callable) if name[0] != "_"}
    methods -= {case.method.method for case in CASES.values() if isinstance(case.method, Call)}
    routes = set(described()["paths"])
    routes -= {case.route.path for case in CASES.values() if isinstance(case.route, Request)}
    return [
        *(f"latticedb {name}" for name in sorted(commands)),
        *(f"Database.{name}" for name in sorted(methods - _UNTIMED_METHODS)),
        *sorted(routes),
    ]
