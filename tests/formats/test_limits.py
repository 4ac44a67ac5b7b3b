"""Small files that claim to be huge, and seeded damage to good ones."""

import io
import random
import struct
import warnings
import zipfile
import zlib

import numpy as np
import openpyxl
import pytest
from PIL import Image

from latticedb.errors import InputError, LimitError
from latticedb.fca.context import Context
from latticedb.formats import limits
from latticedb.formats.contexts import read_context, write_context
from latticedb.formats.images import png_bytes, read_image
from latticedb.formats.shapes.objects import read_objects
from latticedb.formats.sources import read_labelled, read_queries

PNG = png_bytes(np.eye(8, dtype=np.uint8) * 255)


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


def saved(thing, *arguments, **options):
    file = io.BytesIO()
    thing.save(file, *arguments, **options)
    return file.getvalue()


HUGE_IMAGES = {
    "just past": png_claiming(17_600, 10_000),
    "far past": png_claiming(100_000, 100_000),
    "pdf": saved(Image.new("1", (100, 100)), "PDF", resolution=1),
    "svg": b'<svg width="2000mm" height="2000mm"/>',
    "svg nesting": b"<svg>" + b"<g>" * 100_000,
}
HUGE_CONTEXTS = {
    "attributes.cxt": "B\n\n1\n999999999\n",
    "incidences.cxt": "B\n\n90000\n90000\n",
    "nesting.cex": "<a>" * 100_000,
    "tags.cex": "<a>" + "<b/>" * 4_000_000,
    "items.dat": " ".join(map(str, range(200_000))),
    "columns.csv": "a," * 100_001,
    "ragged.csv": ",".join(f"a{n}" for n in range(10_000)) + "\np,x" * 10_000,
    "sparse.arff": "@relation r\n"
    + "".join(f"@attribute a{n} real\n" for n in range(10_000))
    + "@data\n"
    + "{}\n" * 10_000,
}


@pytest.mark.parametrize("name", HUGE_IMAGES)
def test_a_huge_image_is_refused_from_its_header(name):
    with pytest.raises(LimitError, match="limit of"):
        read_image(HUGE_IMAGES[name])


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_an_a0_sheet_is_read_and_pillow_still_warns_its_other_callers(format):
    sheet = saved(Image.new("1", (9_933, 14_043), 1), format)
    filters = list(warnings.filters)
    assert read_image(sheet).shape == (14_043, 9_933)
    assert warnings.filters == filters
    with pytest.raises(Image.DecompressionBombWarning):
        Image.open(io.BytesIO(sheet))


@pytest.mark.parametrize("name", HUGE_CONTEXTS)
def test_a_huge_context_is_refused(save, name):
    with pytest.raises(LimitError, match="limit of"):
        read_context(save(HUGE_CONTEXTS[name], name))


def test_a_huge_file_is_refused_unread(save):
    path = save("")
    with path.open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError, match="bytes"):
        read_context(path)


def test_a_workbook_with_a_cell_in_its_far_corner_is_refused(save):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CQ1000000"] = "x"
    with pytest.raises(LimitError, match="limit"):
        read_context(save(saved(book), "a.xlsx"))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(save):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.getinfo("sheet.xml").file_size = limits.MAX_FILE_BYTES + 1
    with pytest.raises(LimitError, match="bytes"):
        read_context(save(file.getvalue(), "a.xlsx"))


def test_xml_entities_that_multiply_are_refused(save):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    text = f'<!DOCTYPE a [<!ENTITY e0 "0123456789">{entities}]><a>&e10;</a>'
    with pytest.raises(InputError, match="amplification"):
        read_context(save(text, "a.cex"))


PIECES = [*(bytes([b]) for b in b"\n\n,,;\t \"'#?-.019xX<>&{}%@\0\xff"), "²é".encode(), b"9" * 30]
SEEDS = {
    "a.csv": b'T\n\nid;x;y;class\n;cm;;\n1;1,5;"a;b";oak\n2;(3);c;elm\n3;5 %;c;oak\nTotal;4;;',
    "b.csv": b",a,b\np,x,\nq,x,x\n",
    "a.data": b"1 2.5 a\n3 4.5 b\n",
    "a.arff": b"@relation r\n@attribute x real\n@attribute class {a,b}\n@data\n1,a\n{0 2}\n",
}


def damaged(content, count):
    """Yield `count` copies of the content, each with a few seeded random edits."""
    rng = random.Random(0)
    for _ in range(count):
        changed = bytearray(content)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(changed) + 1)
            changed[at : at + rng.choice([0, 1, 1, 5, 30])] = rng.choice([b"", rng.choice(PIECES)])
        yield bytes(changed)


def outcomes(read, sources):
    """Which of reading and refusing happened. Anything else fails the test."""
    seen = set()
    for source in sources:
        try:
            read(source)
            seen.add("read")
        except InputError as error:
            assert "\n" not in str(error)
            seen.add("refused")
    return seen


@pytest.mark.parametrize("name", SEEDS)
@pytest.mark.parametrize("read", [read_labelled, read_queries, read_objects])
def test_a_damaged_table_is_read_or_refused(save, name, read):
    paths = (save(content, name) for content in damaged(SEEDS[name], 50))
    assert outcomes(read, paths) == {"read", "refused"}


@pytest.mark.parametrize("name", ["a.cxt", "a.cex", "a.dat"])
def test_a_damaged_context_is_read_or_refused(save, tmp_path, name):
    write_context(Context(np.tri(4)), tmp_path / name)
    paths = (save(content, name) for content in damaged((tmp_path / name).read_bytes(), 300))
    assert outcomes(read_context, paths) == {"read", "refused"}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["PNG", "TIFF", "GIF", "JPEG", "PDF", "SVG"])
def test_a_damaged_image_is_read_or_refused(format):
    svg = b'<svg width="8mm" height="9" viewBox="0 0 8 9"><path d="M1 1h5v5z"/></svg>'
    content = svg if format == "SVG" else saved(Image.open(io.BytesIO(PNG)), format)
    assert outcomes(read_image, damaged(content, 100)) == {"read", "refused"}
