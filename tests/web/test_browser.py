"""The explorer as a user meets it, in Chromium."""

import csv
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import latticedb
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.formats.samples import Pictures
from latticedb.images.copies import turned
from latticedb.web import guard
from tests.web.serving import MARKUP, ODD_NAME, serving

_DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def drop(page, name, data):
    page.evaluate(_DROP, [name, list(data)])


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def listed(page, section):
    return page.locator(f"#explore [aria-label={section}] li")


def node(page, concept):
    return page.locator(f'.concept[data-id="{concept.id}"]')


def ids(concepts):
    return set(concepts.evaluate_all("all => all.map(one => one.dataset.id)"))


def search(page, text):
    page.get_by_role("combobox", name="Search").fill(text)
    page.keyboard.press("Enter")


def ask(page, **cells):
    tab(page, "Classify")
    for column, value in cells.items():
        field = page.locator("#fields label", has_text=column)
        if column == "height":
            field.locator("input").fill(value)
        else:
            field.locator("select").select_option(value)
    page.get_by_role("button", name="Classify row").click()


def correct(page, label):
    page.get_by_label("Correct it").fill(label)
    page.keyboard.press("Enter")
    expect(page.locator("#added")).to_contain_text(f"Added to {label}")


def run(page, cypher):
    page.get_by_role("textbox", name="Cypher").fill(cypher)
    page.keyboard.press("Control+Enter")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_text()


def test_lattices_are_listed_and_a_small_one_is_drawn_whole(page, visit, db):
    visit("plants")
    info, link = db.info("animals"), page.get_by_role("link", name="animals")
    expect(link).to_contain_text("5 objects · 4 attributes")
    expect(link).to_contain_text(f"{info.concepts} concepts · {info.edges} edges")
    link.click()
    expect(page.locator("#caption")).to_have_text(f"The whole lattice: {info.concepts} concepts.")
    assert ids(page.locator(".concept")) == {concept.id for concept in db.concepts("animals")}
    expect(page.locator(".edge")).to_have_count(info.edges)
    written = page.locator(".above text, .below text").all_text_contents()
    context = db.lattice("animals").context
    assert sorted(written) == sorted([*context.objects, *context.attributes])

    node(page, db.lattice("animals").closure(["swims", "eggs"])).click()
    expect(listed(page, "Intent")).to_have_text(["swims", "eggs"])
    expect(listed(page, "Objects")).to_have_text(["duck", "trout"])
    listed(page, "Predecessors").filter(has_text="− eggs").click()
    expect(listed(page, "Objects")).to_have_text(["duck", "otter", "trout"])


def test_the_diagram_pans_and_zooms(page, visit):
    visit("animals")
    top = page.locator(".concept .disc").first
    first = top.bounding_box()
    page.mouse.move(300, 700)
    page.mouse.down()
    page.mouse.move(360, 660, steps=2)
    page.mouse.up()
    moved = top.bounding_box()
    assert (moved["x"] - first["x"], moved["y"] - first["y"]) == pytest.approx((60, -40), abs=1)
    page.mouse.wheel(0, -300)
    expect(page.locator("#diagram > g")).to_have_attribute("style", re.compile(r"scale\([2-8]"))
    zoomed = top.bounding_box()["width"]
    page.get_by_role("button", name="Zoom out").click()
    assert first["width"] < top.bounding_box()["width"] < zoomed
    page.get_by_role("button", name="Fit").click()
    assert top.bounding_box() == pytest.approx(first, abs=1)


def test_search_finds_classes_objects_and_attributes_in_their_colours(page, visit, db):
    visit("plants")
    selected = page.locator(".concept[aria-pressed=true]")

    def colours(concept):
        style = "all => all.map(one => getComputedStyle(one).%s)"
        [fill] = concept.locator(".disc").evaluate_all(style % "fill")
        return fill, concept.locator(".arc").evaluate_all(style % "stroke")

    mixed_fill, ring = colours(selected)
    assert len(set(ring)) == 3
    search(page, "DAISY")
    expect(selected).to_have_attribute("aria-label", re.compile("10 examples, 100% daisy"))
    pure_fill, pure_ring = colours(selected)
    assert pure_ring == ring[:1]
    assert pure_fill != mixed_fill
    search(page, "reed-3")
    expect(listed(page, "Examples").filter(has_text="reed-3")).to_have_count(1)
    attribute = db.lattice("plants").context.attributes[0]
    search(page, attribute)
    expect(selected).to_have_attribute("data-id", db.lattice("plants").closure([attribute]).id)
    search(page, "zzz")
    expect(page.get_by_role("listbox")).to_have_text("Nothing is named like “zzz”.")


