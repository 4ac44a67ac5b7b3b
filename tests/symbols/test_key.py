"""The default method for symbols: its paths, its second look, its reasons, and changes to it."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from latticedb import connect
from latticedb.classify.answer import Status
from latticedb.classify.classifier import Classifier
from latticedb.classify.training import Change, train
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.draw.labels import FONT_FILE
from latticedb.fca.lattice import Lattice
from latticedb.formats.images import png_bytes
from latticedb.images.copies import kanungo, turned
from latticedb.options import TrainOptions
from scripts import legends
from tests.classify.adding import extend
from tests.images.test_recognition import legend, noisy, pictures
from tests.symbols.test_traits import STRUCTURE, true_of

FEW = ["diode", "door", "lamp", "pump"]
BLANK = np.full((60, 60), 255, np.uint8)


def trained(samples, **options):
    return Classifier(train(samples, TrainOptions(**options)))


def explained(classifier, images):
    return classifier.classify(pictures([None] * len(images), images), explain=True)


@pytest.fixture(scope="module")
def key():
    """A classifier with one example of each of the demo's symbols."""
    return trained(legend(SYMBOLS))


def test_a_path_is_a_few_successors_and_states_only_true_traits(key):
    answers = explained(key, [draw_symbol(name, 150, angle=25) for name in STRUCTURE])
    lattice = Lattice(key.content.context)
    for name, answer in zip(STRUCTURE, answers, strict=True):
        path = answer.explanation.path
        assert (answer.label, answer.candidates[0]) == (name, name)
        assert 1 <= len(path) - 1 <= 8
        assert set(path[-1].intent) <= true_of(name)
        assert all(step.met and not step.missed for step in path[1:])
        for upper, lower in pairwise(lattice.closure(step.intent) for step in path):
            assert lower in lattice.successors(upper)


def test_shared_traits_are_true_of_both_the_query_and_its_class(key):
    broken = draw_symbol("lamp")
    broken[60:68, :40] = 255  # a gap in the left of its circle
    whole, damaged = (each.explanation for each in explained(key, [draw_symbol("lamp"), broken]))
    assert "4 enclosed areas" in whole.shared_traits
    assert "4 enclosed areas" not in damaged.shared_traits
    assert set(whole.shared_traits) | set(damaged.shared_traits) <= true_of("lamp")
    assert whole.decided_by == "likeness"
    assert any(line.startswith("Traits that it shares") for line in whole.lines())


def test_a_broken_line_does_not_lead_the_path_astray(key):
    image = draw_symbol("lamp")
    image[60:68, :40] = 255  # a gap in the left of its circle
    [answer] = explained(key, [image])
    assert answer.label == "lamp"
    assert "4 enclosed areas" not in answer.explanation.path[-1].intent


def test_the_reason_names_the_runner_up_and_a_second_look_only_if_there_was_one(key):
    for answer in explained(key, noisy(map(draw_symbol, SYMBOLS))):
        reason = answer.explanation.reason
        assert ("second look" in reason) == (answer.decided_by == "second look")
        assert ("Likeness chose" in reason) == (answer.decided_by == "likeness")
        assert reason.partition("Runner-up: ")[2].split()[0] in set(SYMBOLS) - {answer.label}


def test_near_twins_are_told_apart_by_a_second_look():
    twins = {
        name: image
        for name, image in legends.twins().items()
        if name.startswith(("circle", "npn", "pnp"))
    }
    drawings = legends.drawings(twins, 4, seed=0, upright=False)
    answers = trained(legends.examples(twins)).classify(drawings, explain=True)
    assert [each.label for each in answers] == list(drawings.labels)
    looked = [each for each in answers if each.decided_by == "second look" and each.candidates]
    assert sum("fits it better than" in each.explanation.reason for each in looked) >= 10


def test_size_tells_apart_classes_of_one_shape():
    images = [draw_symbol("lamp", 60), draw_symbol("lamp", 128), draw_symbol("door")]
    sized = trained(pictures(["small", "large", "door"], images))
    small, large, between, door = explained(
        sized,
        [*(draw_symbol("lamp", size, angle=20) for size in (58, 135, 88)), draw_symbol("door", 60)],
    )
    assert [(each.label, each.status) for each in (small, large, door)] == [
        (name, Status.ACCEPTED) for name in ("small", "large", "door")
    ]
    assert "small is nearer its size." in small.explanation.reason
    assert (between.status, set(between.candidates)) == (Status.AMBIGUOUS, {"small", "large"})


