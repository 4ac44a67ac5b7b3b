"""What a user does on the page."""

import base64
import codecs
import csv
import io

from playwright.sync_api import expect

DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
  }
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def drop(page, files):
    """Drop files on the page, given as the bytes of each by its name."""
    page.evaluate(DROP, [[name, base64.b64encode(data).decode()] for name, data in files.items()])


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")


def press(page, name):
    page.get_by_role("button", name=name).click()


def come_back(page):
    """Return to the window, so that the page looks for changes now rather than a little later."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def hold(page, pattern):
    """Hold back the next request that matches, until `release` is given the returned list."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)
    return held


def release(page, held):
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_bytes()


def downloaded_rows(page, name):
    content = downloaded(page, name)
    assert content.startswith(codecs.BOM_UTF8), "Excel needs the mark"
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def listed(page, section):
    """The items in one section of the Explore tab, such as "Intent"."""
    return page.locator(f"#explore [aria-label={section}] li")


def ask(page, **cells):
    """Type a row into the Classify tab, and have it classified."""
    tab(page, "Classify")
    for column, value in cells.items():
        page.locator("#fields label", has_text=column).locator("input").fill(value)
    press(page, "Classify row")


def correct(page, label):
    page.get_by_label("Correct it").fill(label)
    page.keyboard.press("Enter")
