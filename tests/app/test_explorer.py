"""The explorer, in real Chromium, Firefox and WebKit."""

import json
from itertools import combinations
from urllib.parse import quote

import numpy as np
import pytest
from selenium.webdriver import Keys

import wordkin
from tests.harness import browsers
from tests.harness.nginx import NGINX, nginx
from tests.harness.processes import Server
from tests.support import COMPASS, LOG, as_log, as_text, browsing, plant, shelves, topical, write

MARKUP = ["<img src=x onerror=alert(1)>", "<b>bold</b>", "<a href='/'>&amp;</a>"]
NAMES = dict(
    zip(
        [f"t1w{at}" for at in range(2, 15)],
        [*MARKUP, "서울", "sci-fi", "film", "sci", "fi", "king", "kingdom", "man", "woman", "c++"],
        strict=True,
    )
)
VIEWS = [
    "explore?model=odd",
    "explore?word=t1w1&model=odd",
    "explore?word=zzzz&model=odd",
    "explore?word=a1i1&model=titled",
    "arithmetic?q=t0w1 - t0w2 %2B 서울&model=odd",
    'recommend?item=a1i1&filter=["price","$lt",5]&model=titled',
    "map?model=titled&colour=price",
    "catalogue?model=titled",
    "train",
    "versions",
    "compare?old=odd@1&new=odd@2",
]


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def open_browser(request):
    if not browsers.is_installed(request.param):
        pytest.skip(f"needs {' and '.join(browsers.PROGRAMS[request.param])}")
    with browsers.browser(request.param) as page:
        yield page


@pytest.fixture
def page(open_browser):
    yield open_browser
    open_browser.check()
    open_browser.driver.get("about:blank")


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """`odd` has strange keys, positions and subwords. `titled` is a shop."""
    with Server(folder := tmp_path_factory.mktemp("odd"), "--no-trainer", "--default-model", "odd") as server:
        lines = [[NAMES.get(word, word) for word in line] for line in topical(5000)]
        checks = [{"word": "t0w1", "neighbors": [near], "k": 14, "floor": 0.5} for near in ("t2w1", "t0w2")]
        for seed, more in ((1, {}), (2, {"checks": checks, "promote": "never"})):
            wordkin.train(
                lines, "odd", server.models, False, seed=seed, positional=True, subwords=True, epochs=15, **more
            )
        wordkin.set_items(write(folder / "items.csv", shelves()), model="titled", models=server.models)
        for seed in (1, 2):
            wordkin.train(
                write(folder / "log.csv", as_log(browsing())), "titled", server.models, False, seed=seed, **LOG
            )
        plant(server.models, {"kingdom": (1, 0), "new_york": (0, 1), "film": (1, 1)}, "plain")
        spread = np.random.default_rng(0).normal(size=(60, 8))
        plant(server.models, {f"a_rather_long_key_number_{at}": row for at, row in enumerate(spread)}, "lengthy")
        server.put("/models/odd/aliases/staging", json={"version": 2})
        yield server


def visit(page, server, view):
    page.open(f"{server.url}/#/{view}")
    page.settle()


def is_in_view(page, selector):
    return page.run(
        "const {top, bottom} = document.querySelector(arguments[0]).getBoundingClientRect(); return top >= 0 && bottom <= innerHeight + 1",
        selector,
    )


