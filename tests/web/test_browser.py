"""Exploring, classifying and querying as a user meets them, in Chromium."""

import json
import queue
import re
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import latticedb
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.formats.samples import Pictures
from latticedb.images.copies import turned
from latticedb.web import guard
from tests.web.pages import (
    DROP,
    ask,
    come_back,
    correct,
    downloaded,
    downloaded_rows,
    drag,
    drop,
    hold,
    listed,
    press,
    release,
    tab,
)
from tests.web.serving import MARKUP, ODD_NAME, SYMBOLS, TOKEN, copy, serving, sheet_of


def node(page, concept):
    return page.locator(f'.concept[data-id="{concept.id}"]')


def ids(concepts):
    return set(concepts.evaluate_all("all => all.map(one => one.dataset.id)"))


def search(page, text):
    page.get_by_role("combobox", name="Search").fill(text)
    page.keyboard.press("Enter")


def run(page, cypher):
    page.get_by_role("textbox", name="Cypher").fill(cypher)
    page.keyboard.press("Control+Enter")


def test_lattices_are_listed_and_a_small_one_is_drawn_whole(page, visit, db):
    visit("plants")
    info = db.info("animals")
    link = page.get_by_role("link", name="animals")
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
    expect(listed(page, "Objects")).to_have_text(["trout", "duck"])
    listed(page, "Predecessors").filter(has_text="− eggs").click()
    expect(listed(page, "Objects")).to_have_text(["duck", "otter", "trout"])


def test_the_diagram_pans_and_zooms(page, visit):
    visit("animals")
    top = page.locator(".concept .disc").first
    first = top.bounding_box()
    drag(page, (300, 700), (360, 660))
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
    expect(page.get_by_role("listbox", name="Matches")).to_have_text("Nothing is named like “zzz”.")


def test_a_click_expands_a_billion_concepts_a_few_at_a_time(page, visit, db, address, name):
    copy(db, "billion", address, name)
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


def test_a_row_is_answered_and_corrected(page, visit, served, db, address, name):
    copy(db, "plants", address, name)
    notice = page.locator("#notice")
    stale = page.locator("#answer-stale")
    with served(address) as (own, url):
        visit(name, url)
        ask(page, height="tall")
        expect(page.get_by_role("alert")).to_contain_text("'height' needs a number")
        ask(page, height="52", soil="sand")
        expect(page.locator("#label")).to_have_text("poppy")
        expect(page.locator("#status")).to_have_text("accepted")
        expect(page.locator(".rule")).to_contain_text("height")
        expect(page.locator(".concept.lit")).to_have_count(page.locator(".steps li").count())

        page.locator("#fields input").first.fill("53")
        expect(stale).to_contain_text("The row has changed")
        expect(page.get_by_label("Correct it")).to_be_hidden()
        press(page, "Classify again")
        correct(page, "POPPY")
        expect(notice).to_contain_text("Added “correction” to poppy.")
        press(page, "Undo")
        expect(notice).to_contain_text("Took “correction” out")
        assert own.info(name).objects == 30

        ask(page, height="900", soil="peat")
        expect(page.locator("#status")).to_have_text("unknown")
        expect(page.locator("#label")).to_have_text("None of the classes")
        page.get_by_label("Correct it").fill("bamboo")
        expect(page.locator("#correction")).to_contain_text("“bamboo” will be a new class.")
        page.keyboard.press("Enter")
        expect(notice).to_contain_text("to the new class bamboo")
        expect(page.locator("#label")).to_have_text("bamboo")
        expect(page.locator("[aria-current]")).to_contain_text("31 examples")
        assert [one.name for one in own.objects(name) if one.label == "bamboo"] == ["correction"]

        own.remove(name, "reed-1")
        come_back(page)
        expect(stale).to_contain_text("The classifier has changed")
        expect(page.locator("#fields input").last).to_have_value("peat")


