"""Counting a drawing in Chromium, from nothing to the downloads.

The tests press the page's keys: B draws a box, L leaves a box out, A accepts a hit, X rejects it,
R renames it, and U undoes the last step.
"""

import io
import json
import queue
import threading

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import expect

from latticedb.database.reviews import read_reviews
from latticedb.demo.symbols import draw_symbol
from latticedb.explorer import curating
from latticedb.formats.images import png_bytes, read_image
from latticedb.options import NEGATIVE
from latticedb.spotting.boxes import Hit, HitStatus
from latticedb.spotting.spotter import Spotter
from tests.web.pages import (
    come_back,
    downloaded,
    downloaded_rows,
    drag,
    drop,
    hold,
    press,
    release,
    tab,
)
from tests.web.serving import TOKEN, sheet_of


def ink_box(label, place):
    """The tight box around the symbol at this place in a `sheet_of`."""
    rows, columns = np.nonzero(draw_symbol(label) < 128)
    x = 30 + 190 * place
    y = 50
    return [
        int(side)
        for side in (x + columns.min(), y + rows.min(), x + columns.max() + 1, y + rows.max() + 1)
    ]


def draw(page, box, width):
    """Drag a box, given in the pixels of a sheet this wide."""
    press(page, "Fit")
    paper = page.locator("#sheet image").first.bounding_box()
    start, end = np.reshape(box, (2, 2)) * paper["width"] / width + (paper["x"], paper["y"])
    drag(page, start, end)


def name_it(page, label):
    page.locator("#naming").get_by_label("Class", exact=True).fill(label)
    page.keyboard.press("Enter")


def shows(page, *rows):
    """Expect these rows of up-to-date counts, each as the text of its cells run together.

    "lamp3" is 3 lamps. With several pages, "lamp23" is 2 lamps on this page and 3 in all.
    """
    expect(page.get_by_role("list", name="Counts").get_by_role("button")).to_have_text(rows)
    expect(page.locator("#count-stale")).to_be_hidden()


def tiff(*sheets):
    first, *rest = map(Image.fromarray, sheets)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    return file.getvalue()


@pytest.fixture(autouse=True)
def nothing_is_discovered(monkeypatch):
    """These counts start from a box."""
    monkeypatch.setattr(curating, "find_classes", lambda *_: ([], {}))


def test_a_sheet_may_be_chosen_before_the_store_has_answered(page, served, tmp_path):
    (file := tmp_path / "plan.png").write_bytes(png_bytes(sheet_of("lamp")))
    with served(tmp_path / "store.db") as (_, url):
        listing = hold(page, "**/api/lattices*")
        page.goto(f"{url}?token={TOKEN}#tab=start")
        page.get_by_label("Sheets…").set_input_files(file)
        release(page, listing)
        expect(
            page.locator("#first-box").or_(page.get_by_role("alert")).locator("visible=true")
        ).to_contain_text("drag a box")