def test_coarse_pixels_do_not_hide_that_classes_have_one_shape():
    sizes = [50, 80, 128]
    sized = trained(pictures(list(map(str, sizes)), [draw_symbol("pump", at) for at in sizes]))
    answers = explained(sized, [draw_symbol("pump", 50, angle=at) for at in range(5, 120, 15)])
    assert {(each.label, each.status) for each in answers} == {("50", Status.ACCEPTED)}


def test_size_is_ignored_between_single_examples_of_different_shapes():
    twins = legends.twins()
    small = turned(twins["circle M"], 0, 0.6)
    both = trained(pictures(["M", "H"], [small, twins["circle H"]]))
    answers = explained(both, [turned(twins["circle H"], 0, 0.7), twins["circle M"]])
    assert [each.label for each in answers] == ["H", "M"]
    assert not any("size" in each.explanation.reason for each in answers)


def test_identical_classes_are_both_candidates_of_an_ambiguous_answer():
    images = [draw_symbol(name) for name in ("pump", "pump", "door")]
    [answer] = explained(trained(pictures(["a", "b", "door"], images)), noisy(images[:1]))
    assert (answer.status, answer.candidates) == (Status.AMBIGUOUS, ("a", "b"))
    assert "a cannot be told from b" in answer.explanation.reason


@pytest.mark.parametrize("names", [FEW, ["lamp", "pump"], ["lamp"]], ids=len)
def test_a_blank_or_unknown_symbol_is_given_no_trait_even_if_every_example_has_it(names):
    blank, unknown = explained(trained(legend(names)), [BLANK, draw_symbol("battery")])
    for answer in (blank, unknown):
        assert (answer.status, answer.candidates) == (Status.UNKNOWN, ())
        assert not any(step.intent or step.met for step in answer.explanation.path)
        assert not answer.explanation.examples
    assert "blank" in " ".join(blank.explanation.lines())
    assert "unlike every example" in " ".join(unknown.explanation.lines())


@pytest.mark.parametrize("count", [1, 2, 3])
def test_few_classes_do_not_accept_everything(count):
    known = SYMBOLS[9 : 9 + count]
    few = trained(legend(known))
    own = explained(few, noisy(map(draw_symbol, known * 3)))
    others = explained(few, [draw_symbol(name) for name in SYMBOLS if name not in known])
    assert all(each.status is Status.ACCEPTED for each in own)
    assert np.mean([each.status is Status.UNKNOWN for each in others]) >= 0.9


def test_identical_examples_do_not_make_a_scan_of_them_unknown():
    alike = trained(pictures(FEW * 40, [draw_symbol(name) for name in FEW] * 40))
    scans = [kanungo(draw_symbol(name), np.random.default_rng(0)) for name in FEW]
    assert [(each.label, each.status) for each in explained(alike, scans)] == [
        (name, Status.ACCEPTED) for name in FEW
    ]


def test_the_demos_whole_sheet_is_unknown(key, samples):
    [answer] = explained(key, [samples / "sheet.png"])
    assert (answer.status, answer.candidates) == (Status.UNKNOWN, ())


def test_an_answer_does_not_depend_on_its_batch(key):
    images = [*noisy(map(draw_symbol, SYMBOLS[:8])), BLANK]
    for image, answer in zip(images, explained(key, images), strict=True):
        [alone] = explained(key, [image])
        assert (alone.confidence, alone.explanation) == (answer.confidence, answer.explanation)


def test_adding_and_removing_a_class_keeps_the_other_concepts(db, name):
    db.train(name, legend(FEW), jobs=1)
    db.build(name)
    before = db.lattice(name, keep=0)
    concepts = {each.id: each.support for each in db.concepts(name)}
    db.add(name, pictures(["zebra"], [draw_symbol("stairs")], "new"))
    grown = db.lattice(name, keep=0)
    assert grown.head.key == before.head.key
    assert concepts.keys() < {each.id for each in db.concepts(name)}
    assert db.classify(name, noisy([draw_symbol("stairs")]))[0].label == "zebra"
    db.remove(name, "new0")
    after = db.lattice(name, keep=0)
    assert after.head.key == before.head.key
    assert {each.id: each.support for each in db.concepts(name)} == concepts
    assert after.content.recipe == before.content.recipe
    assert not db.check(name).faults