def test_a_click_expands_a_billion_concepts_a_few_at_a_time(page, visit, db, address, name):
    db.copy("billion", address, new_name=name)
    with latticedb.connect(address) as own, serving(own) as url:
        own.prune(name)
        visit(name, url)
        assert own.info(name).concepts == 1 + 30
        page.locator(".concept", has=page.locator(".above")).first.click()
        expect(page.locator("#explore .headline")).to_have_text("29 objects")
        expect(page.locator("#expansion")).to_have_text("Computed now, and stored.")
        expect(page.locator("[aria-current]")).to_contain_text("60 concepts · 59 edges")
        few = page.locator(".concept").count()
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("#expansion")).to_have_text("Read from the store.")
        assert few < page.locator(".concept").count() < 30
        assert not own.check(name).faults
        page.goto("about:blank")


def test_a_row_is_answered_and_corrected(page, visit, db, address, name):
    db.copy("plants", address, new_name=name)
    with latticedb.connect(address) as own, serving(own) as url:
        visit(name, url)
        ask(page, height="tall")
        expect(page.get_by_role("alert")).to_contain_text("'height' needs a number")
        ask(page, height="52", soil="sand")
        expect(page.locator("#label")).to_have_text("poppy")
        expect(page.locator("#status")).to_have_text("accepted")
        expect(page.locator(".rule")).to_contain_text("height")
        expect(page.locator(".concept.lit").last).to_be_visible()
        expect(page.locator(".concept.lit")).to_have_count(page.locator(".steps li").count())

        ask(page, height="900", soil="")
        expect(page.locator("#status")).to_have_text("unknown")
        correct(page, "bamboo")
        expect(page.locator("#label")).to_have_text("bamboo")
        expect(page.locator("#status")).to_have_text("accepted")
        expect(page.locator("[aria-current]")).to_contain_text("31 examples")
        assert [one.name for one in own.objects(name) if one.label == "bamboo"] == ["correction"]
        page.goto("about:blank")


def test_an_image_is_answered_along_a_lit_path_and_corrected(page, visit, db, name):
    db.copy("symbols", new_name=name)
    visit(name)
    pictures = page.locator("#explore .pictures img")
    expect(pictures).to_have_count(4)
    for picture in pictures.all():
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 20

    image = png_bytes(turned(draw_symbol("pump"), 30, 0.8))
    drop(page, "scan.png", image)
    [answer] = db.classify(name, Pictures(("scan",), (None,), (image,)), explain=True)
    expect(page.locator("#label")).to_have_text("pump")
    expect(page.locator("#status")).to_have_text(answer.status)
    path = answer.explanation.path
    expect(page.locator(".concept.lit")).to_have_count(len(path))
    assert ids(page.locator(".concept.lit")) == {step.concept for step in path}
    expect(page.locator(".edge.lit")).to_have_count(len(path) - 1)
    page.locator(f'.concept[data-id="{path[-1].concept}"]').click()
    expect(page.locator("#explore").get_by_alt_text("pump.png")).to_be_visible()

    tab(page, "Classify")
    bed = {"name": "pump.png", "mimeType": "image/png", "buffer": png_bytes(draw_symbol("bed"))}
    page.get_by_label("Image to classify").set_input_files(bed)
    expect(page.locator("#answer").get_by_alt_text("pump.png").first).to_be_visible()
    correct(page, "bed")
    expect(page.locator("#label")).to_have_text("bed")
    labels = {one.name: one.label for one in db.objects(name)}
    assert (labels["pump.png"], labels["pump.png (2)"]) == ("pump", "bed")


def test_a_sheet_is_boxed_counted_and_downloaded(page, visit):
    pages = []
    for labels in (["lamp", "pump", "lamp"], ["door"]):
        sheet = Image.new("L", (600, 240), 255)
        for place, label in enumerate(labels):
            sheet.paste(Image.fromarray(draw_symbol(label)), (30 + 190 * place, 50))
        pages.append(sheet)
    pages[0].save(
        file := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:], compression="tiff_lzw"
    )
    visit("symbols")
    tab(page, "Spot")
    expect(page.get_by_text("The sheet appears here")).to_be_visible()
    drop(page, "=plan.tif", file.getvalue())
    expect(page.get_by_role("list", name="Counts").get_by_role("button")).to_have_text(
        ["lamp2", "pump1"]
    )
    expect(page.locator(".hit")).to_have_count(3)
    page.get_by_role("button", name="pump 1").click()
    expect(page.locator(".hit:not(.dim) text")).to_have_text(["pump"])
    page.get_by_label("Page").select_option(index=1)
    expect(page.locator(".hit text")).to_have_text(["door"])

    counts = [
        "sheet,label,count",
        "'=plan.tif#1,lamp,2",
        "'=plan.tif#1,pump,1",
        "'=plan.tif#2,door,1",
    ]
    assert downloaded(page, "counts.csv").splitlines() == counts
    boxes = list(csv.DictReader(io.StringIO(downloaded(page, "boxes.csv"))))
    [pump] = [box for box in boxes if box["label"] == "pump"]
    rows, columns = np.nonzero(draw_symbol("pump") < 128)
    ink = [220 + columns.min(), 50 + rows.min(), 220 + columns.max(), 50 + rows.max()]
    assert [int(pump[side]) for side in ("x0", "y0", "x1", "y1")] == pytest.approx(ink, abs=6)
    assert len(json.loads(downloaded(page, "coco.json"))["annotations"]) == len(boxes) == 4