def test_a_sheet_is_counted_from_nothing_and_spot_agrees(page, served, address, name, tmp_path):
    sheet = sheet_of("lamp", "pump", "lamp", "pump", "lamp", "bed")
    file = tmp_path / f"{name}.png"  # a shared store may have reviews of another test's files
    file.write_bytes(png_bytes(sheet, {"test": name}))
    width = sheet.shape[1]
    with served(address) as (own, url):
        page.goto(f"{url}?token={TOKEN}#tab=start")
        page.get_by_label("Sheets…").set_input_files(file)
        expect(page.locator("#first-box")).to_be_visible()
        draw(page, ink_box("bed", 5), width)
        page.get_by_label("Name of the new classifier").fill(name)
        name_it(page, "slip")
        shows(page, "slip1")
        page.keyboard.press("u")
        expect(page.locator("#first-box")).to_be_visible()
        assert name not in [info.name for info in own.list()]

        draw(page, np.add(ink_box("lamp", 0), [-6, -6, 6, 6]), width)
        page.get_by_label("Name of the new classifier").fill(name)
        name_it(page, "lamp")
        shows(page, "lamp3")

        page.keyboard.press("b")
        draw(page, np.add(ink_box("pump", 1), [-4, -4, 4, 4]), width)
        name_it(page, "pump")
        shows(page, "lamp3", "pump2")
        page.keyboard.press("b")
        draw(page, ink_box("bed", 5), width)
        name_it(page, "Pump")
        shows(page, "lamp3", "pump3")
        page.keyboard.press("l")
        draw(page, [5, 5, 200, 235], width)
        shows(page, "pump3", "lamp2")
        assert own.info(name).objects == 2, "a review teaches nothing by itself"

        page.reload()
        shows(page, "pump3", "lamp2")
        boxes = downloaded_rows(page, "boxes.csv")
        (renamed := tmp_path / "other.png").write_bytes(file.read_bytes())
        [spotted] = own.spot(name, renamed)
        told = [[row[key] for key in ("label", "x0", "y0", "x1", "y1")] for row in boxes]
        assert told == [[hit.label, *map(str, hit.box)] for hit in spotted.hits]

        press(page, "Teach the classifier")
        expect(page.locator("#notice")).to_contain_text("has learnt 1 new example")
        shows(page, "pump3", "lamp2")
        assert own.info(name).objects == 3
        page.keyboard.press("u")
        expect(page.locator("[aria-current]")).to_contain_text("2 examples")


def test_hits_are_judged_by_keyboard_least_sure_first(page, visit, db, name, monkeypatch):
    labels = "lamp", "pump", "lamp", "door"
    hits = [
        Hit("lamp", *ink_box("lamp", 0), 0.9, HitStatus.COUNTED),
        Hit("pump", *ink_box("pump", 1), 0.6, HitStatus.COUNTED),
        Hit("lamp", *ink_box("lamp", 2), 0.7, HitStatus.COUNTED),
        Hit("door", *ink_box("door", 3), 0.3, HitStatus.DOUBTFUL),
    ]
    # Which hits are in doubt is the spotter's affair.
    monkeypatch.setattr(Spotter, "spot", lambda *_, **__: hits)
    db.copy("symbols", new_name=name)
    visit(name)
    tab(page, "Spot")
    drop(page, {"plan.png": png_bytes(sheet_of(*labels))})
    shows(page, "lamp2", "pump1", "diode0", "door0")
    expect(page.locator("#strip li")).to_have_text(["door", "pump", "lamp", "lamp"])
    # Go to the first hit. Accept the door, reject the pump, and rename a lamp.
    for key in ("ArrowRight", "a", "x", "r"):
        page.keyboard.press(key)
    name_it(page, "fan")
    shows(page, "door1", "fan1", "lamp1", "diode0", "pump0")
    expect(page.locator("#verdict")).to_contain_text("90% confidence")

    totals = {row["label"]: int(row["count"]) for row in downloaded_rows(page, "totals.csv")}
    assert totals == {"diode": 0, "door": 1, "fan": 1, "lamp": 1, "pump": 0}
    assert len(json.loads(downloaded(page, "coco.json"))["annotations"]) == 3
    [marked] = pypdfium2.PdfDocument(downloaded(page, "marked.pdf"))
    assert pypdfium2.raw.FPDFPage_GetAnnotCount(marked) == 4  # with the legend
    on_screen = page.locator("#counts .swatch").evaluate_all(
        "all => all.slice(0, 3).map(one => one.style.getPropertyValue('--colour'))"
    )
    with pikepdf.open(io.BytesIO(downloaded(page, "marked.pdf"))) as document:
        marks = sorted(document.pages[0].Annots[:3], key=lambda mark: str(mark.Subj))
        assert on_screen == [f"#{bytes(round(255 * c) for c in one.C).hex()}" for one in marks]

    db.remove(name, "diode.png")
    come_back(page)
    expect(page.locator("#count-stale")).to_contain_text("The classifier has changed")
    expect(page.get_by_role("button", name="totals.csv")).to_be_disabled()
    press(page, "Search now")
    shows(page, "door1", "fan1", "lamp1", "pump0")
    for _ in range(3):
        page.keyboard.press("Control+z")
    shows(page, "lamp2", "pump1", "door0")
    assert read_reviews(db._client, name) == {}

    cards = page.locator("#strip li")
    cards.nth(1).click()
    cards.nth(3).click(modifiers=["Shift"])
    cards.nth(2).click(modifiers=["ControlOrMeta"])
    page.keyboard.press("x")
    shows(page, "lamp1", "door0", "pump0")
    press(page, "Accept 1 counted")
    press(page, "Reject 1 doubtful")
    expect(page.locator("#unchecked")).to_have_text("All checked.")
    close = page.locator("#sheet .page").bounding_box()["width"]
    page.keyboard.press("-")  # wherever the focus is
    assert page.locator("#sheet .page").bounding_box()["width"] < close
    assert [row["x0"] for row in downloaded_rows(page, "boxes.csv")] == [str(hits[2].box.x0)]
    press(page, "Teach the classifier")
    expect(page.locator("#notice")).to_contain_text("has learnt 2 new examples")
    assert [one.label for one in db.objects(name)].count(NEGATIVE) == 2
    shows(page, "lamp1", "door0", "pump0")


