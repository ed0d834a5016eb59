"""The explorer, in real Chromium."""

import shutil
from itertools import combinations
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import wordkin
from tests.harness.processes import Server
from tests.support import as_text, topical, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
MARKUP = ["<img src=x onerror=alert(1)>", "<b>bold</b>", "<a href='/'>&amp;</a>"]
VIEWS = [
    "explore",
    "explore?word=t1w1",
    "explore?word=nope",
    "arithmetic?q=t0w1 - t0w2 %2B 서울",
    "train",
    "versions",
    "compare?old=odd@1&new=odd@2",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails on a script error, a breach of the content security policy, an alert or a request to another host."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def odd(server):
    names = {"t1w2": MARKUP[0], "t1w3": MARKUP[1], "t1w4": MARKUP[2], "t1w5": "서울", "t1w6": "sci-fi"}
    lines = [[names.get(word, word) for word in line] for line in topical(5000)]
    for seed in (1, 2):
        wordkin.train(lines, "odd", server.models, progress=False, seed=seed, positional=True, epochs=5)
    return server


def visit(page, server, view):
    page.goto("about:blank")
    page.goto(f"{server.url}/#/{view}{'&' if '?' in view else '?'}model=odd")
    settle(page)


def settle(page):
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy], .plot:visible:not(.js-plotly-plot)")).to_have_count(0)


def assert_accessible(page):
    assert Axe().run(page).response["violations"] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_journey_from_upload_to_rollback_with_a_key(page, tmp_path):
    with Server(tmp_path, api_key="sesame") as server:
        page.goto(server.url)
        expect(page.get_by_label("Key", exact=True)).to_be_visible()
        expect(page.get_by_text("That key was refused")).to_be_hidden()
        for key in ("wrong", "sesame"):
            page.get_by_label("Key", exact=True).fill(key)
            assert_accessible(page)
            page.keyboard.press("Enter")
            expect(page.get_by_text("That key was refused" if key == "wrong" else "No models yet")).to_be_visible()
        page.reload()  # the key is kept
        expect(page.get_by_text("No models yet")).to_be_visible()

        def train(epochs):
            page.get_by_role("link", name="Train", exact=True).click()
            page.get_by_label("Drop or choose").set_input_files(write(tmp_path / "mine.txt", as_text(topical())))
            page.get_by_label("Epochs").fill(str(epochs))
            page.get_by_role("button", name="Train").click()

        train(50_000)
        expect(page.get_by_text("words a second")).to_be_visible()
        settle(page)
        assert_accessible(page)
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Cancelled")).to_be_visible()
        for version in (1, 2):
            train(3)
            page.get_by_role("link", name=f"Explore default@{version}").click()
        page.get_by_label("Word", exact=True).press_sequentially("t2w1")
        expect(page.locator("datalist option[value=t2w14]")).to_have_count(1)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Neighbours of t2w1")).to_be_visible()

        page.get_by_role("link", name="Versions").click()
        page.get_by_role("link", name="Compare with live").click()
        expect(page.get_by_text("of 60 shared words")).to_be_visible()
        page.go_back()
        page.get_by_role("button", name="Roll back to default@1").click()
        expect(page.get_by_role("button", name="Promote default@2")).to_be_visible()
        assert wordkin.load(models=server.models).ref == "default@1"

        page.get_by_text("Export, aliases").first.click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").first.click()
        page.get_by_label("Vector file").set_input_files(download.value.path())
        page.get_by_label("Import as").fill("copy")
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("copy@1 is live")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_view_is_accessible(page, odd, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for view in VIEWS:
        visit(page, odd, view)
        assert page.get_by_role("alert").count() == ("nope" in view)
        page.evaluate("document.querySelectorAll('details').forEach((details) => details.open = true)")
        assert_accessible(page)


@pytest.mark.parametrize("word", MARKUP)
def test_markup_is_text_in_lists_labels_and_tooltips(page, odd, word):
    visit(page, odd, f"explore?word={quote(word)}")
    expect(page.get_by_role("heading", name=f"Neighbours of {word}")).to_be_visible()
    expect(page.locator(".annotation-text").first).to_have_text(word)
    page.evaluate("Plotly.Fx.hover(document.querySelector('.plot'), [{curveNumber: 1, pointNumber: 0}])")
    expect(page.locator(".hovertext")).to_have_text(word)
    assert page.locator("main img, main b, .plot a").count() == 0


def test_map_labels_never_overlap_and_follow_a_zoom(page, odd):
    def boxes():
        found = page.evaluate(
            "[...document.querySelectorAll('.annotation-text')].map((t) => t.getBoundingClientRect().toJSON())"
        )
        for a, b in combinations(found, 2):
            assert (
                a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
            )
        return found

    visit(page, odd, "explore?word=t1w1")
    expect(page.locator(".annotation-text").nth(8)).to_be_attached()
    before = boxes()
    page.get_by_role("button", name="Zoom out").press("Enter")
    page.wait_for_timeout(500)
    assert boxes() != before


@pytest.mark.parametrize("expression", ["sci-fi - t1w1 + t2w1", "t1w7-t1w1+t2w1"])
def test_arithmetic_keeps_a_hyphenated_key_whole(page, odd, expression):
    visit(page, odd, f"arithmetic?q={quote(expression)}")
    best = wordkin.load("odd", odd.models).analogy("t1w1", expression[:6] if " " in expression else "t1w7", "t2w1")[0]
    expect(page.locator("tbody a").first).to_have_text(best.word)
    expect(page.get_by_role("heading", name="Parallelogram")).to_be_visible()


def test_the_api_page_needs_no_network(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/analogy", exact=True)).to_be_visible()
