"""The API as another program uses it. The command line and Python are its oracles."""

import json
import mimetypes
import os
import re
import shutil
import socket
import subprocess
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import latticedb
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.web.server import listen
from tests.conftest import unavailable
from tests.web.serving import TOKEN, client, copy, serving, sheet_of

MANUAL = Path(__file__).parents[2] / "docs" / "explorer.md"


def files(**contents):
    return [("files", (f"{name}.png", content)) for name, content in contents.items()]


def symbol(label):
    return png_bytes(draw_symbol(label))


def test_every_route_is_described_with_its_types_and_its_token(http):
    document = http.get("/openapi.json").json()
    routes = "lattices classify/rows classify/images spot add/rows add/images query"
    assert list(document["paths"]) == [f"/api/{route}" for route in routes.split()]
    for path in document["paths"].values():
        [operation] = path.values()
        assert operation["security"] == [{"HTTPBearer": []}]
        for response in operation["responses"].values():
            kind = response["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
            assert document["components"]["schemas"][kind]["properties"]
            assert kind != "HTTPValidationError"


@pytest.mark.parametrize("route", ["classify/images", "spot", "add/images"])
@pytest.mark.parametrize("lattice", ["animals", "plants", "absent"])
def test_images_for_another_kind_of_lattice_are_refused_as_described(http, route, lattice):
    asked = {"lattice": lattice, "class_name": "pump"}
    response = http.post(f"/api/{route}", params=asked, files=files(a=symbol("pump")))
    assert (response.is_client_error, [*response.json()]) == (True, ["error"])


def test_a_server_fault_is_reported_in_the_documented_form(http, monkeypatch):
    monkeypatch.setattr(latticedb.Database, "query", None)  # Calling it raises a TypeError.
    response = http.post("/api/query?lattice=animals", json={"query": "RETURN 1"})
    assert (response.status_code, [*response.json()]) == (500, ["error"])


def test_rows_are_answered_in_order_as_python_answers_them(http, db):
    rows = [{"id": "x", "height": 15, "soil": "clay"}, {"id": "y", "height": 149.5}]
    reply = http.post("/api/classify/rows?lattice=plants&explain=1", json={"rows": rows}).json()
    expected = db.classify("plants", pd.DataFrame(rows), explain=True)
    assert reply["answers"] == json.loads(json.dumps([*map(asdict, expected)]))
    assert [(one.input, one.label) for one in expected] == [("x", "daisy"), ("y", "reed")]


def test_a_bad_image_or_sheet_is_named_and_the_rest_are_answered(http):
    sent = files(a=symbol("pump"), b=b"no image", c=symbol("door"))
    answers = http.post("/api/classify/images?lattice=symbols", files=sent).json()["answers"]
    told = [(one["input"], one["label"], bool(one["error"])) for one in answers]
    assert told == [("a.png", "pump", False), ("b.png", None, True), ("c.png", "door", False)]

    sent = files(bad=b"no image", plan=png_bytes(sheet_of("lamp", "pump", "lamp")))
    reply = http.post("/api/spot?lattice=symbols", files=sent).json()
    assert reply["counts"] == {"lamp": 2, "pump": 1}
    assert [sheet["sheet"] for sheet in reply["sheets"]] == ["bad.png", "plan.png"]
    assert reply["sheets"][0]["error"].startswith("bad.png: ")


def test_rows_and_images_are_added_and_queried(db, address, name):
    copy(db, "plants", address, name)
    copy(db, "symbols", address, f"{name}-symbols")
    with latticedb.connect(address) as own, serving(own) as url, client(url) as http:
        rows = [{"id": "new", "height": 900, "soil": "clay", "class": "bamboo"}]
        added = http.post("/api/add/rows", params={"lattice": name}, json={"rows": rows}).json()
        assert added["lattice"] == asdict(own.info(name))
        assert any("bamboo" in notice for notice in added["notices"])
        again = http.post("/api/add/rows", params={"lattice": name}, json={"rows": rows})
        assert (again.status_code, own.info(name).objects) == (409, 31)

        query = "MATCH (o:Object {lattice: $lattice, name: $name}) RETURN o.class AS class"
        question = {"query": query, "parameters": {"name": "new"}}
        result = http.post("/api/query", params={"lattice": name}, json=question).json()
        assert result["rows"] == [{"class": "bamboo"}]

        parameters = {"lattice": f"{name}-symbols", "class_name": "bed"}
        http.post("/api/add/images", params=parameters, files=files(one=symbol("bed")))
        assert own.objects(f"{name}-symbols")[-1].name == "bed/one.png"


@pytest.mark.skipif(os.name == "nt", reason="The example is for a POSIX shell")
def test_the_manuals_curl_example_runs(db, samples, tmp_path):
    if not shutil.which("curl"):
        unavailable("The manual's example needs curl")
    [script] = re.findall(r"```sh\n(api\(\).*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    db.copy("symbols", tmp_path / "own.db", new_name="demo")
    with latticedb.connect(tmp_path / "own.db") as own, serving(own) as url:
        own.train("plants", samples / "plants.csv")
        script = script.replace("http://127.0.0.1:8765/", url)
        variables = {"PATH": os.environ["PATH"], "LATTICEDB_TOKEN": TOKEN}
        printed = subprocess.check_output(["sh", "-ec", script], cwd=samples, env=variables)
    # The script prints its JSON replies with nothing between them.
    *replies, spotted = json.loads(b"[%s]" % printed.replace(b"}{", b"},{"))
    assert spotted["totals"]
    labels = [[answer["label"] for answer in reply["answers"]] for reply in replies]
    assert labels == [["reed"], ["pump", "lamp"]]


def test_scripts_are_served_as_scripts_whatever_the_system_says(db):
    mimetypes.add_type("text/plain", ".js")
    with serving(db) as url, client(url) as http:
        assert http.get("/main.js").headers["Content-Type"].startswith("text/javascript")


def test_a_reply_is_not_held_back_for_an_acknowledgement():
    with (
        listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_summary_is_kept_until_the_examples_change(db, http, name):
    def labels():
        summary = http.get("/page/summary", params={"lattice": name}).json()
        return {rule["label"] for rule in summary["rules"]} | {summary["otherwise"]}

    db.copy("plants", new_name=name)
    assert "reed" in labels()
    db.remove(name, [one.name for one in db.objects(name) if one.label == "reed"])
    assert labels() == {"daisy", "poppy"}
    db.drop(name)


def test_a_model_of_rules_has_no_key_of_traits(http):
    reply = http.get("/page/key", params={"lattice": "plants"})
    assert reply.status_code == 400
    assert "no key of traits" in reply.text
