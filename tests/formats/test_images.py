import base64
import io
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.font_manager import FontEntry, fontManager
from PIL import ExifTags, Image, ImageDraw

from latticedb.errors import InputError
from latticedb.formats.colour import as_grey
from latticedb.formats.images import (
    image_files,
    is_image,
    page_count,
    png_bytes,
    png_notes,
    read_image,
    read_page,
)
from latticedb.formats.stamps import is_ours, with_stamp
from latticedb.images.cleaning import coverage

# An L, which no turn or flip maps onto itself.
DRAWING = np.full((48, 64), 255, np.uint8)
DRAWING[8:40, 8:16] = DRAWING[32:40, 8:32] = 0
PICTURE = Image.fromarray(DRAWING)
SHAPE = '<path d="M8 8h8v24h16v8h-24z" fill="{}"/>'
SVG = '<svg xmlns="http://www.w3.org/2000/svg" {}>{}</svg>'


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def assert_drawing(pixels, zoom=1):
    assert pixels.dtype == np.uint8
    assert pixels.shape == (48 * zoom, 64 * zoom)
    assert np.abs(pixels[::zoom, ::zoom].astype(int) - DRAWING).max() < 40


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *(("PNG", mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]),
        *(("TIFF", mode) for mode in ["1", "L", "P", "RGB", "CMYK", "LAB", "F", "I"]),
        *(("JPEG", mode) for mode in ["L", "RGB", "CMYK"]),
        *((format, mode) for format in ["BMP", "PPM", "GIF"] for mode in ["1", "L", "RGB"]),
        ("WEBP", "RGB"),
    ],
)
def test_every_image_format_and_mode_gives_the_same_drawing(format, mode):
    assert_drawing(read_image(encoded(PICTURE.convert("RGB").convert(mode), format)))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_images_keep_their_greys(format, white):
    ramp = np.rint(np.arange(256)[None] / 255 * white).astype(np.uint16)
    assert read_image(encoded(Image.fromarray(ramp), format)).tolist() == [list(range(256))]


def test_png_notes_are_read_back_and_never_taken_for_the_output_stamp(save):
    notes = {"Software": "Written by LatticeDB 0123456789abcdef", "sheet": "Łódź 図.pdf", "box": ""}
    content = png_bytes(DRAWING, notes)
    assert_drawing(read_image(content))
    assert png_notes(content) == png_notes(with_stamp(content)) == notes
    assert not is_ours(save(content, "a.png"))
    for other in DRAWING, png_bytes(DRAWING), encoded(PICTURE, "TIFF"), save(content, "b.png"):
        assert png_notes(other) == {}


def white_is_zero(pixels):
    """An uncompressed TIFF file, in the array's own depth and byte order."""
    order = pixels.dtype.str[0].replace("|", "<")
    rows, columns = pixels.shape
    tags = {256: columns, 257: rows, 258: 8 * pixels.itemsize, 262: 0, 273: 8, 279: pixels.nbytes}
    tags[339] = 3 if pixels.dtype.kind == "f" else 1
    header = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + pixels.nbytes)
    fields = [struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items()]
    count = struct.pack(f"{order}H", len(tags))
    return b"".join([header, pixels.tobytes(), count, *fields, bytes(4)])


@pytest.mark.parametrize(
    ("dtype", "black"), [("u1", 255), ("<u2", 65535), (">u2", 65535), ("<u2", 4095), ("<f4", 1)]
)
def test_a_tiff_with_zero_for_white_is_not_a_negative(dtype, black):
    ramp = (np.arange(256)[None, ::-1] * black / 255).astype(dtype)
    assert read_image(white_is_zero(ramp)).tolist() == [list(range(256))]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK"])
def test_grey_saved_as_colour_keeps_its_levels(mode):
    grey = np.random.default_rng(0).integers(0, 256, (600, 20), np.uint8)
    assert np.array_equal(read_image(encoded(Image.fromarray(grey).convert(mode), "TIFF")), grey)


@pytest.mark.parametrize("format", ["PNG", "GIF", "JPEG"])
@pytest.mark.parametrize(
    ("ink", "paper"),
    [
        ("yellow", "white"),
        ("#ffff99", "white"),
        ("cyan", "white"),
        ("yellow", "#dddddd"),
        ("red", "#008200"),  # equally bright
        ("blue", "black"),
        ("black", "yellow"),
        ("white", "#1e50a0"),
    ],
)
def test_ink_of_any_colour_stands_out_on_paper_of_any_colour(format, ink, paper):
    image = Image.new("RGB", PICTURE.size, ink)
    image.paste(paper, mask=PICTURE)
    pixels = read_image(encoded(image, format))
    assert abs(int(pixels[20, 12]) - int(pixels[20, 50])) > 30
    assert np.mean((coverage(pixels) > 127) != (DRAWING == 0)) < 0.005


