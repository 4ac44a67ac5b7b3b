"""What the server refuses, asked over plain HTTP."""

import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import latticedb
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.web.app import described
from latticedb.web.guard import MAX_JSON, MAX_UPLOAD
from latticedb.web.server import listen
from tests.web.serving import TOKEN, client, copy, serving

FILE = {"Content-Type": "multipart/form-data; boundary=x"}


def status_of(url, method, path, headers):
    """With the path as it is given, and no body whatever the headers promise."""
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers={"Authorization": f"Bearer {TOKEN}"} | headers)
    with connection.getresponse() as response:
        connection.close()
        return response.status


def test_only_the_pages_own_files_are_served_without_the_token(url):
    routes = [("GET", "/openapi.json")] + [
        (method.upper(), path)
        for path, methods in described()["paths"].items()
        for method in methods
    ]
    for given in (
        "",
        "Bearer",
        "Bearer wrong",
        f"Bearer {TOKEN[:-1]}",
        f"Basic {TOKEN}",
        "Bearer é",
    ):
        for method, path in routes:
            assert status_of(url, method, f"{path}?token=", {"Authorization": given}) == 401
    for path in ("/", "/main.js", f"/api/lattices?token={TOKEN}"):
        assert status_of(url, "GET", path, {"Authorization": ""}) == 200


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/lattices"])
def test_only_loopback_names_are_answered(http, path):
    for host in ("localhost:1", "127.0.0.1"):
        assert http.get(path, headers={"Host": host}).status_code == 200
    for host in ("site.example", "localhost.example", "127.0.0.1.example:80", "a@localhost"):
        assert http.get(path, headers={"Host": host}).status_code == 403


def test_another_page_can_neither_read_nor_add(http, url, db):
    assert http.get("/api/lattices", headers={"Origin": url.rstrip("/")}).status_code == 200
    origins = ("http://site.example", "null", "http://127.0.0.1:1")
    for headers in [*({"Origin": one} for one in origins), {"Sec-Fetch-Site": "cross-site"}]:
        row = {"height": "1", "soil": ""}
        added = http.post("/page/add/row?lattice=plants&class_name=x", json=row, headers=headers)
        assert added.status_code == http.get("/api/lattices", headers=headers).status_code == 403
    assert db.info("plants").revision == 1
    assert http.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_the_page_may_load_nothing_from_elsewhere(http):
    policy = http.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert sources == {"'none'", "'self'", "data:", "'script'"}
    assert {http.get(path).status_code for path in ("/docs", "/redoc")} == {404}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (FILE | {"Content-Length": MAX_UPLOAD + 1}, 413),
        ({"Content-Type": "application/json", "Content-Length": MAX_JSON + 1}, 413),
        (FILE | {"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_a_large_upload_is_refused_before_it_is_sent(url, headers, status):
    assert status_of(url, "POST", "/api/spot?lattice=symbols", headers) == status


def test_no_path_from_the_browser_is_opened(http, url, tmp_path):
    (file := tmp_path / "lamp.png").write_bytes(png_bytes(draw_symbol("lamp")))
    own = {"lattice": "symbols", "class_name": "x"}
    door = png_bytes(draw_symbol("door"))
    for route in ("classify/images", "add/images", "spot"):
        assert http.post(f"/api/{route}", params=own, data={"files": str(file)}).status_code == 422
    sent = {"files": (str(file), door)}
    [answer] = http.post("/api/classify/images", params=own, files=sent).json()["answers"]
    assert (answer["input"], answer["label"]) == ("lamp.png", "door")
    assert http.get("/page/picture", params=own | {"name": str(file)}).status_code == 404
    for name in (str(tmp_path / "new.csv"), f"../../{tmp_path}/new.csv"):
        refused = http.post("/page/columns", files={"files": (name, b"a,b\n1,2\n")})
        assert "no name for a file" in refused.json()["error"]
    assert not (tmp_path / "new.csv").exists()
    for path in ("/../app.py", "/%2e%2e/app.py", f"/{file}"):
        assert status_of(url, "GET", path, {}) == 404


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("count", ["0" * 64], "Drop it again"),
        ("diagram?lattice=animals", {"breadth": 1000}, "breadth"),
        ("classify/row?lattice=animals", {"fur": "1"}, "not a classifier"),
        ("add/row?lattice=animals&class_name=x", {"fur": "1"}, "not a classifier"),
        ("classify/row?lattice=symbols", {"height": "1"}, "trained on images"),
        ("add/row?lattice=plants&class_name=x", {"height": " ", "soil": ""}, "row is empty"),
        ("add/row?lattice=plants&class_name=%20", {"height": "1", "soil": ""}, "class has no name"),
        ("query?lattice=animals", {"query": "RETURN 1", "timeout": 1e6}, "timeout"),
    ],
)
def test_a_bad_request_gets_an_error_that_names_the_cause(http, route, body, cause):
    response = http.post(f"/page/{route}", json=body)
    assert response.is_client_error
    assert cause in response.json()["error"]


def test_a_slow_query_is_stopped(db, address, name):
    copy(db, "billion", address, name)
    endless = {"query": "MATCH (:Object {lattice: $lattice})-[*8]-(n) RETURN count(n.name)"}
    with latticedb.connect(address) as own, serving(own, timeout=0.2) as url, client(url) as http:
        response = http.post("/api/query", params={"lattice": name}, json=endless)
        assert "ran past 0.2 seconds" in response.json()["error"]
        assert http.get("/api/lattices").status_code == 200


@pytest.mark.parametrize("given", ["", "my-own-token"])
def test_serve_listens_on_loopback_with_a_token_until_interrupted(db, monkeypatch, given):
    monkeypatch.setenv("LATTICEDB_TOKEN", given)
    command = [sys.executable, "-m", "latticedb", "serve", "--store", db.address, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            line = process.stdout.readline()
            [url] = [word for word in line.split() if "://" in word]
            assert urlsplit(url).hostname == "127.0.0.1"
            assert "my-own-token" not in line
            url, _, printed = url.partition("?token=")
            assert given or len(printed) >= 32
            with client(url) as http:
                assert http.get("/api/lattices").status_code == 401
                http.headers["Authorization"] = f"Bearer {given or printed}"
                assert "animals" in http.get("/api/lattices").text
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0


def test_a_port_in_use_gives_a_one_line_error():
    with listen(0) as taken:
        port = taken.getsockname()[1]
        command = [sys.executable, "-m", "latticedb", "serve", "--port", str(port)]
        failed = subprocess.run(command, capture_output=True, text=True)
    [line] = failed.stderr.splitlines()
    assert failed.returncode == 1
    assert line.startswith(f"Error: Cannot listen on port {port}: ")
