import io
from contextlib import closing

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name, OutlineItem, Pdf, Permissions
from pypdfium2 import PdfDocument

from latticedb.formats.images import page_count, png_bytes, read_colours, read_page
from latticedb.formats.pdf_annotations import AnnotatedPage, Annotation, annotated_pdf
from latticedb.formats.stamps import with_stamp

MARK = Annotation((20, 30, 60, 90), (255, 0, 0), "lämp", "lämp (0.99) \ud800")


def saved(document, **options):
    document.save(file := io.BytesIO(), **options)
    return file.getvalue()


def drawing_set(prefix, allow=None):
    """Two pages, with a layer that is off, bookmarks, labels, links and a filled field."""
    document = Pdf.new()
    layer = document.make_indirect(Dictionary(Type=Name.OCG, Name="Prices"))
    document.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    for _ in range(2):
        page = document.add_blank_page(page_size=(72, 36))
        page.Resources = Dictionary(Properties=Dictionary(a=layer))
        page.Contents = document.make_stream(b"6 6 6 24 re f /OC /a BDC 42 12 12 12 re f EMC")
    first, second = document.pages
    field = document.make_indirect(
        Dictionary(Subtype=Name.Widget, FT=Name.Tx, T=prefix, V="kept", Rect=[0, 0, 1, 1], F=2)
    )
    link = Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], Dest="next")
    document.Root.Names = Dictionary(Dests=Dictionary(Names=["next", [second.obj, Name.Fit]]))
    first.Annots = [document.make_indirect(link), field]
    document.Root.AcroForm = Dictionary(Fields=[field])
    document.Root.PageLabels = Dictionary(Nums=[0, Dictionary(S=Name.D, P=prefix, St=101)])
    with document.open_outline() as outline:
        outline.root.append(OutlineItem(f"{prefix}upstairs", 1))
    return saved(document, encryption=allow and pikepdf.Encryption(owner="boss", allow=allow))


def marked(*sources, notify=pytest.fail):
    pages = [
        AnnotatedPage(source, number, read_page(source, number).shape[::-1], [MARK])
        for source in sources
        for number in range(page_count(source))
    ]
    return with_stamp(annotated_pdf(pages, notify))


@pytest.mark.parametrize("prefixes", [["E-"], ["E-", "M-"]])
@pytest.mark.parametrize("images", [0, 1])
def test_documents_keep_all_that_they_hold(prefixes, images):
    scan = png_bytes(np.random.default_rng(0).integers(0, 256, (100, 125), np.uint8))
    sources = [scan] * images + [drawing_set(prefix) for prefix in prefixes]
    content = marked(*sources)
    originals = [read_page(one, number) for one in sources for number in range(page_count(one))]
    for number, original in enumerate(originals):
        assert np.array_equal(read_page(content, number), original)
    with Pdf.open(io.BytesIO(content)) as copy, closing(PdfDocument(content)) as viewer:
        bookmarks = {one.get_title(): one.get_dest().get_index() for one in viewer.get_toc()}
        fields = {str(field.T): field for field in copy.Root.AcroForm.Fields}
        for at, prefix in enumerate(prefixes):
            first = images + 2 * at
            assert viewer.get_page_label(first + 1) == f"{prefix}102"
            assert bookmarks[f"{prefix}upstairs"] == first + 1
            link, widget, square = copy.pages[first].Annots
            assert (fields[prefix].V, fields[prefix].objgen) == ("kept", widget.objgen)
            place = copy.Root.Names.Dests.Names[1] if link.Dest == "next" else link.Dest
            assert place[0].objgen == copy.pages[first + 1].obj.objgen
            assert square.Subj == "lämp"
            assert b" re S" in square.AP.N.read_bytes()


def test_fields_of_one_name_in_two_documents_stay_apart():
    content = marked(drawing_set("E-"), drawing_set("E-") + b"\n")
    with Pdf.open(io.BytesIO(content)) as copy:
        assert len({str(field.T) for field in copy.Root.AcroForm.Fields}) == 2


def test_a_document_keeps_its_restrictions_and_its_owners_password():
    content = marked(drawing_set("E-", Permissions(extract=False)))
    with Pdf.open(io.BytesIO(content), password="boss") as copy:
        assert copy.owner_password_matched
        assert copy.allow == Permissions(extract=False)


def test_joined_documents_forbid_what_any_of_them_did():
    restrictions = [None, Permissions(extract=False), Permissions(print_highres=False)]
    content = marked(*(drawing_set(f"{at}-", allow) for at, allow in enumerate(restrictions)))
    with Pdf.open(io.BytesIO(content)) as copy:
        assert copy.allow == Permissions(extract=False, print_highres=False)


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("unit", [1, 2])
def test_a_mark_frames_its_box_on_a_cropped_and_turned_page(degrees, unit):
    document = Pdf.new()
    page = document.add_blank_page(page_size=(100, 80))
    page.CropBox = [12, -50, 84, 48]
    page.UserUnit = unit
    document.Root.Pages.Rotate = degrees
    with closing(PdfDocument(marked(saved(document)))) as viewer:
        shown = viewer[0].render(unit * 300 / 72 - 1e-6).to_pil().getchannel("G")
    assert shown.point(lambda green: 255 * (green < 128)).getbbox() == (17, 27, 63, 93)


def test_a_signed_document_gives_a_notice_and_a_copy_that_claims_no_signature():
    document = Pdf.new()
    signed, blank = (
        document.make_indirect(Dictionary(Subtype=Name.Widget, FT=Name.Sig, T=n, Rect=[0, 0, 9, 9]))
        for n in "ab"
    )
    signed.V = Dictionary(Type=Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"\0")
    document.add_blank_page(page_size=(72, 36)).Annots = [signed, blank]
    document.Root.AcroForm = Dictionary(Fields=[signed, blank], SigFlags=3)
    notices = []
    content = marked(saved(document), notify=notices.append)
    assert ["no longer signed" in notice for notice in notices] == [True]
    assert b"ByteRange" not in content
    with Pdf.open(io.BytesIO(content)) as copy:
        assert len(copy.Root.AcroForm.Fields) == 2
        assert "no longer signed" in str(copy.pages[0].Annots[-1].Contents)


def test_an_image_keeps_its_colours():
    pixels = np.random.default_rng(0).integers(0, 256, (100, 125, 3), np.uint8)
    assert np.array_equal(read_colours(marked(png_bytes(pixels))), pixels)
