import os
import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import latticedb
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.samples import Pictures
from tests.conftest import unavailable
from tests.web.serving import MARKUP, ODD_NAME, SYMBOLS, TOKEN, client, serving

_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_TIMEOUT_MS = 120_000  # milliseconds: a first request may compile kernels

_ANIMALS = {
    "bat": "flies fur",
    "duck": "flies swims eggs",
    "otter": "swims fur",
    "owl": "flies eggs",
    "trout": "swims eggs",
}


def _plants():
    rng = np.random.default_rng(0)
    heights = {"daisy": 15, "poppy": 50, "reed": 150}
    rows = [
        (f"{label}-{number}", round(height * rng.uniform(0.8, 1.2), 1), soil, label)
        for label, height in heights.items()
        for number, soil in enumerate(["clay", "sand"] * 5)
    ]
    return pd.DataFrame(rows, columns=["id", "height", "soil", "class"])


@pytest.fixture(scope="session")
def db(tmp_path_factory):
    """Shared by all: a test that changes a lattice works on a copy."""
    with latticedb.connect(tmp_path_factory.mktemp("web") / "store.db") as db:
        traits = ["flies", "swims", "eggs", "fur"]
        crosses = [[trait in has.split() for trait in traits] for has in _ANIMALS.values()]
        db.build("animals", latticedb.Context(crosses, _ANIMALS, traits))
        names = [f"a{number}" for number in range(30)]
        db.build("billion", latticedb.Context(~np.eye(30, dtype=bool), None, names), on_demand=True)
        db.train("plants", _plants())
        files = tuple(f"{label}.png" for label in SYMBOLS)
        db.train("symbols", Pictures(files, SYMBOLS, tuple(map(draw_symbol, SYMBOLS))))
        odd = {"id": [MARKUP, "b", "c", "d"], "<b>": [MARKUP, MARKUP, "y", "y"]}
        db.train(ODD_NAME, pd.DataFrame(odd | {"class": [MARKUP, MARKUP, "z", "z"]}))
        yield db


@pytest.fixture(scope="session")
def url(db):
    with serving(db) as url:
        yield url


@pytest.fixture
def http(url):
    with client(url) as http:
        yield http


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("The explorer's tests need chromium on the PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    expect.set_options(timeout=_TIMEOUT_MS)
    with sync_playwright() as playwright:
        flags = _OFFLINE.split() + ["--no-sandbox"] * is_root
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    """Whatever a test does, no script may fail, break the policy, or ask another host."""
    page = browser.new_page(viewport={"width": 1400, "height": 850}, reduced_motion="reduce")
    page.set_default_timeout(_TIMEOUT_MS)
    faults = []
    own = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:")
    page.on("pageerror", lambda error: faults.append(error))

    def answer(dialog):
        """The warning about unsaved work is the page's only dialog."""
        if dialog.type != "beforeunload":
            faults.append(dialog.message)
        dialog.accept()

    page.on("dialog", answer)
    harmless = re.compile("Failed to load|Password forms")
    page.on("console", lambda line: harmless.search(line.text) or faults.append(line.text))
    page.on("request", lambda request: own.match(request.url) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def visit(page, url):
    def visit(lattice, at=url):
        page.goto(f"{at}?token={TOKEN}#{urlencode({'lattice': lattice})}")
        expect(page.locator("#title")).to_have_text(lattice)
        expect(page.locator("#explore h2").first).to_have_text("Top concept")

    return visit


@pytest.fixture
def served(page):
    """`with served(address) as (db, url)`: a store of the test's own."""

    @contextmanager
    def served(address):
        with latticedb.connect(address) as own, serving(own) as url:
            try:
                yield own, url
            finally:
                page.goto("about:blank")

    return served
