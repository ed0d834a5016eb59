"""Questions to a model: what was typed stays, an item is its title, and the answers tell the truth."""

from urllib.parse import quote

import pytest
from selenium.webdriver import Keys

import wordkin
from tests.app.explorer.data import MARKUP, title
from tests.harness.processes import Server
from tests.support import as_text, topical, words_of, write


def test_what_was_typed_stays_through_other_models_and_tabs(page, odd):
    page.visit(odd, "explore")
    page.fill("Word", "t0w1" + Keys.ENTER)
    page.expect("Neighbours of t0w1")
    page.driver.switch_to.active_element.send_keys("2" + Keys.ENTER)  # where the caret was
    page.expect("Neighbours of t0w12")
    page.choose("Model", "odd@staging")
    page.expect("From odd@2")
    page.field("Model").send_keys(Keys.END)
    page.expect("“t0w12” is not in titled@1")
    assert page.has_focus("Model")

    page.click("Recommend")
    page.fill("Item", "a5i1" + Keys.ENTER)
    page.expect(title(5, 1), ".chips")
    page.choose("Field", "in_stock")
    page.click("Add filter")
    page.expect("in_stock is true")
    page.choose("Model", "odd")
    page.expect("in_stock is true (odd has no such field)")
    page.click("Arithmetic")
    page.fill("Expression", "king - ma")
    page.click("Explore")
    page.expect("Neighbours of t0w12")
    page.click("Arithmetic")
    assert page.value("Expression") == "king - ma"
    page.choose("Model", "titled")
    page.click("Recommend")
    page.expect(f"{title(5, 1)}× in_stock is true×", ".chips")
    assert page.texts("nav [aria-current]") == ["Recommend"]


def test_an_item_is_its_title_everywhere(page, odd):
    page.visit(odd, "explore?model=titled")
    page.fill("Item", "kind3 no.7")
    page.expect(title(3, 7), "[role=option]")
    page.field("Item").send_keys(Keys.DOWN + Keys.ENTER)
    page.expect(f"Neighbours of {title(3, 7)}")
    page.settle()
    assert page.value("Item") == title(3, 7) and page.driver.title.startswith(title(3, 7))
    assert "sku a3i7 price 7.5 in_stock false" in page.text("dl") and "HEART" in page.value("Other item")
    page.fill("Other item", title(12, 2) + Keys.ENTER)
    page.expect(f"{title(3, 7)} and {title(12, 2)} are not close", "h2")
    page.click("Add to basket")
    page.expect("Recommended next")

    page.click("Make it an earlier order")
    page.expect("For this customer")
    model = wordkin.load("titled", odd.models)
    assert page.text("tbody .key").split() == words_of(model.recommend([], 12, history=[["a3i7"]]))

    page.click("Arithmetic")
    for text, verb in (("kind3 no.7", "Add"), ("kind4 no.7", "Take away")):
        page.fill("Item", text + Keys.ESCAPE)
        page.click(verb)
        page.expect(text.upper().replace("NO", "No"), "#reading")
    assert page.text("#reading") == f"{title(3, 7)}× − {title(4, 7)}×"
    assert page.text("tbody .key").split() == words_of(model.analogy(positive=["a3i7"], negative=["a4i7"]))


def test_a_search_ranks_titles_first_and_finds_what_never_sold(page, odd):
    page.visit(odd, "explore?word=kind0&model=titled")
    assert "Found 24 items. These are the first 20." in page.text()
    page.click("Show more")
    page.until(lambda: len(page.texts(".list li")) == 24)
    assert ["KIND0" in text for text in page.texts(".list li")] == [True] * 12 + [False] * 12
    page.fill("Item", "teapot" + Keys.ENTER)
    page.expect("Unsold teapot is in the catalogue, but not in titled@2: it has")


def test_far_words_are_not_called_close_and_get_no_full_bar(page, odd):
    def widest_bar():
        bars = "[...document.querySelectorAll('[aria-label=\"Words by weight\"] .bar')]"
        return page.run(
            f"return Math.max(0, ...{bars}.map((bar) => parseFloat(bar.style.getPropertyValue('--share'))))"
        )

    page.visit(odd, "explore?word=t0w1&model=odd")
    near = wordkin.load("odd", odd.models).neighbors("t0w1")[1].word
    page.click(f"Why {near}")
    page.until(lambda: page.run("return document.activeElement.textContent") == f"Why t0w1 and {near} are close")
    assert widest_bar() > 50
    page.fill("Other word", "t2w1" + Keys.ENTER)
    page.expect("t0w1 and t2w1 are not close")
    page.settle()
    assert widest_bar() < 10
    page.click("Farther offsets, up to 5")
    page.expect("5 after")


