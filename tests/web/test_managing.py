"""Looking after lattices on the page, and a page that stays true when things go wrong."""

import json
import re
import uuid

import pytest
from playwright.sync_api import expect

import latticedb
from latticedb import Context
from latticedb.errors import NameTakenError, NotFoundError
from tests.web.pages import come_back, downloaded, drag, drop, hold, press, release, tab
from tests.web.serving import TOKEN

STAFF = {"ann": "read pay", "bob": "read pay", "cy": "read edit", "dee": "edit"}


def context_of(rows):
    names = sorted({name for has in rows.values() for name in has.split()})
    return Context([[name in has.split() for name in names] for has in rows.values()], rows, names)


def pairs_of(rows):
    lines = (f"{user},{right}\n" for user, has in rows.items() for right in has.split())
    return "".join(["user,permission\n", *lines]).encode()


def choose(page, content):
    file = {"name": "today.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("#sync-file").set_input_files(file)


def answer(page, action, name=None):
    if name:
        page.get_by_label("New name").fill(name)
    page.get_by_role("dialog").get_by_role("button", name=action).click()


@pytest.fixture
def staff(served, address, name, visit):
    """The page on a small lattice of its own, in each kind of store."""
    with served(address) as (own, url):
        own.build(name, context_of(STAFF))
        visit(name, url)
        yield own


def test_factors_are_shown_and_lead_to_the_diagram(page, staff):
    tab(page, "Factors")
    expect(page.locator("#factors .headline")).to_have_text("3 factors")
    expect(page.locator("#factors tbody tr").first.locator("td")).to_have_text(
        ["1", "pay, read", "2", "4", "57%"]
    )
    page.locator("#coverage").select_option("80%")
    expect(page.locator("#factors .headline")).to_have_text("2 factors")
    press(page, "pay, read")
    expect(page.locator("#explore .headline")).to_have_text("2 objects")


def test_a_sync_is_shown_first_and_a_mass_removal_needs_agreement(page, staff, name):
    tab(page, "Manage")
    choose(page, pairs_of(STAFF | {"eve": "pay"}))
    press(page, "Read as pairs")  # so few rows could also be a table; the next sync remembers
    expect(page.locator("#sync-result")).to_contain_text("1 object would be added")
    assert staff.info(name).objects == 4
    page.locator("#sync-result button").click()
    expect(page.locator("#sync-result")).to_contain_text("Synced.1 object added")
    assert staff.info(name).objects == 5

    choose(page, pairs_of({"ann": "read pay", "bob": "read pay"}))
    page.locator("#sync-result button").click()
    expect(page.locator("#failure")).to_contain_text("lacks 3 of the 5 objects")
    assert staff.info(name).objects == 5
    press(page, "Sync anyway")
    expect(page.locator("#sync-result")).to_contain_text("3 objects removed")
    assert staff.info(name).objects == 2


def test_a_lattice_is_renamed_with_its_notes_and_removed_after_a_question(page, staff, name):
    new_name = f"{name}-renamed"
    staff._client.change_note(name, "own", lambda _: "kept")
    tab(page, "Manage")
    press(page, "Rename the lattice")
    answer(page, "Rename", new_name)
    expect(page.locator("#title")).to_have_text(new_name)
    assert staff._client.notes(new_name)["own"] == "kept"
    assert not staff.check(new_name).faults
    with pytest.raises(NotFoundError):
        staff.info(name)
    staff.build(name, context_of(STAFF))
    with pytest.raises(NameTakenError):
        staff.move(new_name, name)

    press(page, "Remove the lattice")
    expect(page.get_by_role("dialog")).to_contain_text("deletes 4 objects")
    answer(page, "Cancel")
    assert staff.info(new_name).objects == 4
    press(page, "Remove the lattice")
    answer(page, "Remove")
    expect(page.locator("#start")).to_be_visible()
    assert new_name not in [one.name for one in staff.list()]


def test_a_renamed_lattice_keeps_its_query_and_its_links(page, served, neo4j_address, name, visit):
    label = f"User{uuid.uuid4().hex}"
    new_name = f"{name}-renamed"
    with served(neo4j_address) as (own, url):
        bolt = own._client.store.bolt

        def cypher(text):
            return bolt.write(lambda tx: tx.run(text).values())

        try:
            cypher(f"CREATE (:{label} {{name: 'ann', may: 'pay'}})")
            cypher(f"CREATE (:{label} {{name: 'bob', may: 'read'}})")
            own.build(name, cypher=f"MATCH (u:{label}) RETURN u.name AS user, u.may AS right")
            own.link(name, to=f"{label}.name", type="HAS_ROLE")
            own.move(name, new_name)
            cypher(f"CREATE (:{label} {{name: 'cy', may: 'pay'}})")
            visit(new_name, url)
            tab(page, "Manage")
            press(page, "Compare with this query")
            page.locator("#sync-result button").click()
            expect(page.locator("#sync-result")).to_contain_text("Synced.1 object added")
            linked = f"MATCH (u:{label})-[:HAS_ROLE]->(c) RETURN u.name, c.intent ORDER BY u.name"
            assert cypher(linked) == [["ann", ["pay"]], ["bob", ["read"]], ["cy", ["pay"]]]
        finally:
            cypher(f"MATCH (u:{label}) DETACH DELETE u")


def test_classes_are_listed_renamed_merged_and_removed(
    page, served, address, name, visit, tmp_path
):
    table = tmp_path / "pets.csv"
    table.write_text("id,fur,class\na,yes,cat\nb,yes,kat\nc,no,fish\nd,no,eel\n")
    with served(address) as (own, url):
        own.build(name, table, label="class")
        visit(name, url)
        tab(page, "Manage")
        classes = page.locator("#class-list span")
        expect(classes).to_have_text(["cat", "eel", "fish", "kat"])
        press(page, "Rename eel")
        answer(page, "Rename", "snake")
        expect(classes).to_have_text(["cat", "fish", "kat", "snake"])
        press(page, "Rename kat")
        answer(page, "Rename", "cat")
        answer(page, "Merge")
        expect(page.locator("#class-list li").first).to_contain_text("cat2 objects")
        press(page, "Remove fish")
        answer(page, "Remove")
        expect(classes).to_have_text(["cat", "snake"])
        assert own.info(name).objects == 3


def test_the_form_keeps_its_choices_and_offers_what_a_refusal_names(page, staff, name):
    rows = "".join(
        f"{size},{kind},{1 + at}.500\n" for at, (size, kind) in enumerate(["sx", "ly"] * 4)
    )
    page.get_by_role("link", name="+ New").click()
    drop(page, {"boxes.csv": f"size,class,mass\n{rows}".encode()})
    expect(page.get_by_label("Class column")).to_have_value("class")
    page.get_by_label("Class column").select_option("size")
    page.locator("#recipe summary").click()
    with page.expect_response("**/columns?*"):
        page.get_by_label("Decimal mark").select_option(",")
    expect(page.locator("#busy p")).to_have_count(0)
    expect(page.get_by_label("Class column")).to_have_value("size")
    page.get_by_label("Decimal mark").select_option(".")
    page.locator("[name=make]").select_option("lattice")
    page.locator("[name=lattice]").fill(name)
    press(page, "Build")
    expect(page.locator("#failure")).to_contain_text("choose “Replace”")
    press(page, "Replace")
    expect(page.locator("#title")).to_have_text(name)
    assert staff.lattice(name).content.classes == ["l", "s"]


def test_an_ambiguous_number_is_settled_from_the_message(page, served, tmp_path):
    rows = "".join(f"{at % 9 + 1},500;{'xy'[at % 2]}\n{at + 1};x\n" for at in range(9))
    with served(tmp_path / "own.db") as (own, url):
        page.goto(f"{url}?token={TOKEN}")
        drop(page, {"masses.tsv": f"mass;kind\n{rows}".replace(";", "\t").encode()})
        expect(page.locator("#failure")).to_contain_text("“Decimal mark”")
        press(page, "Decimal comma")
        expect(page.get_by_label("Class column")).to_contain_text("mass")
        press(page, "Build")
        expect(page.locator("#title")).to_have_text("masses")
        assert own.lattice("masses").content.features.max() == 9.5


def test_a_double_click_builds_once(page, staff, name):
    page.get_by_role("link", name="+ New").click()
    drop(page, {"one.cxt": b"B\n\n1\n1\n\na\nx\nX\n"})
    page.locator("[name=lattice]").fill(f"{name}-one")
    sent = []
    page.on("request", lambda request: "/create" in request.url and sent.append(request))
    held = hold(page, "**/create?*")
    page.locator("#create").dblclick()
    release(page, held)
    expect(page.locator("#title")).to_have_text(f"{name}-one")
    expect(page.locator("#failure")).to_be_hidden()
    assert len(sent) == 1


def test_search_answers_from_the_store_as_it_is_and_from_the_starts_of_words(
    page, staff, name, address
):
    page.locator("#search").fill("and")
    expect(page.locator("#matches")).to_contain_text("Nothing is named")
    with latticedb.connect(address) as other:
        other.add(name, context_of({"Koriander": "pay", "Lee Anders": "read edit"}))
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("has=edit"))
    page.locator("#search").fill("ande")
    expect(page.locator("#matches span")).to_have_text(["Lee Anders"])


