"""The four formats show the same picture, and a legend's has its symbols."""

import io
import re
from base64 import b64decode
from xml.etree.ElementTree import parse

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation

from latticedb import Context
from latticedb.content import Attribute, Content, Example
from latticedb.draw.key import identification_key, one_object_per_class, with_pictures
from latticedb.draw.pdf import to_pdf
from latticedb.draw.picture import picture_bytes
from latticedb.draw.scene import arrange
from latticedb.draw.sketch import sketch_lattice
from latticedb.draw.svg import to_png
from latticedb.draw.tikz import to_tikz
from latticedb.draw.tree import arrange_key
from latticedb.errors import InputError

SVG = "{http://www.w3.org/2000/svg}"
NAMES = [r"$x$ 5% \input{a} #_&", "größer ≥ 3", "ɑβ"]
ODD = Context([[1, 1, 0], [0, 1, 1], [1, 0, 0]], ["a--b", "<c>", "d"], NAMES)


def bar(width):
    pixels = np.full((40, 40), 255, np.uint8)
    pixels[5:35, 5 : 5 + width] = 0
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


LEGEND = Content(
    tuple(Example(f"{label}/{n}", label, raw=bar(5 + 5 * n)) for n, label in enumerate("aaab")),
    tuple(map(Attribute, ["round", "filled", "tall"])),
    np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0], [0, 0, 1]], bool),
    np.empty((4, 0)),
)
KEY = with_pictures(sketch_lattice(one_object_per_class(LEGEND).context), LEGEND)


@pytest.mark.parametrize(
    "arranged",
    [
        lambda: arrange(sketch_lattice(ODD, 1)),
        lambda: arrange(KEY),
        lambda: arrange_key(identification_key(LEGEND)),
    ],
)
def test_a_pdf_has_the_ink_of_the_png_and_its_names_as_text(arranged):
    scene = arranged()
    page = pypdfium2.PdfDocument(to_pdf(scene))[0]
    png = Image.open(io.BytesIO(to_png(scene))).convert("L")
    pdf = page.render(2 / scene.points).to_pil().convert("L").resize(png.size)
    for one, other in (png, pdf), (pdf, png):
        near = binary_dilation(np.asarray(other) < 220, iterations=3)
        assert near[np.asarray(one) < 128].mean() > 0.99
    text = page.get_textpage().get_text_range()
    assert all(line.text in text for line in scene.texts)


def test_a_letter_that_no_font_has_is_not_printed_as_a_box():
    with pytest.raises(InputError, match=r"No font.*\.svg"):
        picture_bytes(sketch_lattice(Context([[1]], ["\U0010fffd"])), ".pdf")


def test_tikz_has_every_edge_and_names_stay_text():
    scene = arrange(sketch_lattice(ODD))
    tex = to_tikz(scene).decode()
    edges = re.findall(r"\\draw\[cover.*\] \((.*),(.*)\) -- \((.*),(.*)\);", tex)
    assert [tuple(map(float, edge)) for edge in edges] == scene.strokes[0].lines
    assert set(re.findall(r"\\node.*\) \{(.*)\};", tex)) == {
        r"\$x\$ 5\% \textbackslash{}input\{a\} \#\_\&",
        r"größer $\ge$ 3",
        *("a{-}{-}b", "$<$c$>$", "d"),
    }
    assert "β" not in tex
    assert tex.count("cycle") == 4  # two letters, each with an outline and a hole or two


def test_tikz_traces_each_picture():
    scene = arrange(KEY)
    traced = re.findall(r"\\fill\[black\] (.*);", to_tikz(scene).decode())
    sizes = [np.ptp(np.array(re.findall(r"\((.*?),(.*?)\)", one), float), axis=0) for one in traced]
    assert np.array(sorted(map(tuple, sizes))) == pytest.approx(
        np.array([[12, 36], [24, 36]]), abs=1
    )


def test_a_class_is_drawn_at_its_shared_attributes_with_its_typical_picture():
    pictured = {
        node.objects: (node.attributes, node.pictures) for node in KEY.nodes if node.objects
    }
    assert pictured == {("a",): (("round",), (bar(10),)), ("b",): (("tall",), (bar(20),))}
    by_example = with_pictures(sketch_lattice(LEGEND.context), LEGEND)
    assert {node.objects for node in by_example.nodes} == {(), ("a",), ("a/0",), ("b",)}


def test_a_classifier_of_symbols_is_drawn_with_each_class_once(embedded, samples, tmp_path):
    files = sorted((samples / "legend").iterdir())[:5]
    (legend := tmp_path / "legend").mkdir()
    for file in files:
        (legend / file.name).write_bytes(file.read_bytes())
    embedded.train("one", legend)
    for layout, title in (None, "Identification key"), ("layered", "Hasse diagram"):
        embedded.draw("one", tmp_path / "key.svg", layout=layout)
        svg = parse(tmp_path / "key.svg")
        titles = [one.text for one in svg.iter(f"{SVG}title")]
        assert titles[0].startswith(title)
        assert not any(one.startswith("Support 0") for one in titles)
        pictures = {b64decode(one.get("href").split(",")[1]) for one in svg.iter(f"{SVG}image")}
        assert len(pictures) == 5
        assert {file.stem for file in files} <= {text.text for text in svg.iter(f"{SVG}text")}


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf", "tex"])
def test_a_picture_is_drawn_again_unless_it_was_edited(embedded, tmp_path, suffix):
    file = tmp_path / f"one.{suffix}"
    embedded.build("one", ODD)
    embedded.draw("one", file)
    first = file.read_bytes()
    embedded.draw("one", file, aoc=True, layout="additive")
    assert file.read_bytes() != first
    file.write_bytes(first + b"\n")
    with pytest.raises(InputError, match="replace=True"):
        embedded.draw("one", file)