def test_an_image_is_answered_along_a_lit_path_and_corrected(page, visit, db, name):
    db.copy("symbols", new_name=name)
    visit(name)
    pictures = page.locator("#explore .pictures img")
    expect(pictures).to_have_count(4)
    for picture in pictures.all():
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 20

    image = png_bytes(turned(draw_symbol("pump"), 30, 0.8))
    drop(page, {"scan.png": image})
    [answer] = db.classify(name, Pictures(("scan",), (None,), (image,)), explain=True)
    expect(page.locator("#label")).to_have_text("pump")
    expect(page.locator("#status")).to_have_text(answer.status)
    path = answer.explanation.path
    expect(page.locator(".concept.lit")).to_have_count(len(path))
    assert ids(page.locator(".concept.lit")) == {step.concept for step in path}
    expect(page.locator(".edge.lit")).to_have_count(len(path) - 1)
    page.locator(f'.concept[data-id="{path[-1].concept}"]').click()
    expect(page.locator("#explore .legend")).to_contain_text("pump")

    tab(page, "Classify")
    bed = {"name": "pump.png", "mimeType": "image/png", "buffer": png_bytes(draw_symbol("bed"))}
    page.get_by_label("Images to classify").set_input_files(bed)
    expect(page.locator("#answer").get_by_alt_text("pump.png").first).to_be_visible()
    learning = hold(page, "**/add/image*")
    correct(page, "bed")
    drop(page, {"next.png": png_bytes(draw_symbol("door"))})
    expect(page.locator("#label")).to_have_text("door")
    release(page, learning)
    expect(page.locator("#notice")).to_contain_text("to the new class bed")
    expect(page.locator("#answer").get_by_alt_text("next.png")).to_be_visible()
    correct(page, "gate")
    expect(page.locator("#label")).to_have_text("gate")
    labels = {one.name: one.label for one in db.objects(name)}
    assert (labels["pump.png"], labels["pump.png (2)"]) == ("pump", "bed")
    assert labels["next.png"] == "gate"


def test_the_address_holds_the_lattice_the_tab_the_concept_and_the_query(page, visit):
    visit("animals")
    assert TOKEN not in page.url
    search(page, "swims, eggs")
    expect(listed(page, "Objects")).to_have_text(["trout", "duck"])
    tab(page, "Cypher")
    run(page, "MATCH (o:Object {lattice: $lattice}) RETURN count(o) AS `a&b=c`")
    expect(page.locator("td")).to_have_text("5")
    page.reload()
    expect(page.locator("th")).to_have_text("a&b=c")
    page.go_back()
    expect(listed(page, "Objects")).to_have_text(["trout", "duck"])
    page.go_back()
    expect(page.locator("#explore h2").first).to_have_text("Top concept")


def test_every_name_can_be_read_and_found(page, visit, db, name):
    objects = [f"Café {number}" for number in range(130)] + [f"Øya {n}" for n in range(10)]
    db.build(name, latticedb.Context([[1, 0]] * 130 + [[0, 1]] * 10, objects, ["old", "new"]))
    visit(name)
    expect(page.locator(".below text", has_text="Øya")).to_have_count(10)
    press(page, "Show more: 40 others")
    expect(listed(page, "Objects")).to_have_text(objects)
    page.get_by_role("combobox", name="Search").fill("oya")
    page.get_by_role("option", name="Show more: 4 others").click()
    expect(page.locator("#matches li")).to_have_count(10)
    search(page, "cafe 129")
    expect(listed(page, "Intent")).to_have_text(["old"])


def test_a_large_iceberg_is_drawn_whole_dragged_and_downloaded(page, visit, db, name):
    info = db.build(name, latticedb.Context(~np.eye(7, dtype=bool)), min_support=3)
    visit(name)
    caption = f"An iceberg: {info.concepts} concepts with a support of 3 or more."
    expect(page.locator("#caption")).to_have_text(caption)
    assert ids(page.locator(".concept")) == {concept.id for concept in db.concepts(name)}
    assert info.concepts == 1 + 7 + 21 + 35 + 35

    def centre(concept):
        box = concept.locator(".disc").bounding_box()
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def places(picture):
        groups = ElementTree.fromstring(picture).iterfind(".//*[@data-id]")
        return {group.get("data-id"): group.get("transform") for group in groups}

    top = page.locator(".concept").first
    second = page.locator(".concept").nth(1)
    start = centre(second)
    before = places(downloaded(page, "Download SVG"))
    drag(page, start, (start[0] + 10, 60))
    assert centre(second)[0] == pytest.approx(start[0] + 10, abs=1)
    assert centre(top)[1] < centre(second)[1] < start[1], "it stays below its predecessor"
    after = places(downloaded(page, "Download SVG"))
    assert len(after) == info.concepts
    assert [id for id in after if after[id] != before[id]] == [second.get_attribute("data-id")]


