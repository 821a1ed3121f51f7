"""The page in headless Chromium, judged by the pixels on the screen."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from unspeck.report.page import Entry, Page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")

BEFORE, AFTER, FLAG = (200, 40, 40), (40, 200, 40), (255, 0, 255)
MARKUP = '</title></script><img src="x.png" onerror="document.body.remove()">{{ 1 + 1 }}&amp;'


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page of entries, which must then log no error and ask for nothing outside itself."""
    tab, troubles, path = browser.new_page(viewport={"width": 800, "height": 600}), [], tmp_path / "r.html"
    tab.on("console", lambda message: troubles.append(message.text))
    tab.on("pageerror", troubles.append)
    tab.on(
        "request", lambda asked: asked.url.startswith(("data:", path.as_uri())) or troubles.append(asked.url)
    )

    def show(*entries):
        page = Page()
        for entry in entries:
            page.add(entry)
        path.write_bytes(page.html())
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert troubles == []


@pytest.fixture
def entry(review):
    """Plain colours before and after, with the middle pixel flagged."""

    def entry(name="photo.png", before=BEFORE, side=101, **options):
        sides = (np.full((side, side, 3), colour, np.uint8) for colour in (before, AFTER))
        flags = np.zeros((side, side, 3), bool)
        flags[side // 2, side // 2] = True
        return Entry(name, "written", (), 1.0, review(*sides, flags, channel_axis=-1, **options))

    return entry


def on_screen(tab, *colours):
    pixels = np.asarray(Image.open(io.BytesIO(tab.locator(".viewport").screenshot())).convert("RGB"))
    return [int((pixels == colour).all(-1).sum()) for colour in colours]


def share_before(tab):
    before, after = on_screen(tab, BEFORE, AFTER)
    return before / (before + after)


def test_the_slider_moves_by_keyboard_and_by_dragging_at_any_zoom(show, entry):
    tab = show(entry())
    assert share_before(tab) == pytest.approx(0.5, abs=0.02)
    tab.press("[name=split]", "End")
    assert share_before(tab) > 0.99
    tab.press("[name=split]", "PageDown")
    tab.press("[name=zoom]", "End")
    assert share_before(tab) == pytest.approx(0.9, abs=0.02)
    box = tab.locator(".viewport").bounding_box()
    tab.locator(".divider").hover()
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] / 4, box["y"] + 50)
    assert share_before(tab) == pytest.approx(0.25, abs=0.02)


def test_the_keyboard_alone_switches_the_overlay_zooms_to_one_pixel_and_pans(show, entry):
    tab = show(entry())
    assert on_screen(tab, FLAG) == [0]
    for key in ("Tab", "ArrowRight", "Tab", "Space", "Tab", "Tab", *"+" * 10):
        tab.keyboard.press(key)
    assert tab.inner_text("output") == "3200%"
    assert on_screen(tab, FLAG, BEFORE, AFTER) == [32 * 32, 0, 0]
    assert on_screen(tab, (255, 0, 128))[0] > 100_000  # red was removed, and green added
    start = tab.locator(".stage").bounding_box()["x"]
    tab.keyboard.press("ArrowRight")
    tab.wait_for_function(
        "start => document.querySelector('.stage').getBoundingClientRect().x < start", arg=start
    )


def test_a_large_picture_offers_its_crops(show, entry):
    tab = show(entry(side=120, crop_side=20))
    assert tab.locator(".stage:visible").get_attribute("data-reduction") == "3"
    tab.press("select", "ArrowDown")
    assert tab.locator(".stage:visible").get_attribute("data-columns") == "20"
    assert share_before(tab) == pytest.approx(0.5, abs=0.02)


def test_impulse_values_are_marked_where_they_lie(show, entry):
    tab = show(entry(values=(16.0, 239.0)))
    chart = tab.locator(".chart").bounding_box()
    for mark, value in zip(tab.locator("mark").all(), (16, 239), strict=True):
        assert mark.text_content() == str(value)
        assert 256 * (mark.bounding_box()["x"] - chart["x"]) / chart["width"] == pytest.approx(
            value + 0.5, abs=1
        )


def test_a_batch_starts_most_changed_first_and_sorts_by_keyboard(show, entry):
    failed = Entry("3.png", "failed", ("It is empty.",))
    tab = show(
        entry("10.png", (45, 200, 40)), failed, entry("9.png", (85, 200, 40)), entry("2.png", (70, 200, 40))
    )
    names = tab.locator("tbody th")
    assert names.all_inner_texts() == ["9.png", "2.png", "10.png", "3.png"]
    tab.get_by_role("button", name="File").press("Enter")
    assert names.all_inner_texts() == ["2.png", "3.png", "9.png", "10.png"]
    for _ in range(2):
        tab.locator("button").nth(1).press("Space")
    assert names.all_inner_texts() == ["3.png", "10.png", "2.png", "9.png"]
    tab.get_by_role("link", name="10.png").press("Enter")
    assert tab.inner_text(":target h2") == "10.png"


def test_names_and_metadata_stay_text(show, entry):
    tab = show(entry(MARKUP + "\udce9"))
    assert tab.title() == f"unspeck: {tab.inner_text('h2')}" == f"unspeck: {MARKUP}\\udce9"
    tab = show(entry(), Entry(MARKUP, "failed", (MARKUP,)))
    assert tab.locator(".failed > *").all_inner_texts()[::5] == [MARKUP, f"failed: {MARKUP}"]


def test_nothing_overflows_a_phone(show, entry):
    tab = show(entry("x" * 200, side=120, crop_side=20, values=(0.0, 255.0)), Entry("y" * 200, "skipped"))
    tab.set_viewport_size({"width": 320, "height": 600})
    tab.press("[name=zoom]", "End")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320
    assert share_before(tab) == pytest.approx(0.5, abs=0.03)