def test_a_failed_click_keeps_the_selection_and_a_change_during_an_outage_is_announced(
    page, staff, name
):
    for pattern in ("**/page/**", "**/api/**"):
        page.route(pattern, lambda route: route.abort())
    come_back(page)
    page.locator("#explore [aria-label=Successors] button", has_text="edit").click()
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    assert "has=" not in page.url
    staff.add(name, context_of({"eve": "edit"}))
    page.unroute_all()
    come_back(page)
    expect(page.locator("#explore .headline")).to_have_text("5 objects")
    expect(page.locator("#notice")).to_contain_text("now has 5 objects")
    expect(page.locator("#notice")).to_be_visible()
    expect(page.locator("#failure")).to_be_hidden()


def test_any_column_of_attributes_links_and_a_download_has_the_rows_on_screen(page, staff, name):
    tab(page, "Cypher")
    expect(page.locator("#query")).not_to_be_empty()
    page.locator("#query").fill(
        "MATCH (c:Concept {lattice: $lattice}) WHERE c.support = 3 RETURN c.intent, ['ann'] AS who"
    )
    press(page, "Run")
    expect(page.locator("#result td")).to_have_text(["read", "ann"])
    staff.add(name, context_of({"eve": "read"}))
    assert json.loads(downloaded(page, "Download JSON")) == [{"c.intent": ["read"], "who": ["ann"]}]
    page.locator("#result td button").click()
    expect(page).to_have_url(re.compile("has=read"))