def test_the_key_is_asked_for_kept_and_shared_with_the_api_page(page, tmp_path):
    with Server(tmp_path, "--no-trainer", api_key="sesame", read_key="reader") as server:
        plant(server.models, COMPASS)
        page.open(server.url)
        page.field("Key")
        assert "refused" not in page.text() and page.violations() == []
        page.click("Cancel")
        page.expect("Bearer KEY", "[role=alert]")
        page.click("Versions")
        for key, outcome in (("wrong", "That key was refused"), ("reader", "default@1")):
            page.fill("Key", key + Keys.ENTER)
            page.expect(outcome)
        page.click("Train")
        page.expect("That key is read-only")
        page.fill("Key", "sesame" + Keys.ENTER)
        page.expect("No jobs yet")

        page.open(f"{server.url}/docs")
        page.until(lambda: page.run("return document.querySelector('[data-path=\"/analogy\"]')")).click()
        page.expect('"a": "west"')
        page.click("Try it out")
        page.click("Execute")
        page.expect('"model": "default@1"', ".live-responses-table")


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_under_a_prefix_the_api_page_sends_the_key_only_there_and_logout_forgets_it(page, tmp_path):
    def execute(outcome):
        page.click("Execute")
        page.expect(outcome, ".live-responses-table")

    with Server(tmp_path, "--no-trainer", api_key="sesame") as server:
        plant(server.models, COMPASS)
        with nginx(" ".join(f"location /{prefix}/ {{ proxy_pass {server.url}/; }}" for prefix in ("a", "b"))) as url:
            page.open(f"{url}/a/docs")
            page.fill("Key", "sesame" + Keys.ENTER)
            page.until(lambda: page.run("return document.querySelector('[data-path=\"/analogy\"]')")).click()
            page.expect('"a": "west"')
            page.click("Try it out")
            execute('"model": "default@1"')
            assert page.text(".request-url pre") == f"{url}/a/analogy"

            page.click("Authorize")
            page.click("Remove authorization")  # the label of Logout
            page.click("Close")
            execute("Bearer KEY")
            assert "sesame" not in page.run("return Object.values(sessionStorage)")
            page.fill("Key", "sesame" + Keys.ENTER)
            execute('"model": "default@1"')

            page.open(f"{url}/b/#/versions")  # which could be another server
            page.field("Key")
            page.open(f"{url}/a/#/versions")
            page.expect("default@1")


def test_the_api_pages_bodies_work_as_they_stand(page, odd):
    def example(path):
        block = f".opblock-post:has([data-path='{path}'])"
        page.until(lambda: page.run("return document.querySelector(arguments[0])", f"{block} button")).click()
        return page.until(lambda: '"string"' not in (text := page.text(f"{block} .body-param__example")) and text)

    page.open(f"{odd.url}/docs")
    for path in ("/vectors", "/neighbors", "/recommend", "/similarity", "/odd-one-out", "/v1/embeddings", "/evaluate"):
        assert odd.post(path, json=json.loads(example(path))).status_code == 200, path


def test_the_journey_from_upload_to_rollback_always_tells_the_truth(page, tmp_path):
    with Server(tmp_path) as server:
        visit(page, server, "train")
        page.drop(
            "Drop or choose files",
            {name: as_text(topical(15_000, seed=at)) for at, name in enumerate(["a.txt", "b.txt"])},
        )
        page.expect("first live version of default", "#effect")

        def train(epochs, outcome):
            page.fill("Epochs", str(epochs) + Keys.ENTER)
            page.expect(outcome)

        train(50_000, "words a second")
        page.settle()
        assert page.violations() == []
        page.click("Cancel")
        page.expect("Cancelled")
        for version in (1, 2):
            page.click("Train")
            train(3, f"default@{version} is live. Read 3,000 rows" if version == 1 else "default@2 is live")
        server.put("/models/default/aliases/live", json={"version": 1})
        page.expect("default@2 went live, but is not live now")
        page.click("Train")
        page.expect("It will replace default@1, which is live")
        page.fill("Dim", "8")
        train(3, "default@3 was held by the gate")
        assert "PUT" not in page.text() and "It has dim 8" in page.text()

        page.click("Train")
        page.expect("default@3 succeededheld")
        job = server.submit(text="a b", model="other")
        page.expect("other@1 succeededlive")
        assert server.finish(job) and len(server.get("/corpora").json()["corpora"]) == 2  # each was sent once
        page.click("Delete b.txt")
        page.click("Delete")
        page.until(lambda: len(server.get("/corpora").json()["corpora"]) == 1)

        server.train(text=as_text(topical()), epochs=3)
        page.click("Versions")
        page.expect("Promote default@3")
        page.click("Roll back to default@2")
        page.expect("default@2live")
        page.drop("Vector file", {"glove.txt": "a 1 2\nb 2 1\n"})
        page.fill("Import as", "copy" + Keys.ENTER)
        page.expect("copy@1live")
        page.run("document.querySelectorAll('details').forEach((details) => details.open = true)")
        page.click("Delete default@3")
        page.click("Delete")
        page.until(lambda: server.get("/models/default@3").status_code == 404)