def test_another_clients_change_is_announced_and_the_selection_is_kept(
    page, visit, served, db, address, name
):
    copy(db, "animals", address, name)
    with served(address) as (own, url):
        visit(name, url)
        search(page, "fur")
        expect(listed(page, "Objects")).to_have_text(["bat", "otter"])
        own.add(name, latticedb.Context([[1]], ["mole"], ["fur"]))
        expect(page.locator("#notice")).to_contain_text("was changed elsewhere, and now has 6")
        expect(listed(page, "Objects")).to_have_text(["mole", "bat", "otter"])
        expect(page.locator(".concept[aria-pressed=true] .support")).to_have_text("3")

        for objects in (["oak", "elm"], ["ash", "yew"]):  # each is a first revision
            own.drop(name)
            own.build(name, latticedb.Context([[1], [0]], objects, ["tall"]))
            come_back(page)
            expect(page.locator(".below text")).to_have_text(objects[::-1])
        own.drop(name)
        come_back(page)
        expect(page.get_by_text("The store has no lattice")).to_be_visible()


def test_a_store_is_filled_from_the_page(page, served, samples, tmp_path):
    (folder := tmp_path / "legend").mkdir()
    for label in ("lamp", "pump"):
        (folder / f"{label}.png").write_bytes(png_bytes(draw_symbol(label)))
    with served(tmp_path / "empty.db") as (own, url):
        page.goto(url)
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_text("This store has no lattices yet")).to_be_visible()
        press(page, "Try a sample context")
        expect(page.locator("#caption")).to_contain_text("The whole lattice")

        drop(page, {"broken.cxt": b"B\n\n3\n"})
        press(page, "Build")
        expect(page.get_by_role("alert")).to_have_text(re.compile(r"^broken\.cxt: "))
        drop(page, {"plants.csv": (samples / "plants.csv").read_bytes()})
        expect(page.get_by_label("Class column")).to_have_value("class")
        press(page, "Train")
        expect(page.locator("#explore .headline")).to_have_text("120 examples")

        page.get_by_role("link", name="+ New").click()
        page.get_by_label("A folder…").set_input_files(folder)
        press(page, "Train")
        expect(page.locator("#explore .headline")).to_have_text("2 examples")
        assert {one.label for one in own.objects("legend")} == {"lamp", "pump"}
        assert {info.name for info in own.list()} == {"animals", "plants", "legend"}


def test_the_cypher_box_runs_shipped_queries_and_ones_own(page, visit, db):
    visit("animals")
    tab(page, "Cypher")
    page.get_by_label("Query", exact=True).select_option("object-concepts")
    page.get_by_label("$object").fill("owl")
    press(page, "Run")
    expect(page.locator("tbody tr")).to_have_count(4)
    page.get_by_role("button", name="flies, eggs").click()
    expect(listed(page, "Objects")).to_have_text(["owl", "duck"])

    tab(page, "Cypher")
    run(page, "MATCH (o:Object {lattice: $lattice}) WHERE o.name = '$x' RETURN o.name")
    expect(page.locator("#result")).to_have_text("No rows match.")
    run(page, "UNWIND range(1, 1001) AS n RETURN n")
    expect(page.locator("#result")).to_contain_text("1,001 rows: the first 1,000 are shown")
    assert downloaded_rows(page, "Download CSV") == [{"n": str(n)} for n in range(1, 1002)]
    assert json.loads(downloaded(page, "Download JSON")) == [{"n": n} for n in range(1, 1002)]
    run(page, "MATCH (o:Object {lattice: $lattice}) DETACH DELETE o")
    expect(page.get_by_role("alert")).to_contain_text("read")
    assert len(db.objects("animals")) == 5


def test_an_edited_query_is_kept_and_reads_its_parameters_as_before(page, visit, db, name):
    db.build(name, latticedb.Context(np.eye(12, dtype=bool)))
    visit(name)
    tab(page, "Cypher")
    menu = page.get_by_label("Query", exact=True)
    editor = page.get_by_role("textbox", name="Cypher")
    menu.select_option("object-concepts")
    page.get_by_label("$object").fill("12")
    run(page, edited := f"{editor.input_value()}// mine")
    expect(page.locator("tbody tr")).to_have_count(2)
    menu.select_option("largest-concepts")
    expect(page.locator("#result-stale")).to_contain_text("The query has changed")
    menu.select_option(index=0)
    expect(editor).to_have_value(edited)
    expect(page.get_by_label("$object")).to_have_value("12")


def test_a_cancelled_query_stops_on_the_server(page, visit, served, db, address, name, monkeypatch):
    copy(db, "billion", address, name)
    started = threading.Event()
    ends = queue.Queue()
    query = latticedb.Database.query

    def watched(*arguments, **keywords):
        started.set()
        try:
            return query(*arguments, **keywords)
        except latticedb.LatticeDBError as error:
            ends.put(str(error))
            raise

    monkeypatch.setattr(latticedb.Database, "query", watched)
    with served(address) as (_, url):
        visit(name, url)
        tab(page, "Cypher")
        run(page, "MATCH (:Object {lattice: $lattice})-[*8]-(n) RETURN count(n.name)")
        assert started.wait(60)
        press(page, "Cancel")
        assert "cancelled" in ends.get(timeout=90)


