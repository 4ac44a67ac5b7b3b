"""In Chromium, on each store: discovering symbols, saving verdicts, and finding a review again."""

import gzip
import io
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from playwright.sync_api import expect

import latticedb
from latticedb.database.reviews import read_reviews
from latticedb.demo.plan import LEGEND, draw_plan
from latticedb.errors import StoreError
from latticedb.explorer import counting
from latticedb.formats.images import png_bytes, read_colours
from latticedb.spotting.boxes import Hit
from latticedb.spotting.spotter import Spotter
from latticedb.web import sheets
from tests.web.pages import downloaded_rows, drop, press, tab
from tests.web.serving import TOKEN, client, copy, serving, sheet_of
from tests.web.test_counting import draw, ink_box, name_it, shows, tiff

PLAN_WIDTH = 3000
LABELS = "lamp", "lamp", "lamp", "pump"


def symbols_show(page, *counts):
    expect(page.locator("#counts button b")).to_have_text([str(count) for count in counts])
    cards = page.locator("#symbol-cards b").all_text_contents()
    assert sorted(map(int, cards), reverse=True) == [*counts]


def test_a_dropped_drawing_is_discovered_named_merged_dropped_and_split(
    page, served, address, name, tmp_path
):
    file = tmp_path / f"{name}.pdf"
    file.write_bytes(draw_plan()[0] + f"% {name}".encode())
    with served(address) as (own, url):
        page.goto(f"{url}?token={TOKEN}#tab=start")
        page.get_by_label("Sheets…").set_input_files(file)
        symbols_show(page, 21, 17, 6, 5, 4)  # each is in the legend too
        picture = page.request.get(url + page.locator("#sheet image").first.get_attribute("href"))
        assert read_colours(picture.body()).ndim == 3, "the sheet is in colour"

        page.locator("#symbol-cards li", has_text="21").get_by_role("textbox").fill("Lamp")
        page.keyboard.press("Enter")
        press(page, "Drop the 4 unnamed")
        expect(page.locator("#symbol-cards li")).to_have_count(1)
        page.keyboard.press("u")
        expect(page.locator("#symbol-cards li")).to_have_count(5)
        press(page, "Box the legend")
        draw(page, LEGEND, PLAN_WIDTH)
        named = "Lamp20", "Socket16", "Smoke detector5", "Loudspeaker4", "Heat detector3"
        shows(page, *named, "Extractor fan0")

        page.get_by_label("Merge Heat detector into").select_option("Smoke detector")
        symbols_show(page, 20, 16, 8, 4, 0)
        press(page, "Drop Socket")
        symbols_show(page, 20, 8, 4, 0)
        press(page, "Name an area")
        draw(page, [130, 130, 1150, 1620], PLAN_WIDTH)
        page.get_by_label("Name of the area").fill("West")
        page.keyboard.press("Enter")
        page.get_by_label("Colour", exact=True).check()
        page.get_by_label("Tag", exact=True).check()
        expect(page.locator("#counts")).to_contain_text("red · H · West1")
        rows = [[*row.values()] for row in downloaded_rows(page, "totals.csv")]
        assert ["Smoke detector", "red", "H", "West", "1"] in rows
        [spotted] = own.spot(name, file)
        assert sum(int(row[-1]) for row in rows) == len(spotted.hits) == 32

        for _ in range(3):
            page.keyboard.press("u")
        shows(page, *named, "Extractor fan0")


@pytest.fixture
def count(page, served, db, address, name, monkeypatch):
    """Three lamps and a pump on screen, in a store of each kind."""
    hits = [Hit(label, *ink_box(label, at), 0.6 + at / 10) for at, label in enumerate(LABELS)]
    monkeypatch.setattr(Spotter, "spot", lambda *_, **__: hits)
    copy(db, "symbols", address, name)
    with served(address) as (own, url):
        page.goto(f"{url}?token={TOKEN}#lattice={name}&tab=spot")
        expect(page.get_by_text("The sheet appears here")).to_be_visible()
        drop(page, saved_as(name, "first"))
        shows(page, "lamp3", "pump1", "diode0", "door0")
        yield own


def saved_as(name, version, labels=LABELS):
    """Each version is another file, with the same name."""
    return {f"{name}.png": png_bytes(sheet_of(*labels), {"version": f"{name} {version}"})}


def verdicts(db, name):
    return sum(len(marks) for marks in read_reviews(db._client, name).values())


def test_verdicts_outlast_a_store_that_is_down_and_a_reload(page, count, name, monkeypatch):
    def down(*_):
        raise StoreError("The store is down.")

    with monkeypatch.context() as outage:
        outage.setattr(sheets, "change_review", down)
        for key in ("ArrowRight", "x", "x"):
            page.keyboard.press(key)
        expect(page.locator("#unsaved")).to_contain_text("2 verdicts not saved. The store is down.")
        expect(page.locator(".hit.rejected")).to_have_count(2)
        press(page, "totals.csv")
        expect(page.locator("#busy")).to_contain_text("totals.csv waits")
        with page.expect_download() as download:
            outage.undo()
    assert "lamp,1" in download.value.path().read_text("utf-8-sig")
    shows(page, "lamp1", "pump1", "diode0", "door0")
    expect(page.locator("#saved")).to_have_text("All verdicts are saved.")

    is_warned = "() => !dispatchEvent(new Event('beforeunload', { cancelable: true }))"
    assert not page.evaluate(is_warned)
    with monkeypatch.context() as outage:
        outage.setattr(sheets, "change_review", down)
        page.keyboard.press("u")
        expect(page.locator("#unsaved")).to_contain_text("1 verdict not saved")
        assert page.evaluate(is_warned)
        page.reload()  # in spite of the warning
        expect(page.locator("#unsaved")).to_contain_text("1 verdict not saved")
    shows(page, "lamp2", "pump1", "diode0", "door0")
    assert verdicts(count, name) == 1