def test_a_shop_goes_from_two_tables_to_a_filtered_basket(page, tmp_path):
    with Server(tmp_path) as server:
        visit(page, server, "catalogue")
        page.drop("Drop or choose a table", {"products.csv": shelves().replace("sku", "code")})
        page.fill("For the model", "shop" + Keys.ENTER)
        page.choose("Key column", "code")
        page.click("Upload")
        page.expect("The catalogue of shop: 240 items")

        page.click("Train")
        page.drop("Drop or choose files", {"orders.csv": as_log(browsing())})
        page.expect("The first rows of orders.csv")
        page.click("More options")
        page.fill("Continue From", "other@3")
        page.expect("first live version of other")
        page.field("Continue From").clear()
        page.fill("Checks", "[")
        page.click("More options")
        page.fill("Model name", "shop" + Keys.ENTER)
        page.expect("checks: It is not valid JSON")
        page.until(lambda: is_in_view(page, "[role=alert]"))
        page.field("Checks").clear()  # which has been unfolded
        page.choose("Session column", "session")
        page.choose("Item column", "item")
        page.fill("Min Count", "999" + Keys.ENTER)
        page.expect("No word occurs 999 times")
        page.driver.back()
        page.fill("Min Count", "1" + Keys.ENTER)
        page.click("Explore shop@1")
        page.fill("Item or title", "KIND13 th" + Keys.ENTER)
        page.click("kind13 thing")
        page.expect("Neighbours of kind13 thing")

        page.click("Recommend")
        page.expect("Popular")
        page.fill("Item or title", "a5i1" + Keys.ENTER)
        page.expect("Recommended next")
        page.choose("Field", "in_stock")
        page.click("Add filter")
        page.expect("in_stock is true")
        page.settle()
        expected = wordkin.load("shop", server.models).recommend(["a5i1"], 12, where={"in_stock": True})
        assert page.text("tbody .key").split() == [hit.word for hit in expected]
        page.click("Versions")
        page.expect("Hit rate at 10")
        assert [corpus["name"] for corpus in server.get("/corpora").json()["corpora"]] == ["orders.csv"]


def test_every_view_is_accessible(page, odd):
    for view in VIEWS:
        visit(page, odd, view)
        page.run("document.querySelectorAll('details').forEach((details) => details.open = true)")
        page.settle()
        assert len(page.texts("[role=alert]")) == ("zzzz" in view) and page.violations() == [], view


@pytest.mark.skipif(not browsers.is_installed("chromium"), reason="needs Chromium, which alone can be made so narrow")
def test_every_view_fits_a_dark_phone_and_labels_its_strongest_neighbours_first(odd):
    with browsers.browser("chromium", dark=True) as page:
        page.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
        )
        for view in VIEWS:
            visit(page, odd, view)
            assert page.run(
                "return document.documentElement.scrollWidth <= innerWidth && matchMedia('(prefers-color-scheme: dark)').matches"
            ), view
            assert page.violations() == [], view
        # Planted vectors, as the number of labels that fit depends on where the points lie.
        visit(page, odd, "explore?word=a_rather_long_key_number_0&model=lengthy")
        labelled = page.until(
            lambda: page.run("return document.querySelector('.plot').layout.annotations?.map((label) => +label.name)")
        )
        points = page.run("return document.querySelector('.plot').data[1].x.length")
        assert 3 < len(labelled) < points and labelled == list(range(len(labelled)))


def test_the_picker_and_the_tabs_follow_the_address_and_the_focus_stays(page, odd):
    def tabs():
        return page.run(
            "return [...document.querySelectorAll('nav a')].map((a) => [a.hash, a.getAttribute('aria-current')])"
        )

    visit(page, odd, "explore?word=t0w1&model=odd@staging")
    assert page.field("Model").get_property("value") == "odd@staging" and "From odd@2" in page.text()
    page.field("Model").send_keys(Keys.END)
    page.expect("titled@1", "[role=alert]")
    assert page.run("return document.activeElement.name") == "model"
    page.choose("Model", "odd@1")
    page.expect("From odd@1")
    page.click(f"Why {wordkin.load('odd@1', odd.models).neighbors('t0w1')[1].word} is close")
    page.until(
        lambda: page.run(
            "return document.activeElement.matches('h2') && document.activeElement.textContent.startsWith('Why')"
        )
    )
    page.click("Farther offsets, up to 5")
    page.expect("5 after")
    page.click("Versions")
    page.expect("Scores of titled across versions")
    assert tabs()[1] == ["#/arithmetic?model=odd%401", None] and [hash for hash, current in tabs() if current] == [
        "#/versions"
    ]


