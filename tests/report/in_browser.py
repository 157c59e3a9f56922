"""The pages in real Chromium. `make test-browser` runs this, and keeps screenshots in build/."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
SHOTS = ROOT / "build" / "screenshots"
PAGES = sorted((ROOT / "reports").glob("*.html"))
NAMES = ("chromium", "chromium-browser", "google-chrome")
A4_TEXT_WIDTH = 700

SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("p, td, pre, summary, text")]
    .filter(e => e.checkVisibility())
    .map(e => parseFloat(getComputedStyle(e).fontSize)
        * (e.ownerSVGElement?.getScreenCTM().a ?? 1)))"""
CUT_OFF = """() => [...document.querySelectorAll(".math, .wide, pre")]
    .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.closest("section").id)"""


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    assert program, "Install Chromium, or name it in the variable CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a file offline. The test fails on any message, dialog or other request."""
    events, context = [], browser.new_context(offline=True)

    def open_page(path, width):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda sent: sent.url == path.as_uri() or events.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not events


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
@pytest.mark.parametrize("width", [360, 1100])
def test_a_page_is_readable(visit, path, width):
    page = visit(path, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TEXT) >= 10
    page.locator("nav a").last.click()
    assert page.locator("section[id]").last.bounding_box()["y"] < 900
    page.locator("section").first.screenshot(path=SHOTS / f"{path.stem}-{width}.png")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_print_cuts_nothing_off_and_unfolds_every_step(visit, path):
    page = visit(path, A4_TEXT_WIDTH)
    page.evaluate("document.querySelectorAll('details').forEach(e => e.open = false)")
    page.emulate_media(media="print")
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(
        "[...document.querySelectorAll('.step p')].every(e => e.checkVisibility())"
    )
    page.pdf(path=SHOTS / f"{path.stem}.pdf", format="A4")


def test_formulas_are_typeset_and_steps_fold(visit):
    page = visit(ROOT / "reports" / "closure.html", 1100)
    top, bottom = (part.bounding_box() for part in page.locator("mfrac").first.locator("> *").all())
    assert top["y"] + top["height"] <= bottom["y"] + 1
    step = page.locator(".step").first
    assert step.locator("p").first.is_visible()
    step.locator("summary").first.click()
    assert not step.locator("p").first.is_visible()


def test_a_name_stays_text(visit, odd_report):
    stem, name = odd_report
    page = visit(stem.with_suffix(".html"), 360)
    assert page.locator("h1").inner_text() == page.title() == name
    assert page.locator("script").count() == 0