def test_a_table_is_summed_up_and_a_legend_is_a_key(page, visit, db):
    visit("plants")
    tab(page, "Summary")
    summary = db.summary("plants")
    labels = [*(rule.label for rule in summary.rules), *summary.base]
    expect(page.locator("[aria-label=Rules] .named")).to_have_text(labels)
    expect(page.locator(".importances li").first).to_contain_text("height")

    visit("symbols")
    tab(page, "Key")
    expect(page.locator(".entry b")).to_have_text(SYMBOLS)
    trait = page.locator("#traits button").first
    having = db.objects("symbols", having=trait.get_attribute("value"))
    trait.click()
    expect(page.locator("#matching b")).to_have_text([one.label for one in having])
    assert 0 < len(having) < len(SYMBOLS)

    drop(page, {"plan.png": png_bytes(sheet_of(*SYMBOLS))})
    expect(page.locator("#label")).to_have_text("None of the classes")
    expect(page.locator("#steps")).to_be_empty()


def test_a_row_is_read_in_the_notation_of_its_table(page, visit, db, name, tmp_path):
    # The table has decimal commas, points between thousands, units, and NA as a region's name.
    header = "size;price;day;weight;region;note;class\n"
    rows = [
        f"{k + 4},{n};{k + 1}.{n}50;0{n + 1}/0{3 * k + 1}/2024;"
        f"{10 * k + n} kg;{region};{n};{label}\n"
        for k, label in enumerate(["low", "mid", "top"])
        for n, region in enumerate(["NA", "EU"] * 4)
    ]
    visit("symbols")
    drop(page, {f"{name}.csv": (header + "".join(rows)).encode()})
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("the day or the month first")
    page.get_by_label("Dates").select_option("Day first")
    press(page, "Train")
    expect(page.locator("#title")).to_have_text(name)

    cells = ["5,1", "2.500", "02/04/2024", "14 kg", "NA", "n/a"]
    (query := tmp_path / "query.csv").write_text(header + ";".join(cells) + ";\n")
    [answer] = db.classify(name, query, explain=True)
    with page.expect_response("**/classify/row*") as response:
        ask(page, **dict(zip(header.split(";"), cells, strict=False)))
    shown = response.value.json()["answer"]
    rule = answer.explanation.rule
    assert (shown["label"], shown["confidence"]) == ("mid", answer.confidence)
    expect(page.locator("#answer")).to_contain_text("read '2.500' as 2500")
    expect(page.locator(".rule")).to_contain_text(" and ".join(rule.conditions))
    expect(page.get_by_role("textbox", name="size")).to_have_attribute("placeholder", "4 to 6,7")


def test_names_that_look_like_markup_are_text(page, visit):
    visit(ODD_NAME)
    expect(page.locator("[aria-current] b")).to_have_text(ODD_NAME)
    expect(listed(page, "Examples").first).to_have_text(MARKUP)
    page.get_by_role("combobox", name="Search").fill("<script>")
    expect(page.locator("#matches li").first).to_have_text(f"{MARKUP}class")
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
    press = page.keyboard.press
    focused = page.locator(":focus")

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
    press("ArrowRight")
    tab_to("#fields input")
    page.keyboard.type("150")
    press("Enter")
    expect(page.locator("#label")).to_have_text("reed")


def test_the_page_says_that_the_server_has_stopped(page, visit, db):
    with serving(db) as url:
        visit("animals", url)
    come_back(page)
    expect(page.get_by_role("alert")).to_contain_text("Is `latticedb serve` still running?")


def test_busy_and_failed_states_say_what_is_going_on(page, visit):
    visit("symbols")
    held = hold(page, "**/classify/image*")
    alert = page.get_by_role("alert")
    drop(page, {"notes.png": b"not an image"})
    expect(page.locator("#busy")).to_have_text(re.compile(r"Classifying…\d+ s"))
    release(page, held)
    expect(alert).to_contain_text("image")
    expect(page.locator("#busy")).to_be_empty()
    page.keyboard.press("Escape")
    expect(alert).to_be_hidden()

    # The browser makes the huge file itself, so that its bytes need not be sent to it.
    huge = DROP.replace("new File([", f"new File([new Uint8Array({guard.MAX_UPLOAD + 1}), ")
    page.evaluate(huge, [["huge.png", ""]])
    expect(alert).to_have_text("huge.png is past the limit of 100 MB. Use the command line.")
