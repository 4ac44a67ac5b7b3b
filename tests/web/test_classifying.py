"""The Classify, Summary and Key tabs as an analyst meets them, in Chromium, on both stores."""

import sqlite3
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from latticedb.demo.symbols import draw_symbol
from latticedb.formats.images import png_bytes
from latticedb.images.copies import turned
from tests.web.pages import ask, correct, downloaded, downloaded_rows, drop, press, tab
from tests.web.serving import MARKUP, SYMBOLS, copy


@pytest.fixture
def opened(visit, served, db, address, name):
    """`opened(source)` shows a copy of a shared lattice, and gives the store that has it."""
    with served(address) as (own, url):

        def opened(source):
            copy(db, source, address, name)
            visit(name, url)
            return own

        yield opened


def loans():
    """A table without ids, in which few loans are late."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"debt": rng.integers(0, 100, 300), "job": rng.choice([*"abc"], 300)})
    risk = frame["debt"] + 30 * (frame["job"] == "a") + rng.normal(0, 10, 300)
    return frame.assign(risk=risk.round(1), late=np.where(risk > 90, "yes", "no"))


def numbers(locator):
    return [Decimal(text.replace("−", "-").replace(",", "")) for text in locator.all_inner_texts()]


def corrections(page):
    return page.get_by_role("list", name="Corrections").get_by_role("listitem")


def test_a_dropped_table_is_classified_whole_and_downloaded(page, opened, name, tmp_path):
    own = opened("plants")
    text = f"id,soil,height,label\na,clay,14,=1+1\nb,sand,150,{MARKUP}\nc,clay,51,\nd,clay,tall,\n"
    (file := tmp_path / "new.csv").write_text(text)
    drop(page, {"new.csv": text.encode()})
    rows = page.locator("#batch tbody tr")
    expect(rows.locator("td:nth-child(2)")).to_have_text(["daisy", "reed", "poppy", "–"])
    expect(rows.last).to_contain_text("'height' needs a number")

    saved = downloaded_rows(page, "Download CSV")
    assert [row["label"] or None for row in saved] == [
        one.label for one in own.classify(name, file)
    ]
    assert [row["input label"] for row in saved] == ["'=1+1", MARKUP, "", ""]
    assert "height" in saved[1]["reason 1"]
    assert saved[3]["status"] == "unreadable"

    page.locator("#batch").get_by_role("button", name="reed 1").click()
    expect(rows).to_have_count(1)
    rows.click()
    expect(page.locator("#label")).to_have_text("reed")
    expect(page.locator("#answer-stale")).to_be_hidden()
    correct(page, "poppy")
    expect(page.locator("#batch")).to_contain_text("The classifier has changed")
    press(page, "Classify them again")
    expect(rows.nth(1)).to_contain_text("Decided by the added example correction")

    drop(page, {"other.csv": b"wings,class\n2,bird\n0,fish\n"})
    expect(page.get_by_role("alert")).to_contain_text("no column 'height'")
    press(page, "Start something new instead")
    expect(page.get_by_label("Class column")).to_have_value("class")


def test_many_images_are_classified_and_downloaded(page, opened):
    opened("symbols")
    files = {f"{at}.png": png_bytes(draw_symbol(label)) for at, label in enumerate(SYMBOLS)}
    drop(page, files | {"broken.png": b"no image"})
    expect(page.locator("#batch td:nth-child(2)")).to_have_text([*SYMBOLS, "–"])
    assert [row["label"] for row in downloaded_rows(page, "Download CSV")] == [*SYMBOLS, ""]
    press(page, "1.png")
    expect(page.locator("#label")).to_have_text(SYMBOLS[1])


@pytest.mark.parametrize("label", ["late", "risk"])
def test_the_bars_add_up_and_the_summary_agrees_with_the_table(page, opened, db, name, label):
    frame = loans()[["debt", "job", label]]
    db.train(f"{name}-source", frame, label=label)
    own = opened(f"{name}-source")
    ask(page, debt="85", job="a")
    expect(page.locator(".waterfall li").last).to_contain_text("Sum")
    *steps, total = numbers(page.locator(".waterfall b"))
    assert len(steps) > 1
    assert sum(steps) == total
    [answer] = own.classify(name, pd.DataFrame({"debt": [85], "job": ["a"]}), probabilities=True)
    if label == "risk":
        assert float(total) == pytest.approx(answer.value)
    else:
        log_odds = float(total)
        assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(answer.probabilities["yes"])

    tab(page, "Summary")
    rules = page.locator("[aria-label=Rules] tbody tr:has(.chips)")
    expect(rules.first).to_be_visible()
    for rule in rules.all()[:5]:
        # pandas finds the rows that meet the rule as shown. The resolver reads a bare a as "a".
        met = frame
        for condition in rule.locator("li").all_inner_texts():
            test = condition.replace("≤", "<=").replace("≥", ">=").replace("≠", "!=")
            met = met.query(test.replace(" = ", " == "), resolvers=[{one: one for one in "abc"}])
        _, examples, part = (
            cell.evaluate("cell => cell.firstChild.textContent")
            for cell in rule.locator(".number").all()
        )
        assert int(examples) == len(met)
        truth = met["risk"].mean() if label == "risk" else (met["late"] == "yes").sum()
        assert float(part) == pytest.approx(truth, rel=0.005)
    if label == "late":
        late = page.locator("[aria-label=Classes] tr", has_text="yes").locator(".number")
        scores = own.summary(name).classes[1].held_out
        count = str((frame["late"] == "yes").sum())
        expect(late).to_have_text([count, count, f"{scores.recall:.0%}", f"{scores.precision:.0%}"])

    engine = sqlite3.connect(":memory:")
    pd.DataFrame({"debt": [85], "job": ["a"]}).to_sql("input", engine, index=False)
    result = pd.read_sql(downloaded(page, "Download SQL").decode(), engine)
    engine.close()
    assert result["value" if label == "risk" else "score_yes"][0] == pytest.approx(float(total))


def test_a_second_correction_replaces_the_first_and_any_is_taken_back(page, opened, name):
    own = opened("symbols")
    door = {"scan.png": png_bytes(turned(draw_symbol("door"), 30, 0.8))}

    def added():
        return [one.label for one in own.objects(name) if one.name.startswith("scan")]

    drop(page, door)
    correct(page, "lamp")
    expect(page.locator("#label")).to_have_text("lamp")
    tab(page, "Key")
    drop(page, door)
    correct(page, "door")
    expect(page.locator("#notice")).to_contain_text("replaces the earlier correction to lamp")
    assert added() == ["door"]
    press(page, "Undo")
    expect(corrections(page).locator("b")).to_have_text(["lamp"])

    page.reload()
    corrections(page).get_by_role("button", name="Change").click()
    page.get_by_label("Change it to").fill("gate")
    page.keyboard.press("Enter")
    expect(corrections(page).locator("b")).to_have_text(["gate"])
    assert added() == ["gate"]
    press(page, "Take back")
    expect(corrections(page)).to_have_count(0)
    assert added() == []


def test_a_row_of_a_table_without_ids_is_corrected_twice_and_taken_back(page, visit, db, name):
    db.train(name, loans().drop(columns="risk"), label="late")
    visit(name)
    ask(page, debt="5", job="b")
    for label in ("yes", "unsure"):
        correct(page, label)
        expect(page.locator("#label")).to_have_text(label)
    expect(corrections(page)).to_have_count(1)
    expect(corrections(page)).to_contain_text("debt = 5, job = b")
    press(page, "Take back")
    expect(corrections(page)).to_have_count(0)
    assert db.info(name).objects == 300


def test_a_class_stays_in_the_key_until_it_is_known_to_differ(page, opened):
    opened("symbols")
    tab(page, "Key")
    page.locator("#traits").get_by_role("button", name="has a triangle").click()
    expect(page.locator("#matching b")).to_have_text(["pump"])
    expect(page.locator("#possible .entry", has_text="diode")).to_contain_text("Not known")
    page.locator("#traits").get_by_role("button", name="has a triangle").click()
    for trait in ("round outline", "no solid part"):
        page.locator("#traits").get_by_role("button", name=trait).click()
    expect(page.locator(".entry b", has_text="lamp")).to_be_visible()
    expect(page.locator(".entry b", has_text="diode")).to_have_count(0)


def test_a_failed_summary_says_so_and_is_tried_again(page, visit):
    visit("plants")
    refusal = {"status": 503, "json": {"error": "The store is down."}}
    page.route("**/page/summary?*", lambda route: route.fulfill(**refusal), times=1)
    tab(page, "Summary")
    expect(page.locator("#summary")).to_contain_text("The store is down.")
    page.locator("#summary").get_by_role("button", name="Try again").click()
    expect(page.locator("#summary .headline")).to_contain_text("rule")


@pytest.mark.parametrize(("lattice", "tool"), [("plants", "Summary"), ("symbols", "Key")])
def test_summary_and_key_fit_a_narrow_screen(page, visit, lattice, tool):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(lattice)
    tab(page, tool)
    expect(page.locator("#summary .headline")).to_be_visible()
    for part in page.locator("#summary :is(section, table, .entry)").all():
        box = part.bounding_box()
        assert box["width"] > 300
        assert box["x"] + box["width"] <= 390