def test_picking_a_completion_searches(page, odd):
    visit(page, odd, "explore?model=odd")
    page.fill("Word", "t2w1")
    page.until(lambda: page.run("return document.querySelector('option[value=t2w14]')"))
    picking = "arguments[0].value = 't2w14'; arguments[0].dispatchEvent(new InputEvent('input', {inputType: 'insertReplacementText'}))"
    page.run(picking, page.field("Word"))  # WebDriver can't reach the browser's own list
    page.expect("Neighbours of t2w14")


def test_compare_shows_every_check_and_which_failed(page, odd):
    visit(page, odd, "compare?old=odd@1&new=odd@2")
    assert "neighbors of t0w1 0.000 0.000failed 0.000 neighbors of t0w1 (2) 1.000 1.000 0.000" in page.text()


@pytest.mark.parametrize("word", MARKUP)
def test_markup_is_text_in_lists_labels_and_tooltips(page, odd, word):
    visit(page, odd, f"explore?word={quote(word)}&model=odd")
    page.expect(f"Neighbours of {word}", "h2")
    page.expect(word, ".annotation-text")
    page.run("Plotly.Fx.hover(document.querySelector('.plot'), [{curveNumber: 1, pointNumber: 0}])")
    page.expect(word, ".hovertext")
    assert page.texts("main img, main b, .plot a") == []


@pytest.mark.parametrize("view", ["explore?word=t1w1&model=odd", "map?model=odd"])
def test_map_labels_never_overlap_and_follow_a_zoom(page, odd, view):
    def boxes():
        return page.run(
            "return [...document.querySelectorAll('.annotation .bg')].map((t) => t.getBoundingClientRect().toJSON())"
        )

    visit(page, odd, view)
    before = page.until(lambda: len(found := boxes()) > 3 and found)
    for a, b in combinations(before, 2):
        across, down = min(a["right"] - b["left"], b["right"] - a["left"]), abs(a["top"] - b["top"])
        assert across <= 2 or down >= 15  # the letters are 13 pixels high, and each browser pads them its own way
    wheel = "return document.querySelector('.nsewdrag').dispatchEvent(new WheelEvent('wheel', {deltaY: 9, bubbles: true, cancelable: true}))"
    assert page.run(wheel)  # so the page scrolls
    labels = page.run("return document.querySelector('.plot').layout.annotations")
    page.click("Zoom out")
    page.until(lambda: page.run("return document.querySelector('.plot').layout.annotations") != labels)


def test_a_sum_is_read_as_it_was_meant(page, odd):
    readings = {
        "sci-fi+film": "sci-fi + film",
        "king -man +woman": "king − man + woman",
        "king–man+woman": "king − man + woman",
        "king-man+woman": "king − man + woman",
        "c++ - sci - fi": "c++ − sci − fi",
        "-king film": "− king − film",
        "kingg + sci-fix": "kinggnot in the vocabulary: composed + sci-fixnot in the vocabulary: composed",
    }
    for expression, reading in readings.items():
        visit(page, odd, f"arithmetic?q={quote(expression)}&model=odd")
        assert page.text("#reading") == f"Read as {reading}"
    visit(page, odd, "arithmetic?model=odd")
    page.run("document.querySelector('main p a').click()")
    page.expect("Parallelogram")
    assert page.texts("tbody a")[0] == wordkin.load("odd", odd.models).analogy("man", "king", "woman")[0].word
    visit(page, odd, f"arithmetic?q={quote('kingdom - kingdo + film')}&model=plain")
    page.click("kingdom")
    page.expect("Read as kingdom − kingdom + film")