def test_compare_shows_checks_hit_rates_the_match_and_chosen_words(page, odd):
    page.visit(odd, "compare?old=odd@1&new=odd@2")
    assert "neighbors of t0w1 0.000 0.000failed 0.000 neighbors of t0w1 (2) 1.000 1.000 0.000" in page.text()
    page.fill("Word to look at", "king" + Keys.ENTER)
    page.expect("The chosen words")
    assert [text.split()[0] for text in page.texts("summary strong")] == ["king"]

    page.choose("Model", "titled")
    page.until(lambda: page.value("Old") == "titled@1")
    page.click("Remove king")
    old, new = (odd.get(f"/models/titled@{number}").json()["manifest"] for number in (1, 2))
    page.expect(f"Hit rate {old['holdout']['hit_rate']:.1%} {new['holdout']['hit_rate']:.1%}")
    assert f"titled@1, which was live {new['match']['live_hit_rate']:.1%}" in page.text()
    page.click("Versions")  # they were trained on different logs, so nothing joins their hit rates
    page.settle()
    assert page.until(lambda: page.run("return document.querySelector('.plot')?.data?.[0].x")) == [1, None, 2]


@pytest.mark.parametrize("word", MARKUP)
def test_markup_is_text_in_lists_and_labels(page, odd, word):
    page.visit(odd, f"explore?word={quote(word)}&model=odd")
    page.expect(f"Neighbours of {word}", "h2")
    page.expect(word, ".map text")
    assert page.texts("main img, main b, .map a") == []


def test_a_sum_is_read_as_it_was_meant(page, odd):
    readings = {
        "sci-fi+film": "sci-fi + film",
        "king -man +woman": "king − man + woman",
        "king–man+woman": "king − man + woman",
        "king-man+woman": "king − man + woman",
        "man : king :: woman": "king − man + woman",
        "c++ - sci - fi": "c++ − sci − fi",
        '"c++" - "sci-fi"': "c++ − sci-fi",
        "-king film": "− king − film",
        "kingg + sci-fix": "kinggnot in the vocabulary: composed + sci-fixnot in the vocabulary: composed",
    }
    page.visit(odd, "arithmetic?model=odd")
    page.run("return document.querySelector('main p a')").click()
    page.expect("Parallelogram")
    assert page.texts("tbody a")[0] == wordkin.load("odd", odd.models).analogy("man", "king", "woman")[0].word
    for expression, reading in readings.items():
        page.fill("Expression", expression + Keys.ENTER)
        page.until(lambda: page.run("return new URLSearchParams(location.hash.slice(13)).get('q')") == expression)  # noqa: B023
        page.settle()
        assert page.text("#reading") == f"Read as {reading}"

    page.visit(odd, f"arithmetic?q={quote('kingdom - kingdo + film')}&model=plain")
    page.click("kingdom")
    page.expect("Read as kingdom − kingdom + film")
    page.fill("Expression", "sci-fi + film" + Keys.ENTER)  # it has sci and fi, and no sci-fi
    page.expect("Read as sci-fi + film “sci-fi” is not in plain@1")
    page.click("sci + fi")
    page.expect("Read as sci + fi + film")


def test_the_demo_says_what_it_learnt_from_and_rare_words_can_be_asked_for(chromium, tmp_path):
    names = {"t0w1": "read", "t0w2": "reader", "t1w1": "write"}
    lines = [[names.get(word, word) for word in line] for line in topical(150_000, topics=40, size=30)]
    corpus = write(tmp_path / "source.txt", as_text([*lines, *[["read", "seldom", "reader", "t0w3"]] * 5]))
    with Server(tmp_path, "--no-trainer") as server:
        model = wordkin.train(corpus, "demo", server.models, False, delimiter="none", epochs=2, dim=16, min_count=2)
        page = chromium
        page.visit(server, "explore")
        assert "learnt from Python's own source" in page.text() and "read : reader :: write" in page.text("h2")
        assert page.texts("tbody a")[0] == model.analogy("read", "reader", "write")[0].word
        page.fill("Word", "seldom" + Keys.ENTER)
        page.expect("too few for this list to be trusted")
        page.expect("times are left out")
        page.field("Rare words too").click()
        page.until(lambda: "are left out" not in page.text())
        page.click("new model from a text")
        page.field("Or paste text")
