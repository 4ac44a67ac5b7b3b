import io
import zlib

import numpy as np
import pytest
from PIL import Image

from latticedb.errors import InputError, LimitError
from latticedb.formats.images import (
    page_count,
    png_bytes,
    read_image,
    read_page,
    read_region,
)

# An L, on a page of 300 × 150 pixels.
DRAWING = "6 6 6 24 re 6 6 18 6 re f"
BOX = "/MediaBox[0 0 72 36]"
PLACED = "/F 4/Rect[42 12 54 24]/AP<</N 5 0 R>>"
BUTTON = f"/Subtype/Widget/FT/Btn/Ff 65536/T(a){PLACED}"
FORM = "/AcroForm<</Fields[6 0 R]>>"


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def pdf(content=DRAWING, page=BOX, catalog="", more=(), kids="3 0 R"):
    """Objects are numbered from 1, so `more` begins at 5."""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {kids.count('R')}>>",
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R{page}>>",
        stream(content),
        *more,
    ]
    text = "%PDF-1.7\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + trailer).encode()


def annotated(entries, catalog="", page=BOX):
    square = stream("0 0 12 12 re f", "/Subtype/Form/BBox[0 0 12 12]")
    more = [square, f"<</Type/Annot{entries}>>"]
    return pdf(page=f"{page}/Annots[6 0 R]", catalog=catalog, more=more)


def assert_alike(content, pixels):
    np.testing.assert_allclose(read_image(content).astype(int), pixels, atol=2)


@pytest.fixture(scope="module")
def plain():
    pixels = np.full((150, 300), 255)
    pixels[25:125, 25:50] = pixels[100:125, 25:100] = 0
    return pixels


@pytest.mark.parametrize("catalog", ["", "/AcroForm<</Fields[]>>"])
@pytest.mark.parametrize(
    "subtype",
    [
        "Text",
        "Link",
        "FreeText",
        "Line",
        "Square",
        "Circle",
        "Polygon",
        "PolyLine",
        "Highlight",
        "Underline",
        "Squiggly",
        "StrikeOut",
        "Stamp",
        "Caret",
        "Ink",
        "Popup",
        "FileAttachment",
        "Redact",
        "Watermark",
    ],
)
def test_annotations_are_not_the_drawing(plain, subtype, catalog):
    assert_alike(annotated(f"/Subtype/{subtype}{PLACED}", catalog), plain)
    assert_alike(
        annotated(f"/Subtype/{subtype}/Rect[6 6 54 24]/C[1 0 0]/Contents(a)", catalog), plain
    )


@pytest.mark.parametrize("catalog", [FORM, "/AcroForm<</Fields[]>>", ""])
@pytest.mark.parametrize("field", ["/FT/Btn/Ff 65536", "/FT/Tx", "/FT/Sig"])
def test_a_field_shows_its_appearance(plain, field, catalog):
    """A page that was taken out of its document keeps its fields, but not the list of them."""
    filled = plain.copy()
    filled[50:100, 175:225] = 0
    assert_alike(annotated(f"/Subtype/Widget{field}/T(a){PLACED}", catalog), filled)


@pytest.mark.parametrize("catalog", [FORM, ""])
def test_a_hidden_field_stays_hidden(plain, catalog):
    assert_alike(annotated(BUTTON.replace("/F 4", "/F 2"), catalog), plain)


def test_a_filled_field_without_an_appearance_shows_its_value():
    field = "/Subtype/Widget/FT/Tx/T(a)/V(M)/DA(/Helv 12 Tf 0 g)/F 4/Rect[36 6 66 30]"
    assert read_image(annotated(field, FORM))[:, 150:].min() == 0


@pytest.mark.parametrize("unit", [0.5, 2, 12])
@pytest.mark.parametrize("indirect", [False, True])
def test_a_user_unit_gives_the_true_size(plain, unit, indirect):
    page = f"/UserUnit {'5 0 R' if indirect else unit}/MediaBox[0 0 {72 / unit} {36 / unit}]"
    content = f"{1 / unit:.9f} 0 0 {1 / unit:.9f} 0 0 cm {DRAWING}"
    assert_alike(pdf(content, page, more=[str(unit)]), plain)


def test_each_page_has_its_own_unit():
    second = f"<</Type/Page/Parent 2 0 R{BOX}/UserUnit 2>>"
    content = pdf(more=[second], kids="3 0 R 5 0 R")
    pages = [read_page(content, index) for index in range(page_count(content))]
    assert [page.shape for page in pages] == [(150, 300), (300, 600)]