def test_a_dragged_concept_stays_after_a_reload_until_the_layout_is_reset(page, visit):
    visit("animals")
    top = page.locator("#diagram .concept").first
    before = top.get_attribute("style")
    box = top.locator(".halo").bounding_box()
    x = box["x"] + box["width"] / 2
    y = box["y"] + box["height"] / 2
    drag(page, (x, y), (x + 90, y))
    dragged = top.get_attribute("style")
    assert dragged != before
    page.reload()
    expect(top).to_have_attribute("style", dragged)
    press(page, "Reset layout")
    expect(top).to_have_attribute("style", before)


def test_a_wrong_token_is_called_wrong(page, url):
    page.goto(url)
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.locator("#wrong-token")).to_be_hidden()
    page.get_by_label("Token").fill("another")
    press(page, "Open")
    expect(page.locator("#wrong-token")).to_be_visible()


def test_a_concept_with_very_many_successors_is_not_expanded_whole(
    page, served, tmp_path, visit, monkeypatch
):
    monkeypatch.setattr("latticedb.web.lattices._EXPANSION_BYTES", 0)
    with served(tmp_path / "own.db") as (own, url):
        own.build("wide", context_of({f"o{at}": f"a{at}" for at in range(150)}), on_demand=True)
        visit("wide", url)
        successors = page.locator("#explore [aria-label=Successors]")
        expect(successors.locator("h2")).to_contain_text("over 100")
        successors.get_by_role("button", name="Show more").click()
        expect(successors.locator("li")).to_have_count(150)
        expect(successors.get_by_role("button", name="Show more")).to_be_hidden()
        assert own.info("wide").concepts == 1
