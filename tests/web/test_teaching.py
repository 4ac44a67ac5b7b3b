"""An example is known by its sheet's content and its box, and teaching can be undone exactly."""

import json

import pytest
from playwright.sync_api import expect

from latticedb.errors import InputError, NameTakenError
from latticedb.formats.images import png_bytes
from latticedb.options import NEGATIVE
from tests.web.pages import drop, press, tab
from tests.web.serving import sheet_of
from tests.web.test_counting import draw, ink_box, name_it, shows

FIRST = [25, 45, 165, 185]  # a box around the first symbol of a `sheet_of`


def saved(folder, file, *labels):
    """A sheet, and a table that boxes its first symbol."""
    folder.mkdir()
    (folder / file).write_bytes(png_bytes(sheet_of(*labels)))
    (folder / "b.csv").write_text(f"class,x0,y0,x1,y1\n{labels[0]},25,45,165,185\n")
    return {"source": folder / file, "boxes": folder / "b.csv"}


def examples(db, name):
    return db._client.load(name)[1].without_copies().examples


def test_two_files_of_one_name_keep_their_examples_and_a_copy_has_none_of_its_own(
    db, name, tmp_path
):
    db.train(name, **saved(tmp_path / "1", "plan.png", "lamp"))
    db.add(name, **saved(tmp_path / "2", "plan.png", "pump"), replace=True)
    db.add(name, **saved(tmp_path / "3", "plan.png", "door"))
    assert [one.label for one in examples(db, name)] == ["lamp", "pump", "door"]

    copy = saved(tmp_path / "4", "copy.png", "pump")
    with pytest.raises(NameTakenError, match=r"plan.png@25,45,165,185 \(2\)"):
        db.add(name, **copy)
    db.add(name, **copy, class_name="fan", replace=True)
    assert [one.label for one in examples(db, name)] == ["lamp", "door", "fan"]


def test_one_box_under_two_classes_is_refused(db, name, tmp_path):
    given = saved(tmp_path / "1", "plan.png", "lamp")
    given["boxes"].write_text("class,x0,y0,x1,y1\nlamp,25,45,165,185\npump,25,45,165,185\n")
    with pytest.raises(InputError, match="as 'lamp' and as 'pump'"):
        db.train(name, **given)


class SheetClient:
    """Makes the page's calls about one sheet, which is always called plan.png."""

    def __init__(self, http, name, *labels):
        self.http = http
        files = {"files": ("plan.png", png_bytes(sheet_of(*labels)))}
        self.digests = http.post("/page/sheets", files=files).json()
        self.where = {"lattice": name, "digest": self.digests[0], "index": 0}

    def post(self, route, body=None, **more):
        """The reply's last line. A long job streams its progress first, as lines of JSON."""
        response = self.http.post(f"/page/{route}", params=self.where | more, json=body)
        return json.loads(response.text.splitlines()[-1])

    def box(self, box, label, **more):
        """Teach the box as an example, and return the step that undoes this."""
        mark = {"verdict": "counted", "box": box, "label": label}
        return self.post("teach/box", mark, **more)["result"]["undo"]

    def reject(self, box, label):
        self.post("search")
        self.post("review", {"add": [{"verdict": "rejected", "box": box, "label": label}]})


def test_teaching_never_removes_the_last_example_of_a_class_and_undo_restores_any_other(
    http, db, name
):
    lamp = ink_box("lamp", 0)
    sheet = SheetClient(http, name, "lamp", "lamp")
    sheet.box(lamp, "lamp", first=True)
    sheet.reject(lamp, "lamp")
    assert "last example stays" in sheet.post("teach/review", sheet.digests)["error"]
    assert sheet.post("count", sheet.digests)["counts"] == [["lamp", 1]]

    sheet.box(ink_box("lamp", 1), "lamp")
    before = examples(db, name)
    sheet.post("search")
    step = sheet.post("teach/review", sheet.digests)["result"]["undo"]
    assert [one.label for one in examples(db, name)] == ["lamp", NEGATIVE]
    assert sheet.post("teach/undo", step) == []
    assert examples(db, name) == before


def test_a_sheet_of_the_same_name_adds_its_own_example_and_undo_spares_later_work(http, db, name):
    lamps = SheetClient(http, name, "lamp")
    pumps = SheetClient(http, name, "pump")
    making = lamps.box(FIRST, "lamp", first=True)
    adding = pumps.box(FIRST, "pump")
    assert [one.label for one in examples(db, name)] == ["lamp", "pump"]
    renaming = pumps.box(FIRST, "fan")
    assert "changed or removed since" in pumps.post("teach/undo", adding)["error"]
    assert "more than that box" in lamps.post("teach/undo", making)["error"]
    for step, left in ((renaming, ["lamp", "pump"]), (adding, ["lamp"])):
        pumps.post("teach/undo", step)
        assert [one.label for one in examples(db, name)] == left


def test_the_page_says_that_a_colleagues_rejection_stays(page, visit, http, db, name):
    labels = "lamp", "lamp", "pump", "bed"
    db.copy("symbols", new_name=name)
    visit(name)
    tab(page, "Spot")
    drop(page, {"plan.png": png_bytes(sheet_of(*labels))})
    shows(page, "lamp2", "pump1", "diode0", "door0")
    colleague = SheetClient(http, name, *labels)

    def colleague_rejects(label):
        items = colleague.post("count", colleague.digests)["places"]
        item = next(one for one in items if one["found"]["label"] == label)
        mark = {"verdict": "rejected", "box": item["found"]["box"], "label": label}
        replaced = [item["mark"]] if item["mark"] else []
        colleague.post("review", {"add": [mark], "remove": replaced})

    colleague_rejects("lamp")
    press(page, "Accept 3 counted")
    expect(page.locator("#failure")).to_contain_text("verdict at 1 place")
    shows(page, "lamp1", "pump1", "diode0", "door0")
    page.keyboard.press("Escape")
    colleague_rejects("pump")
    page.keyboard.press("u")
    expect(page.locator("#failure")).to_be_visible()
    expect(page.locator("#unchecked")).to_contain_text("1 not checked")
    shows(page, "lamp1", "diode0", "door0", "pump0")

    before = examples(db, name)
    page.keyboard.press("b")
    draw(page, ink_box("bed", 3), sheet_of(*labels).shape[1])
    name_it(page, "bed")
    shows(page, "bed1", "lamp1", "diode0", "door0", "pump0")
    page.keyboard.press("u")
    shows(page, "lamp1", "diode0", "door0", "pump0")
    assert examples(db, name) == before