def test_the_cypher_box_runs_shipped_queries_and_ones_own(page, visit, db):
    visit("animals")
    tab(page, "Cypher")
    page.get_by_label("Shipped query").select_option("object-concepts")
    page.get_by_label("$object").fill("owl")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("tbody tr")).to_have_count(4)
    page.get_by_role("button", name="flies, eggs").click()
    expect(listed(page, "Objects")).to_have_text(["duck", "owl"])

    tab(page, "Cypher")
    run(page, "MATCH (o:Object {lattice: $lattice}) WHERE o.name = '$x' RETURN o.name")
    expect(page.locator("#result")).to_have_text("No rows match.")
    run(page, "UNWIND range(1, 1001) AS n RETURN n")
    expect(page.locator("#result")).to_contain_text("1,001 rows: the first 1,000 are shown")
    run(page, "MATCH (o:Object {lattice: $lattice}) DETACH DELETE o")
    expect(page.get_by_role("alert")).to_contain_text("read")
    assert len(db.objects("animals")) == 5


def test_names_that_look_like_markup_are_text(page, visit):
    visit(ODD_NAME)
    expect(page.locator("[aria-current] b")).to_have_text(ODD_NAME)
    expect(listed(page, "Examples").first).to_have_text(MARKUP)
    page.get_by_role("combobox", name="Search").fill("<script>")
    expect(page.get_by_role("option").first).to_have_text(f"{MARKUP}class")
    page.keyboard.press("Escape")
    ask(page, **{"<b>": MARKUP})
    expect(page.locator("#label")).to_have_text(MARKUP)
    expect(page.locator(".below", has_text="<script>").first).to_be_visible()
    tab(page, "Cypher")
    run(page, "MATCH (o:Object {lattice: $lattice}) RETURN o.name AS `<img src=x>` ORDER BY o.name")
    expect(page.locator("td").first).to_have_text(MARKUP)
    assert page.locator("body script, img[src=x]").count() == 0


def test_it_works_by_keyboard_alone(page, visit):
    visit("animals")
    press, focused = page.keyboard.press, page.locator(":focus")

    def tab_to(selector):
        for _ in range(40):
            press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".concept")
    press("ArrowDown")
    attribute = focused.locator(".above text").text_content()
    press("Enter")
    expect(listed(page, "Intent")).to_have_text([attribute])
    before = focused.bounding_box()
    press("Shift+ArrowLeft")
    assert focused.bounding_box()["x"] > before["x"]
    press("+")
    assert focused.bounding_box()["width"] > before["width"]
    press("ArrowUp")
    expect(focused).to_have_attribute("aria-label", "5 objects")

    press("/")
    page.keyboard.type("ot")
    press("Enter")
    expect(listed(page, "Objects")).to_have_text(["otter"])

    tab_to("[data-name=plants]")
    press("Enter")
    expect(page.locator("#explore .headline")).to_have_text("30 examples")
    tab_to("[role=tab]")
    press("ArrowRight")
    tab_to("#fields input")
    page.keyboard.type("150")
    press("Enter")
    expect(page.locator("#label")).to_have_text("reed")


def test_empty_states_say_what_to_do(page, visit, tmp_path):
    visit("animals")
    tab(page, "Classify")
    expect(page.get_by_text("This lattice is not a classifier")).to_be_visible()
    tab(page, "Spot")
    expect(page.get_by_text("Spotting needs a classifier of symbols")).to_be_visible()
    with latticedb.connect(tmp_path / "empty.db") as own, serving(own) as url:
        page.goto(url)
        expect(page.get_by_text("This store has no lattices yet")).to_be_visible()
        own.build("first", latticedb.Context([[1]]))
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator("#caption")).to_have_text("The whole lattice: 1 concept.")
    page.get_by_role("tab", name="Explore").click()
    page.get_by_role("button", name="Top").click()
    expect(page.get_by_role("alert")).to_contain_text("Is `latticedb serve` still running?")


def test_busy_and_failed_states_say_what_is_going_on(page, visit, url):
    visit("symbols")
    held, alert = [], page.get_by_role("alert")
    page.route("**/page/classify/*", lambda route: held.append(route), times=1)
    drop(page, "notes.txt", b"not an image")
    expect(page.locator("#busy")).to_have_text(re.compile(r"Classifying…\d+ s"))
    held[0].continue_()
    expect(alert).to_contain_text("image")
    expect(page.locator("#busy")).to_be_empty()
    page.keyboard.press("Escape")
    expect(alert).to_be_hidden()

    page.evaluate(_DROP.replace("bytes)]", f"{guard.MAX_UPLOAD + 1})]"), ["huge.png", []])
    expect(alert).to_have_text("huge.png is past the limit of 100 MB. Use the command line.")
    page.goto(f"{url}#lattice=gone")
    expect(alert).to_contain_text("gone")
