"""Sheets from files, and what is delivered about them."""

import json
from contextlib import closing

import numpy as np
import pikepdf
import pytest
from joblib import parallel_config
from PIL import Image
from pypdfium2 import PdfDocument
from pypdfium2.raw import FPDFPage_GetAnnotCount

from latticedb.classify.training import train
from latticedb.database.workers import Workers
from latticedb.demo.symbols import draw_symbol
from latticedb.errors import InputError
from latticedb.formats.images import read_page
from latticedb.options import TrainOptions
from latticedb.spotting.box_tables import read_boxes
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.cutting import cut_examples
from latticedb.spotting.markup import marked_up
from latticedb.spotting.reports import Spotted, coco, count_hits, count_rows, total_rows
from latticedb.spotting.runs import spot_files
from latticedb.spotting.spotter import Spotter
from tests.spotting.drawing import all_right, blank, library_spotter, put


def page(*names):
    """An image of these symbols in a row, and their true boxes."""
    sheet = blank(200, 150 * len(names) + 50)
    truth = [put(sheet, draw_symbol(n), n, 30 + 150 * at, 30) for at, n in enumerate(names)]
    return Image.fromarray(sheet), truth


def table(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def rows(sheet, hits):
    """The hits as lines of a table of boxes."""
    return [",".join(map(str, (sheet, hit.label, *hit.box))) for hit in hits]


@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_each_page_is_a_sheet_with_its_own_marked_up_copy(tmp_path, suffix):
    images, truths = zip(page("pump"), page(), page("lamp", "door"), strict=True)
    file = tmp_path / f"plans.{suffix}"
    images[0].save(file, save_all=True, append_images=images[1:], dpi=(300, 300))
    stages = []
    found = spot_files(
        library_spotter(), [file], marked=tmp_path / "out", progress=lambda *it: stages.append(it)
    )
    assert [one.sheet for one in found] == [f"{file}#{number}" for number in (1, 2, 3)]
    for number, (one, image, truth) in enumerate(zip(found, images, truths, strict=True), 1):
        all_right(one.hits, truth)
        with Image.open(tmp_path / "out" / f"plans-page-{number}-marked.png") as copy:
            assert copy.size == (one.width, one.height) == image.size
    assert [done for stage, done, _ in stages if stage == "Sheets"] == [0, 1, 2, 3]
    assert any(stage == "Searching the sheet" and total for stage, _, total in stages)


def test_invisible_words_change_no_count_and_a_stamp_gets_a_notice(tmp_path):
    image, truth = page("pump", "lamp")
    image.save(tmp_path / "scan.pdf", dpi=(300, 300))
    with pikepdf.open(tmp_path / "scan.pdf") as document:
        first = document.pages[0]
        first.Resources.Font = {"/F": {"/Subtype": pikepdf.Name.Type1, "/BaseFont": "Helvetica"}}
        first.contents_add(b"BT 3 Tr /F 44 Tf 0 10 Td (WORD) Tj ET")
        first.Annots = [{"/Subtype": pikepdf.Name.Stamp, "/Rect": [0, 0, 9, 9]}]
        document.save(file := tmp_path / "searchable.pdf")
    notices = []
    [found] = spot_files(library_spotter(), [file], notify=notices.append)
    all_right(found.hits, truth)
    assert [hit.text for hit in found.hits] == ["", ""]
    assert notices == [f"{file}: {found.notice}"]
    assert "not counted" in found.notice


def test_a_damaged_sheet_and_an_oversize_one_are_named_and_the_rest_are_spotted(tmp_path):
    image, truth = page("pump")
    image.save(tmp_path / "c.png")
    (tmp_path / "a.png").write_text("not a picture")
    # Only a header: had its pixels been asked for, it would be called damaged.
    (tmp_path / "b.pbm").write_bytes(b"P4 20000 15000\n")
    damaged, oversize, good = spot_files(library_spotter(), [tmp_path])
    assert "a.png" in damaged.error
    assert "b.pbm" in oversize.error
    assert "limit of 175,000,000" in oversize.error
    all_right(good.hits, truth)


def test_marked_up_copies_overwrite_neither_a_sheet_nor_each_other(tmp_path):
    files = [tmp_path / name for name in ("a.png", "a.bmp", "a-marked.png")]
    for file in files:
        page("pump")[0].save(file)
    before = [file.read_bytes() for file in files]
    spot_files(library_spotter(), files, marked=tmp_path)
    assert [file.read_bytes() for file in files] == before
    assert len(list(tmp_path.glob("*.*"))) == 6


def test_a_marked_up_copy_colours_the_boxes_and_leaves_the_symbol_in_view():
    image, (hit,) = page("pump")
    sheet = np.asarray(image)
    copy = marked_up(sheet, [hit], {hit.label: (200, 0, 0)})
    inside = np.s_[hit.y0 : hit.y1, hit.x0 : hit.x1]
    assert (copy[inside] == sheet[inside][..., None]).all()
    coloured = np.argwhere(np.ptp(copy, axis=2) > 50)
    assert np.abs(coloured.min(axis=0) - (hit.y0, hit.x0)).max() <= 6


def test_coco_gives_corner_and_extent_and_keeps_ids_for_classes_not_found():
    hits = (Hit("pump", 10, 20, 40, 70, 0.9), Hit("pump", 0, 0, 5, 5))
    sheets = [Spotted("a.png", 9, 9, ()), Spotted("b.png", 300, 200, hits)]
    data = json.loads(json.dumps(coco(sheets, ["pump", "lamp"])))
    assert data["categories"] == [{"id": 1, "name": "lamp"}, {"id": 2, "name": "pump"}]
    assert data["images"][1] == {"id": 2, "file_name": "b.png", "width": 300, "height": 200}
    assert data["annotations"][0] == {
        **{"id": 1, "image_id": 2, "category_id": 2, "iscrowd": 0},
        **{"bbox": [10, 20, 30, 50], "area": 1500, "score": 0.9},
    }
    assert count_hits(hits) == {"pump": 2}


def test_examples_cut_from_a_legend_find_their_like(tmp_path):
    legend, entries = page("pump", "lamp", "door")
    legend.save(tmp_path / "legend.png")
    boxes = table(tmp_path / "b.csv", "sheet,class,x0,y0,x1,y1", *rows("legend.png", entries))
    examples = cut_examples(tmp_path / "legend.png", boxes)
    assert examples.labels == ("pump", "lamp", "door")
    plan, truth = page("door", "door", "pump", "lamp")
    all_right(Spotter(train(examples, TrainOptions())).spot(np.asarray(plan)), truth)


def test_training_says_which_example_is_not_found_on_its_own_sheet(tmp_path):
    sheet = np.array(page("pump")[0])
    sheet[10:13, 10:13] = 0
    Image.fromarray(sheet).save(tmp_path / "a.png")
    boxes = table(tmp_path / "b.csv", "class,x0,y0,x1,y1", "pump,30,30,160,160", "dot,8,8,15,15")
    said = []
    cut_examples(tmp_path / "a.png", boxes, notify=said.append)
    assert len(said) == 1
    assert "a.png@8,8,15,15" in said[0]
    assert "30,30" not in said[0]


@pytest.mark.parametrize("class_name", [None, "a"])
def test_a_spacer_row_in_a_table_of_boxes_is_passed_over(tmp_path, class_name):
    saved = table(tmp_path / "b.csv", "class,x0,y0,x1,y1", "a,1,1,9,9", ",,,,", "", "a,2,2,8,8")
    assert read_boxes(saved, class_name) == {"": [Hit("a", 1, 1, 9, 9), Hit("a", 2, 2, 8, 8)]}


def test_boxes_as_a_spreadsheet_saves_them_are_the_same_boxes(tmp_path):
    saved = table(tmp_path / "b.csv", "\ufeffX1;Y1;Label;X0;Y0;Sheet", "30,2;40;07;10;20;a.png", "")
    assert read_boxes(saved) == {"a.png": [Hit("07", 10, 20, 30, 40)]}


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        (["class,x0,y0,x1", "a,1,1,9"], "y1"),
        (["x0,y0,x1,y1", "1,1,9,9"], "class"),
        (["class,x0,y0,x1,y1", "a,1,1,9,9", ",1,1,9,9"], "Box 2 has no class"),
        (["class,x0,y0,x1,y1", "a,9,1,1,9"], "Box 1 is no rectangle"),
        (["class,x0,y0,x1,y1", "a,900,1,950,9"], "lies outside"),
        (["class,x0,y0,x1,y1", "a,1,1,9500,9000"], "lies outside"),
        (["sheet,class,x0,y0,x1,y1", "other.png,a,1,1,9,9"], "other.png"),
    ],
)
def test_a_bad_table_of_boxes_is_refused_with_the_cause(tmp_path, lines, complaint):
    page("pump")[0].save(tmp_path / "a.png")
    with pytest.raises(InputError, match=complaint):
        cut_examples(tmp_path / "a.png", table(tmp_path / "b.csv", *lines))