def test_a_user_unit_is_found_in_a_compressed_object_stream():
    packed = zlib.compress(f"3 0 <</Type/Page/Parent 2 0 R{BOX}/UserUnit 2>>".encode())
    content = b"%PDF-1.7\n"
    rows = {0: "00000000", 3: "02000400"}
    for number, body in {
        1: b"<</Type/Catalog/Pages 2 0 R>>",
        2: b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        4: b"<</Type/ObjStm/N 1/First 4/Filter/FlateDecode/Length %d>>stream\n%b\nendstream"
        % (len(packed), packed),
    }.items():
        rows[number] = f"01{len(content):04x}00"
        content += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    table = "".join(rows[number] for number in range(5)) + f"01{len(content):04x}00>"
    index = stream(table, "/Type/XRef/Size 6/W[1 2 1]/Root 1 0 R/Filter/ASCIIHexDecode")
    content += f"5 0 obj\n{index}\nendobj\nstartxref\n{len(content)}\n%%EOF".encode()
    assert read_page(content, 0).shape == (300, 600)


def test_the_limit_counts_the_true_size():
    with pytest.raises(LimitError):
        read_image(pdf(page=f"{BOX}/UserUnit 75000"))


@pytest.mark.parametrize("turns", range(4))
def test_a_page_is_cropped_and_turned_with_its_fields(plain, turns):
    page = f"/MediaBox[-36 -36 144 144]/CropBox[6 0 60 36]/Rotate {90 * turns}"
    filled = plain.copy()
    filled[50:100, 175:225] = 0
    assert_alike(annotated(BUTTON, FORM, page), np.rot90(filled[:, 25:250], -turns))


@pytest.mark.parametrize("turns", range(2))
def test_a_region_is_the_same_place_drawn_larger(turns):
    content = annotated(BUTTON, FORM, f"{BOX}/UserUnit 2/Rotate {90 * turns}")
    expected = read_image(content)[40:220, 30:110].repeat(3, 0).repeat(3, 1)
    np.testing.assert_allclose(read_region(content, 0, (30, 40, 110, 220), 3), expected, atol=2)
    assert read_region(png_bytes(expected), 0, (0, 0, 1, 1), 3) is None
    with pytest.raises(InputError, match="nothing of the page"):
        read_region(content, 0, (900, 0, 990, 9), 3)


def test_a_layer_that_is_switched_off_is_not_drawn(plain):
    page = f"{BOX}/Resources<</Properties<</a 5 0 R>>>>"
    layers = "/OCProperties<</OCGs[5 0 R]/D<</OFF[5 0 R]>>>>"
    content = f"{DRAWING} /OC /a BDC 42 12 12 12 re f EMC"
    assert_alike(pdf(content, page, layers, ["<</Type/OCG/Name(a)>>"]), plain)


@pytest.mark.parametrize(
    "before",
    [b"\xef\xbb\xbf", b"\r\n", b"Content-Type: application/pdf\r\n\r\n", b"<br />", bytes(1000)],
    ids=range(5),
)
def test_bytes_before_the_header_are_skipped(plain, before):
    assert_alike(before + pdf(), plain)


def test_an_image_that_holds_a_pdf_is_an_image():
    assert read_image(png_bytes(np.zeros((2, 3), np.uint8), {"a": pdf().decode()})).shape == (2, 3)
    svg = b'<svg viewBox="0 0 1 1"><desc><![CDATA[%b]]></desc></svg>' % pdf()
    assert (page_count(svg), read_image(svg).shape) == (1, (512, 512))


@pytest.mark.parametrize("ink", ["1 1 0 rg", "0 1 1 rg", "0 0 1 0 k", "1 0.7 1 rg"])
def test_coloured_ink_is_dark(plain, ink):
    assert np.array_equal(read_image(pdf(f"{ink} {DRAWING}")) < 215, plain == 0)


def test_one_short_yellow_hairline_on_a_large_page_stays_visible():
    content = pdf("1 1 0 RG 0 w 9 9 m 12 9 l S", "/MediaBox[0 0 2000 100]")
    assert read_image(content).min() < 215


def test_grey_keeps_its_level():
    assert read_image(pdf(f"0.8 g {DRAWING}")).min() == 204
    scan = np.random.default_rng(0).integers(0, 2, (75, 100)).astype(bool)
    Image.fromarray(scan).save(file := io.BytesIO(), "PDF", resolution=300)
    assert np.array_equal(read_image(file.getvalue()), 255 * scan)


def test_too_many_pages_are_refused():
    with pytest.raises(LimitError, match="10,001 pages"):
        page_count(pdf(kids="3 0 R " * 10_001))