def test_yellow_is_paler_than_black_and_darker_than_paper():
    """So black shows on a yellow fill. The fill is no paper, though it covers the most."""
    image = Image.new("RGBA", PICTURE.size)
    ImageDraw.Draw(image).rectangle((4, 4, 59, 43), "yellow")
    image.paste("black", mask=Image.fromarray(255 - DRAWING))
    assert np.unique(read_image(encoded(image))).tolist() == [0, 170, 255]


def test_images_without_an_extension_are_known_by_their_content(save, tmp_path):
    images = {
        "plan 1.2 east": encoded(PICTURE, "PDF"),
        "scan.0001": encoded(PICTURE, "TIFF"),
        "scan0002": encoded(PICTURE),
        "valve": ('<?xml version="1.0"?>' + SVG.format("", "")).encode("utf-16"),
    }
    others = {
        "LICENSE": b"Free",
        "empty": b"",
        "page": b"<html>",
        "sizes": b"BMI,kind\n20,%PDF-1.4\n",
    }
    assert all(is_image(save(content, name)) for name, content in images.items())
    assert not any(is_image(save(content, name)) for name, content in others.items())
    assert is_image(save(encoded(PICTURE), "scan0002.png.bak"))
    assert [file.name for file in image_files(tmp_path)] == list(images)


def test_a_fax_is_stretched_to_square_pixels():
    squashed = Image.fromarray(DRAWING[::2] > 0)
    assert_drawing(read_image(encoded(squashed, "TIFF", compression="group4", dpi=(200, 100))))


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("hidden", [0, 255])
def test_ink_on_a_transparent_background_shows_dark_on_white(ink, hidden):
    grey = np.where(DRAWING, hidden, ink).astype(np.uint8)
    assert_drawing(read_image(png_bytes(np.dstack([grey, grey, grey, 255 - DRAWING]))))


