"""Maps under a mouse and a finger, and every view for a screen reader and on a phone."""

from itertools import combinations
from math import dist

import pytest

VIEWS = [
    "explore?model=odd",
    "explore?word=t1w1&model=odd",
    "explore?word=zzzz&model=odd",
    "explore?word=a1i1&model=titled",
    "arithmetic?q=t0w1 - t0w2 %2B 서울&model=odd",
    'recommend?item=a1i1&filter=["price","$lt",5]&model=titled',
    "map?model=titled&colour=price",
    "catalogue?model=titled",
    "new?from=log",
    "train?model=odd",
    "versions?model=titled",
    "compare?old=odd@1&new=odd@2",
]
CROWD = "map?model=lengthy"
BROKEN_WORDS = """
    const broken = [];
    const texts = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/[A-Za-z]+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
"""


def boxes(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getBoundingClientRect().toJSON())"
    return page.run(script, selector)


def middle(box):
    return box["left"] + box["width"] / 2, box["top"] + box["height"] / 2


def dots(page):
    """Where each is in the window, the most frequent word's first."""
    page.until(lambda: page.texts(".map text"))
    return [middle(box) for box in reversed(boxes(page, ".map circle"))]


def covered_dot(page, server):
    """A word whose dot stands alone under another word's label, and its place."""
    places, words = dots(page), server.get("/map?model=lengthy").json()["words"]
    height = page.run("return innerHeight")
    return next(
        (word, (x, y))
        for box in boxes(page, ".map text")
        for word, (x, y) in zip(words, places, strict=True)
        if box["left"] < x < box["right"] and box["top"] < y < min(box["bottom"], height - 2)
        if dist((x, y), middle(box)) > 20 and sorted(dist((x, y), other) for other in places)[1] > 6
    )


def test_every_view_is_accessible(page, odd):
    for view in VIEWS:
        page.visit(odd, view)
        page.run("document.querySelectorAll('details').forEach((details) => details.open = true)")
        page.settle()
        assert len(page.texts("[role=alert]")) == ("zzzz" in view) and page.violations() == [], view


def test_every_view_fits_a_dark_phone_and_breaks_no_word(chromium, odd):
    chromium.emulate(phone=True, dark=True)
    for view in VIEWS:
        chromium.visit(odd, view)
        assert chromium.run("return document.documentElement.scrollWidth <= 360"), view
        assert chromium.run(BROKEN_WORDS) == [] and chromium.violations() == [], view


def test_a_phone_labels_the_strongest_neighbours_first(chromium, odd):
    # Planted vectors, as the number of labels that fit depends on where the points lie.
    chromium.emulate(phone=True)
    chromium.visit(odd, "explore?word=a_rather_long_key_number_0&model=lengthy")
    labels = chromium.until(lambda: chromium.texts(".map text"))
    nearest = odd.get("/neighbors/a_rather_long_key_number_0?model=lengthy&k=50").json()["results"]
    assert 3 < len(labels) < 50 and labels[1:] == [hit["word"] for hit in nearest[: len(labels) - 1]]
    assert f"51 in view, {len(labels)} labelled" in chromium.text()


@pytest.mark.parametrize("view", ["explore?word=t1w1&model=odd", "map?model=odd"])
def test_map_labels_never_overlap(page, odd, view):
    page.visit(odd, view)
    for a, b in combinations(page.until(lambda: len(found := boxes(page, ".map text")) > 3 and found), 2):
        across, down = min(a["right"] - b["left"], b["right"] - a["left"]), abs(a["top"] - b["top"])
        assert across <= 2 or down >= 15  # the letters are 13 pixels high, and each browser pads them its own way


def test_a_click_opens_the_dot_under_it_and_back_finds_the_map_as_it_was(page, odd):
    page.visit(odd, CROWD)
    assert "All 600 words of lengthy@1" in page.text()
    page.click("Zoom in")
    page.run("scrollTo(0, 0)")
    before = dots(page)
    page.point(600, 500, to=(640, 470))
    page.until(lambda: dist(dots(page)[0], (before[0][0] + 40, before[0][1] - 30)) < 1)
    moved = dots(page)
    word, place = covered_dot(page, odd)
    page.point(*place)
    page.expect(f"Neighbours of {word} From")
    page.driver.back()
    page.expect("All 600 words")
    page.settle()
    assert dist(dots(page)[0], moved[0]) < 1


def test_on_a_phone_the_first_tap_previews_and_a_new_theme_empties_nothing(chromium, odd):
    page = chromium
    page.emulate(phone=True)
    page.visit(odd, CROWD)
    word, place = covered_dot(page, odd)
    page.point(*place, kind="touch")
    page.expect(f"{word} Tap again to open", ".tip")
    page.point(*place, kind="touch")
    page.expect(f"Neighbours of {word} From")
    page.fill("Word", "half typ")
    light = page.run("return getComputedStyle(document.querySelector('.map text')).fill")
    page.emulate(phone=True, dark=True)
    page.until(lambda: page.run("return getComputedStyle(document.querySelector('.map text')).fill") != light)
    assert page.value("Word") == "half typ"