def test_pages_are_totalled_and_a_bad_one_is_named(page, visit):
    visit("symbols")
    tab(page, "Spot")
    expect(page.get_by_text("The sheet appears here")).to_be_visible()
    plan = tiff(sheet_of("lamp", "pump", "lamp"), sheet_of("door", "lamp"))
    drop(page, {"=plan.tif": plan, "torn.png": png_bytes(sheet_of("pump"))[:200]})
    expect(page.locator("#total")).to_have_text("5 symbols")
    expect(page.locator("#unreadable")).to_contain_text("Not counted: torn.png")
    shows(page, "lamp23", "door01", "pump11", "diode00")
    press(page, "pump 1 1")
    expect(page.locator(".hit.counted:not(.dim) text")).to_have_text(["pump"])
    press(page, "=plan.tif#2")
    expect(page.locator(".hit.counted")).to_have_count(2)
    assert downloaded(page, "counts.csv").decode("utf-8-sig").splitlines() == [
        "sheet,label,count",
        "'=plan.tif#1,lamp,2",
        "'=plan.tif#1,pump,1",
        "'=plan.tif#2,door,1",
        "'=plan.tif#2,lamp,1",
    ]


def test_a_long_search_shows_its_page_and_stops_when_cancelled(page, visit, monkeypatch):
    ends = queue.Queue()
    over = threading.Event()

    def endless(*_, progress, **__):
        try:
            while not over.wait(0.02):
                progress("Looking", 1, 2)
            return []
        finally:
            ends.put(over.is_set())

    monkeypatch.setattr(Spotter, "spot", endless)
    visit("symbols")
    tab(page, "Spot")
    try:
        drop(page, {"long.tif": tiff(sheet_of("bed"), sheet_of("bed"))})
        expect(page.locator("#busy")).to_contain_text("Searching long.tif#1 (1 of 2)Looking")
        come_back(page)
        press(page, "Cancel")
        assert ends.get(timeout=60) is False, "Cancel ended the search, before the test did"
    finally:
        over.set()
    expect(page.locator("#count-stale")).to_contain_text("2 pages are not searched.")
    expect(page.get_by_role("button", name="counts.csv")).to_be_disabled()


def test_a_large_sheet_is_shown_in_its_own_pixels_when_zoomed_in(page, url):
    sheet = np.full((600, 9000), 255, np.uint8)
    sheet[::2, 4000:5000] = 0  # any reduction turns these lines grey
    page.goto(f"{url}?token={TOKEN}#tab=start")
    expect(page.locator("#start")).to_be_visible()
    drop(page, {"wide.png": png_bytes(sheet)})
    page.locator("#sheet image").first.hover(force=True)
    page.mouse.wheel(0, -1500)
    detail = page.locator("#sheet image[x]:not([x='0'])").last
    x, y, width, height = (int(detail.get_attribute(key)) for key in ("x", "y", "width", "height"))
    picture = read_image(page.request.get(url + detail.get_attribute("href")).body())
    assert np.array_equal(picture, sheet[y : y + height, x : x + width])