@pytest.mark.parametrize("text", ["1,2,3", "5,5,1,9", "a,b,c,d", "0,0,nan,9", "0,0,inf,9", ""])
def test_a_bad_box_is_refused(text):
    with pytest.raises(InputError, match="x0,y0,x1,y1"):
        Box.of(text)


def test_a_set_gives_the_same_totals_and_annotations_on_any_number_of_workers(tmp_path):
    images, truths = zip(page("pump", "lamp"), page(), page("pump", "door"), strict=True)
    file, marked = tmp_path / "plans.pdf", tmp_path / "marked.pdf"
    images[0].save(file, save_all=True, append_images=images[1:], dpi=(300, 300))
    exclude = [f"plans.pdf#3:{','.join(map(str, truths[2][0].box))}"]
    found = spot_files(library_spotter(), [file], exclude=exclude, marked_pdf=marked)
    assert total_rows(found, ["diode"]) == [("diode", 0), ("door", 1), ("lamp", 1), ("pump", 1)]
    assert (f"{file}#2", "pump", 0) in count_rows(found, ["pump"])
    with closing(PdfDocument(marked)) as document:
        # Each page has a panel of totals, and one annotation for each hit or excluded box.
        assert [FPDFPage_GetAnnotCount(one) for one in document] == [3, 1, 3]
    assert (read_page(marked, 2) == read_page(file, 2)).all()
    with parallel_config("threading", n_jobs=2):
        assert spot_files(library_spotter(), [file], exclude=exclude, remote=True) == found


