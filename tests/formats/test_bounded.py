import os
import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from latticedb.errors import InputError, LimitError
from latticedb.formats import bounded, limits
from latticedb.formats.bounded import run_bounded
from latticedb.formats.images import read_image
from latticedb.spotting.sheets import list_sheets, open_page
from tests.formats.test_pdf import pdf, stream

SHEET = "/MediaBox[0 0 1190 842]"
WHOLE = "0 0 1190 842 re f "


def page(content, resources, *more):
    return pdf(content, f"{SHEET}/Resources<<{resources}>>", more=more)


def nested_forms(depth):
    def form(content, inner):
        resources = f"/Resources<</XObject<</A {inner} 0 R>>>>"
        return stream(content, f"/Subtype/Form/BBox[0 0 72 36]{resources}")

    forms = [form("/A Do " * 10, 6 + at) for at in range(depth)]
    return page("/A Do", "/XObject<</A 5 0 R>>", *forms, form("0 0 9 9 re f", 5))


SLOW = {
    "transparent fills": page("/G gs " + WHOLE * 5000, "/ExtGState<</G<</ca 0.5/BM/Multiply>>>>"),
    "a tiny pattern": page(
        "/Pattern cs /P scn " + WHOLE * 20,
        "/Pattern<</P 5 0 R>>",
        stream(
            "0 0 .01 .01 re f",
            "/PatternType 1/PaintType 1/TilingType 1/BBox[0 0 .02 .02]/XStep .03/YStep .03",
        ),
    ),
    "forms in forms": nested_forms(12),
    "an SVG filter": b'<svg width="2000" height="2000"><filter id="f"><feMorphology radius="200"/>'
    b'</filter><rect width="2000" height="2000" filter="url(#f)"/></svg>',
}


@pytest.mark.parametrize("kind", SLOW)
def test_a_file_that_is_slow_to_draw_is_refused_and_the_next_is_read(monkeypatch, kind):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_DRAWING_SECONDS", 0.3)
        with pytest.raises(LimitError, match="seconds of processor time"):
            read_image(SLOW[kind])
    assert read_image(pdf()).shape == (150, 300)


def test_content_that_inflates_past_the_memory_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_DRAWING_MEMORY", 100_000_000)
    packed = stream(f"{zlib.compress(bytes(10**7)).hex()}>", "/Filter[/ASCIIHexDecode/FlateDecode]")
    content = pdf(more=[packed]).replace(b"/Contents 4 0 R", b"/Contents[%b]" % (b"5 0 R " * 80))
    (tmp_path / "a.pdf").write_bytes(content)
    with pytest.raises(LimitError, match=r"a\.pdf: .* 0\.1 GB of memory"):
        open_page(tmp_path / "a.pdf")


def test_a_file_of_many_slow_pages_is_given_up(monkeypatch, tmp_path):
    pages = [f"<</Type/Page/Parent 2 0 R/Contents 4 0 R{SHEET}>>"] * 3
    content = pdf(WHOLE * 20_000, SHEET, more=pages, kids="3 0 R 5 0 R 6 0 R 7 0 R")
    (tmp_path / "a.pdf").write_bytes(content)
    sheets = list_sheets([tmp_path])
    monkeypatch.setattr(limits, "MAX_DRAWING_SECONDS", 0.1)
    for sheet, cause in zip(sheets, ["processor time"] * 3 + ["not tried"], strict=True):
        with pytest.raises(LimitError, match=cause):
            sheet.open()


def test_a_large_page_is_allowed_more(monkeypatch):
    asked = []

    def allowance(file_bytes, pixels):
        asked.append(pixels)
        return limits.Allowance(0.3, 1e9)

    monkeypatch.setattr(bounded, "drawing_allowance", allowance)
    with pytest.raises(LimitError):
        read_image(SLOW["an SVG filter"])
    assert asked[-1] == 2000 * 2000


def test_time_spent_waiting_does_not_count(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DRAWING_SECONDS", 0.1)
    assert run_bounded(partial(time.sleep, 0.3), 0) is None


def test_a_slow_file_keeps_no_other_thread_waiting(monkeypatch):
    stop = threading.Event()
    drawing = threading.Event()

    def allowance(file_bytes, pixels):
        drawing.set()
        return limits.Allowance(0 if stop.is_set() else 30, 1e9)

    monkeypatch.setattr(bounded, "drawing_allowance", allowance)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(read_image, SLOW["transparent fills"])
        drawing.wait()
        assert read_image(pdf()).shape == (150, 300)
        assert not slow.done()
        stop.set()
        assert isinstance(slow.exception(), LimitError)


def test_a_crash_is_an_error_and_a_worker_lost_while_idle_is_replaced():
    with pytest.raises(InputError, match="crashed"):
        run_bounded(partial(os._exit, 1), 0)
    worker = psutil.Process(run_bounded(os.getpid, 0))
    assert run_bounded(os.getpid, 0) == worker.pid
    worker.kill()
    worker.wait()
    assert run_bounded(os.getpid, 0) != worker.pid


def test_a_path_is_read_from_the_present_folder(monkeypatch, tmp_path):
    read_image(pdf())
    (tmp_path / "a.pdf").write_bytes(pdf())
    monkeypatch.chdir(tmp_path)
    assert read_image("a.pdf").shape == (150, 300)


def test_a_busy_worker_ends_with_its_parent():
    script = (
        "import functools, os, threading, time\n"
        "from latticedb.formats.bounded import run_bounded\n"
        "print(run_bounded(os.getpid, 0), flush=True)\n"
        "threading.Timer(0.1, os._exit, [1]).start()\n"
        "run_bounded(functools.partial(time.sleep, 20), 0)\n"
    )
    worker = int(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout)

    def is_running():
        try:
            return psutil.Process(worker).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running()