def test_adding_a_class_gives_what_training_with_it_would():
    whole = train(legend(FEW), TrainOptions())
    last = pictures(FEW[-1:], [draw_symbol(FEW[-1])], "new")
    grown, refitted = extend(train(legend(FEW[:-1]), TrainOptions()), last)
    assert not refitted
    assert {row.tobytes() for row in grown.features} == {row.tobytes() for row in whole.features}


def test_adding_or_removing_a_turned_copy_of_a_class_changes_the_symmetry():
    twin = pictures(["diode up"], [draw_symbol("diode", angle=90)], "new")
    grown, refitted = extend(train(legend(FEW), TrainOptions()), twin)
    answers = explained(Classifier(grown), [draw_symbol("diode", 100, angle=at) for at in (2, 88)])
    assert refitted and [each.label for each in answers] == ["diode", "diode up"]
    back, refitted = Change().apply(grown, ["new0"], ())
    [answer] = explained(Classifier(back), [draw_symbol("diode", angle=130)])
    assert refitted and (answer.label, answer.status) == ("diode", Status.ACCEPTED)


def test_cypher_finds_the_symbols_that_share_a_trait(embedded):
    embedded.train("key", legend(FEW), jobs=1)
    found = embedded.query(
        "key",
        """MATCH (o:Object {lattice: $lattice})-[:HAS]->(:Attribute {name: 'round outline'})
        RETURN DISTINCT o.class AS symbol ORDER BY symbol""",
    )
    assert [row["symbol"] for row in found.rows] == ["lamp", "pump"]


def test_classifying_loads_no_slow_library(tmp_path):
    with connect(tmp_path / "store.db") as db:
        db.train("key", legend(FEW), jobs=1)
    (tmp_path / "query.png").write_bytes(png_bytes(draw_symbol("lamp")))
    program = """
import sys, latticedb
print(latticedb.connect("store.db").classify("key", "query.png", explain=True)[0].label)
print({"sklearn", "skimage", "scipy.ndimage", "scipy.sparse", "scipy.spatial"} & set(sys.modules))
"""
    run = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert run.stdout.split() == ["lamp", "set()"]


def lettered(letter, outline="ellipse"):
    """An image, 100 pixels square, of a letter in an outline."""
    page = Image.new("L", (400, 400), 255)
    pen = ImageDraw.Draw(page)
    getattr(pen, outline)((60, 60, 340, 340), outline=0, width=9)
    pen.text((200, 200), letter, 0, ImageFont.truetype(FONT_FILE, 150), anchor="mm")
    return np.array(page.resize((100, 100), Image.Resampling.LANCZOS))


def test_a_letter_in_a_square_is_not_that_letter_in_a_circle():
    letters = list("MGAVEFPRBOQ")
    circles = trained(pictures(letters, [lettered(letter) for letter in letters]))
    own, square = explained(circles, [lettered("M"), lettered("M", "rectangle")])
    assert (own.label, own.status) == ("M", Status.ACCEPTED)
    assert (square.status, square.candidates) == (Status.UNKNOWN, ())


@pytest.mark.parametrize("letters", ["M", "MG"])
def test_another_letter_is_unknown_though_no_class_is_a_rival(letters):
    circles = trained(pictures(list(letters), [lettered(letter) for letter in letters]))
    images = [lettered("M"), lettered("N")]
    images += [kanungo(turned(each, 40, 1.3), np.random.default_rng(0)) for each in images]
    answers = explained(circles, images)
    assert [each.status for each in answers] == [Status.ACCEPTED, Status.UNKNOWN] * 2
    assert answers[1].confidence < 0.5
    assert "resembles M, but at a second look differs from it in the middle." in (
        answers[1].explanation.reason
    )


def test_an_added_bar_or_fill_is_located_and_an_added_wire_is_ignored():
    barred = lettered("M")
    filled = lettered("M")
    wired = lettered("M")
    barred[71:73, 40:60] = 0
    filled[45:55, 21:30] = 0
    wired[49:51, 6:16] = 0
    one = trained(pictures(["M"], [lettered("M")]))
    bar, fill, lead = explained(one, [barred, filled, wired])
    assert bar.explanation.reason.endswith("differs from it at the bottom.")
    assert fill.explanation.reason.endswith("differs from it at the left.")
    assert lead.status is Status.ACCEPTED


def test_a_detail_may_vary_as_much_as_it_does_among_the_examples():
    tags = trained(pictures(["tag"] * 4, [lettered(letter) for letter in "MEOA"]))
    assert explained(tags, [lettered("N")])[0].status is Status.ACCEPTED