def test_a_dask_cluster_finds_the_same_and_names_a_damaged_sheet(tmp_path):
    from distributed import LocalCluster

    images, truths = zip(page("pump"), page(), page("lamp", "door"), strict=True)
    images[0].save(tmp_path / "a.pdf", save_all=True, append_images=images[1:], dpi=(300, 300))
    (tmp_path / "b.png").write_text("no image")
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Workers(scheduler=cluster.scheduler_address).running(),
    ):
        found = spot_files(library_spotter(), [tmp_path], remote=True)
    assert found == spot_files(library_spotter(), [tmp_path])
    assert [len(one.hits) for one in found] == [*map(len, truths), 0]
    assert "not an image" in found[-1].error


def test_a_sheet_on_which_an_example_fits_everywhere_is_refused_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("latticedb.spotting.proposing.crowding.MOST_ON_A_TILE", 40)
    row = np.array(page(*["lamp"] * 14)[0])
    Image.fromarray(np.tile(row, (6, 1))).save(tmp_path / "crowded.png")
    image, truth = page("lamp")
    image.save(tmp_path / "few.png")
    crowded, few = spot_files(library_spotter(), [tmp_path / "crowded.png", tmp_path / "few.png"])
    assert crowded.error.startswith(f"{crowded.sheet}: An example of ")
    assert "fits in over 40 places" in crowded.error
    all_right(few.hits, truth)