def test_a_failed_undo_of_a_lesson_can_be_tried_again(page, count, name):
    press(page, "Name, merge or drop")
    press(page, "Drop diode")
    expect(page.get_by_label("Name of diode")).to_be_hidden()
    page.route("**/teach/undo*", lambda route: route.abort(), times=1)
    press(page, "Undo U")
    expect(page.locator("#failure")).to_contain_text("Undo failed")
    press(page, "Try again")
    expect(page.get_by_label("Name of diode")).to_be_visible()
    assert "diode" in [one.label for one in count.objects(name)]


def test_a_review_is_listed_found_by_its_sheet_and_offered_to_a_namesake(page, count, name):
    page.keyboard.press("ArrowRight")
    page.keyboard.press("x")
    reviewed = "lamp2", "pump1", "diode0", "door0"
    shows(page, *reviewed)

    page.get_by_role("link", name="+ New").click()
    expect(page.locator("#reviewed li", has_text=name)).to_have_text(
        f"{name}.png{name} · 1 verdict"
    )
    drop(page, saved_as(name, "first"))
    expect(page.locator("#spot")).to_be_visible()
    shows(page, *reviewed)
    press(page, "Close the sheets")
    expect(page.locator("#reviewed-here")).to_contain_text(f"{name}.png")
    tab(page, "Explore")
    drop(page, saved_as(name, "first"))
    expect(page.locator("#total")).to_be_visible()
    shows(page, *reviewed)

    drop(page, saved_as(name, "revised", ("door", *LABELS[1:])))
    expect(page.locator("#related")).to_contain_text("It looks different")
    drop(page, saved_as(name, "saved again"))
    expect(page.locator("#related")).to_contain_text("It looks the same")
    shows(page, "lamp3", "pump1", "diode0", "door0")
    press(page, "Use that review")
    shows(page, *reviewed)
    expect(page.locator("#related")).to_be_hidden()

    drop(page, saved_as(f"other-{name}", "first"))
    shows(page, "lamp25", "pump12", "diode00", "door00")
    press(page, f"Take {name}.png out")
    shows(page, "lamp3", "pump1", "diode0", "door0")
    assert verdicts(count, name) == 2


def test_the_page_warns_of_an_example_that_is_too_plain(page, visit, db, name):
    sheet = sheet_of("lamp", "pump").copy()
    sheet[20:24] = 0
    db.copy("symbols", new_name=name)
    visit(name)
    tab(page, "Spot")
    drop(page, {"ruled.png": png_bytes(sheet)})
    shows(page, "lamp1", "pump1", "diode0", "door0")
    page.keyboard.press("b")
    draw(page, [150, 8, 200, 36], sheet.shape[1])
    name_it(page, "wire")
    expect(page.locator("#notice")).to_contain_text("Too plain")


def test_each_page_is_drawn_once_for_any_number_of_viewers(http, monkeypatch):
    pages = np.random.default_rng(0).integers(0, 256, (4, 600, 700, 3), np.uint8)
    [digest] = http.post("/page/sheets", files={"files": ("set.tif", tiff(*pages))}).json()
    opened = []
    open_page = counting.open_page

    def recording_open_page(file, index, *rest):
        opened.append(index)
        return open_page(file, index, *rest)

    monkeypatch.setattr(counting, "open_page", recording_open_page)
    for _ in range(3):
        for index, pixels in enumerate(pages):
            view = {"digest": digest, "index": index, "box": "250,3,700,520", "scale": 1}
            picture = read_colours(http.get("/page/region", params=view).content)
            assert np.array_equal(picture, pixels[3:520, 250:700])
    assert opened == [0, 1, 2, 3]


def test_a_review_of_format_2_is_listed_and_found_and_named_by_its_next_verdict(tmp_path):
    samples = Path(__file__).parents[1] / "released" / "format-2"
    store = tmp_path / "store.db"
    store.write_bytes(gzip.decompress((samples / "store.db.gz").read_bytes()))
    with latticedb.connect(store) as db, serving(db) as url, client(url) as http:
        [before] = http.get("/page/reviewed").json()
        assert (before["lattice"], before["name"]) == ("symbols-reviewed", None)
        files = {"files": ("set.pdf", (samples / "inputs" / "set.pdf").read_bytes())}
        [digest] = http.post("/page/sheets", files=files).json()
        related = http.post("/page/related", json=[digest]).json()
        assert sum(len(page["marks"]) for page in related) == before["marks"] > 0

        where = {"lattice": "symbols-reviewed", "digest": digest, "index": 0}
        area = {"verdict": "area", "box": [0, 0, 9, 9], "label": "corner"}
        http.post("/page/review", params=where, json={"add": [area]}).raise_for_status()
        [after] = http.get("/page/reviewed").json()
        assert (after["name"], after["marks"]) == ("set.pdf", before["marks"] + 1)


def test_the_page_says_that_a_stamp_was_not_counted(page, visit):
    document = pikepdf.new()
    look = document.make_stream(b"0 0 20 20 re f", Subtype=pikepdf.Name.Form, BBox=[0, 0, 20, 20])
    stamp = pikepdf.Dictionary(Subtype=pikepdf.Name.Stamp, Rect=[9, 9, 29, 29], AP={"/N": look})
    document.add_blank_page(page_size=(72, 72)).Annots = [document.make_indirect(stamp)]
    document.save(file := io.BytesIO())
    visit("symbols")
    tab(page, "Spot")
    drop(page, {"stamped.pdf": file.getvalue()})
    expect(page.locator("#unreadable")).to_contain_text("Symbols in annotations were not counted")
