"""Several requests in a row, as the explorer's page makes them. Most prepare a timed request."""

import random
from typing import Any

import httpx
import pandas as pd

from latticedb.demo.symbols import SYMBOLS
from scripts.waits.actions import post

CLICKS = 20
COUNT = "MATCH (c:Concept {lattice: $lattice}) RETURN count(c)"
INTENTS = "MATCH (c:Concept {lattice: $lattice}) RETURN c.intent, c.support LIMIT 10000"
Parameters = dict[str, Any]


def clicks(http: httpx.Client, name: str) -> None:
    """Random descents in the explorer."""
    rng = random.Random(0)
    focus = []
    for _ in range(CLICKS):
        post("/page/diagram", body={"focus": focus}).result(http, name)
        concept = post("/page/concept", body={"intent": focus}).result(http, name)
        below = [cover for cover in concept["successors"]["largest"] if cover["support"]]
        focus = concept["intent"] + rng.choice(below)["change"] if below else []


def typed_row(_http: httpx.Client, _name: str) -> Parameters:
    return {"body": pd.read_csv("row.csv", dtype=str).drop(columns="class").iloc[0].to_dict()}


def corrected_row(http: httpx.Client, name: str) -> Parameters:
    added = post("/page/add/row", prepare=typed_row, class_name="north").result(http, name)
    return {"body": {"example": added["name"]}}


def queried(http: httpx.Client, name: str) -> Parameters:
    return {"ticket": post("/page/query", body={"query": INTENTS}).result(http, name)["ticket"]}


def plan(http: httpx.Client, name: str) -> Parameters:
    return _uploaded(http, name, "plan.pdf")


def sheet(http: httpx.Client, name: str) -> Parameters:
    return _uploaded(http, name, "sheet.png")


def _uploaded(http: httpx.Client, name: str, file: str) -> Parameters:
    """Both ways in which routes take a sheet: all the files, and the first page of one."""
    digests = post("/page/sheets", file).result(http, name)
    return {"body": digests, "digest": digests[0], "index": 0}


def searched(http: httpx.Client, name: str) -> Parameters:
    page = sheet(http, name)
    post("/page/search", **page).result(http, name)
    return page


def all_marks(http: httpx.Client, name: str) -> Parameters:
    """A verdict on every symbol of the sheet."""
    return sheet(http, name) | {"body": {"add": _true_marks()}}


def reviewed(http: httpx.Client, name: str) -> Parameters:
    post("/page/review", prepare=all_marks).result(http, name)
    return sheet(http, name)


def one_more_mark(http: httpx.Client, name: str) -> Parameters:
    change = {"add": [_new_mark()], "seen": _true_marks()}
    return reviewed(http, name) | {"body": change}


def disagreed(http: httpx.Client, name: str) -> Parameters:
    """A searched sheet, on which the reviewer has given one symbol a new class."""
    post("/page/review", **sheet(http, name) | {"body": {"add": [_new_mark()]}}).result(http, name)
    return searched(http, name)


def boxed(http: httpx.Client, name: str) -> Parameters:
    return sheet(http, name) | {"body": _new_mark()}


def taught(http: httpx.Client, name: str) -> Parameters:
    return {"body": post("/page/teach/box", prepare=boxed).result(http, name)["undo"]}


def _true_marks() -> list[Parameters]:
    rows = pd.read_csv("boxes.csv").to_numpy().tolist()
    return [{"verdict": "counted", "label": label, "box": box} for _, label, *box in rows]


def _new_mark() -> Parameters:
    return _true_marks()[0] | {"label": f"another {SYMBOLS[0]}"}