@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_a_transparent_palette_entry_is_read_as_paper(format):
    image = Image.fromarray(DRAWING // 255)
    image.putpalette([255, 255, 255, 0, 0, 0])
    assert_drawing(read_image(encoded(image, format, transparency=1)))


@pytest.mark.parametrize("ink", [0, 180])
def test_paper_with_a_clear_margin_stays_white(ink):
    grey = np.maximum(DRAWING, ink)
    alpha = np.pad(np.full((44, 60), 255, np.uint8), 2)
    assert np.array_equal(read_image(png_bytes(np.dstack([grey, alpha]))), grey)


@pytest.mark.parametrize("alpha", [0, 255])
def test_a_blank_image_is_white(alpha):
    assert read_image(encoded(Image.new("LA", (4, 4), (255, alpha)))).min() == 255


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, DRAWING[:, ::-1]), (3, DRAWING[::-1, ::-1]), (6, np.rot90(DRAWING)), (5, DRAWING.T)],
    ids="2365",
)
def test_a_photo_is_turned_upright(save, format, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert_drawing(read_image(save(encoded(Image.fromarray(stored), format, exif=exif), "a.png")))


def test_arrays_of_any_number_type_are_images():
    for pixels in (
        DRAWING,
        DRAWING > 0,
        DRAWING / 255,
        DRAWING.astype(int),
        np.dstack([DRAWING] * 3),
    ):
        assert_drawing(read_image(pixels))
    with pytest.raises(InputError, match="not an image"):
        read_image(DRAWING[0])


@pytest.mark.parametrize(
    "text",
    [
        SVG.format('width="64" height="48"', SHAPE.format("black")),
        SVG.format('viewBox="0 0 64 48"', SHAPE.format("white")),
        SVG.format('viewBox="0,0,64,48" width="100%"', SHAPE.format("currentColor")),
        SVG.format('viewBox="0 0 64 48" width="4mm" height="3mm"', SHAPE.format("black")),
        f'\n<svg viewBox="0 0 64 48">{SHAPE.format("black")}</svg>',
        '<!DOCTYPE svg [<!ENTITY ink "black">]>'
        + SVG.format('viewBox="0 0 64 48"', SHAPE.format("&ink;")),
        SVG.format(
            'viewBox="0 0 64 48" xmlns:xlink="http://www.w3.org/1999/xlink"',
            f'<style>g {{fill: black}}</style><defs><g id="a" fill="none">{SHAPE.format("inherit")}'
            '</g></defs><use xlink:href="#a"/>',
        ),
    ],
)
def test_a_small_svg_is_drawn_at_512_pixels(text):
    assert_drawing(read_image(text.encode()), zoom=8)


def lettered(letter, style=""):
    text = f'<text x="8" y="40" font-size="40" {style}>{letter}</text>'
    return read_image(SVG.format('viewBox="0 0 64 48"', text).encode())


@pytest.mark.parametrize(
    "family", ["Arial", "'No Such', cursive", "sans-serif", "serif", "monospace"]
)
def test_svg_text_is_drawn_in_one_font_whichever_it_names(family):
    assert np.array_equal(lettered("M", f'font-family="{family}"'), lettered("M"))


def test_svg_letters_and_styles_differ():
    drawn = [*map(lettered, " MGΩЖ→"), lettered("M", 'font-weight="bold"')]
    assert len({pixels.tobytes() for pixels in drawn}) == len(drawn)


def test_an_installed_font_gives_the_letters_that_ours_lacks(save, monkeypatch):
    font = Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf").read_bytes()
    installed = FontEntry(str(save(font, "installed.ttf")))
    monkeypatch.setattr(fontManager, "ttflist", [installed])
    assert not np.array_equal(
        lettered("\N{MATHEMATICAL SCRIPT CAPITAL A}"), lettered("\N{MATHEMATICAL SCRIPT CAPITAL C}")
    )


def test_svg_text_that_cannot_be_drawn_is_refused(monkeypatch):
    monkeypatch.setattr(fontManager, "ttflist", [])
    with pytest.raises(InputError, match=r"No font here has .弁"):
        lettered("M弁")
    html = '<foreignObject requiredExtensions="html"><p>M</p></foreignObject>'
    with pytest.raises(InputError, match="foreignObject"):
        read_image(SVG.format("", html).encode())
    switch = f'<switch>{html}<text y="20">M</text></switch>'
    assert read_image(SVG.format('viewBox="0 0 64 48"', switch).encode()).min() == 0


def test_an_svg_on_paper_is_drawn_at_300_dpi():
    assert read_image(SVG.format('width="4in" height="144pt"', "").encode()).shape == (600, 1200)


def test_an_svg_shows_embedded_images_and_reads_no_other_file(save):
    def showing(target):
        image = f'<image width="64" height="48" href="{target}"/>'
        return SVG.format('width="64" height="48"', image).encode()

    def embedded(kind, content):
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

    assert read_image(showing(embedded("png", png_bytes(DRAWING)))).min() == 0
    linking = showing(save(png_bytes(DRAWING), "private.png"))
    with pytest.raises(InputError, match="links to"):
        read_image(linking)
    assert read_image(showing(embedded("svg+xml", linking))).min() == 255


@pytest.mark.parametrize(("format", "options"), [("TIFF", {}), ("PDF", {"resolution": 300})])
def test_pages_come_one_by_one(save, format, options):
    first = PICTURE.convert("1")
    second = Image.new("1", (100, 75), 0)
    path = save(encoded(first, format, save_all=True, append_images=[second], **options), "a")
    drawing = read_page(path, 0)
    black = read_page(path, 1)
    assert_drawing(drawing)
    assert (black.shape, black.max(), page_count(path)) == ((75, 100), 0, 2)
    with pytest.raises(InputError, match="no page 3"):
        read_page(path, 2)
    with pytest.raises(InputError, match="2 pages"):
        read_image(path)


def test_a_thumbnail_is_no_page():
    thumbnail = PICTURE.resize((8, 6))
    thumbnail.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    assert_drawing(read_image(encoded(PICTURE, "TIFF", save_all=True, append_images=[thumbnail])))


def test_pdf_files_can_be_read_from_many_threads():
    content = encoded(PICTURE.convert("1"), "PDF", resolution=300)
    with ThreadPoolExecutor(4) as threads:
        for pixels in threads.map(read_image, [content] * 20):
            assert_drawing(pixels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an image"),
        (encoded(PICTURE, "EPS"), "not an image"),
        (png_bytes(DRAWING)[:70], "damaged"),
        (b"%PDF-1.4 and no more", "Save the PDF again"),
        (b"<html></html>", "not an SVG"),
    ],
    ids=range(5),
)
def test_an_unreadable_image_is_named(save, content, message):
    with pytest.raises(InputError, match=rf"bad\.png: .*{message}"):
        read_image(save(content, "bad.png"))


@pytest.mark.parametrize("paper", [(255, 255, 255), (250, 240, 200), (10, 20, 60)])
def test_a_colour_gives_the_same_grey_among_paper_as_among_other_colours(paper):
    paper = np.array(paper, np.uint8)
    colours = np.random.default_rng(0).integers(0, 256, (50, 40, 3), np.uint8)
    colours[:3] = paper
    for channel in range(3):
        colours[channel, :, channel] = 128
    sheet = np.tile(paper, (150, 160, 1))
    sheet[::3, 3::4] = colours
    expected = np.full((150, 160), as_grey(paper[None, None], paper).item())
    expected[::3, 3::4] = as_grey(colours, paper)
    assert np.array_equal(as_grey(sheet, paper), expected)
