"""Searches of a catalogue, for a box that someone types in."""

import pytest

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, plant, write

KEY = {"Authorization": "Bearer sesame"}
ITEMS = """id,title,blurb,tags,price
unsold,Red mug,New,,1
east,Plate,Goes with a red mug,kitchen|sale,2
north,Big red mug,Plain,kitchen|gift,3
near,Mug in red,Plain,kitchen,4
west,Blue mug,Plain,gift,5
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    with Server(folder, "--no-trainer", api_key="sesame", public_reads=True, public_fields="title") as server:
        yield server


@pytest.fixture(autouse=True)
def catalogue(shop):
    plant(shop.models, COMPASS)
    wordkin.set_items(write(shop.folder / "items.csv", ITEMS), kinds={"tags": "list"}, models=shop.models)


def search(shop, headers=KEY, **asked):
    found = shop.get("/items/search", params=asked, headers=headers).json()
    return found["total"], [item["key"] + "!" * (not item["has_vector"]) for item in found["items"]]


def values(shop, **asked):
    found = shop.get("/items/values", params=asked, headers=KEY).json()
    return [(entry["value"], entry["items"]) for entry in found["values"]]


def test_titles_come_first_and_then_the_most_frequent(shop):
    assert search(shop, q="RED mug") == (4, ["near", "north", "unsold!", "east"])
    assert search(shop, q="red mug", limit=2, offset=1) == (4, ["north", "unsold!"])
    assert search(shop, q="red mug", title_column="blurb") == (4, ["east", "near", "north", "unsold!"])
    assert search(shop, q="unsold") == (1, ["unsold!"])
    assert search(shop, q="teapot") == search(shop, q=" ") == (0, [])


def test_changes_to_the_catalogue_are_searched(shop):
    changes = {"unsold": None, "fresh": {"title": "A red mug"}, "west": {"title": "Red mug", "tags": ["sale"]}}
    wordkin.update_items(changes, models=shop.models)
    assert search(shop, q="red mug") == (5, ["near", "north", "west", "fresh!", "east"])
    assert values(shop, field="tags") == [("kitchen", 3), ("sale", 2), ("gift", 1)]


def test_a_field_offers_its_most_frequent_values(shop):
    assert values(shop, field="blurb", limit=1) == [("Plain", 3)]
    assert values(shop, field="tags", q="I") == [("kitchen", 3), ("gift", 2)]
    assert shop.get("/items/values?field=price", headers=KEY).json()["option"] == "field"


def test_a_client_with_no_key_finds_nothing_by_hidden_fields(shop):
    assert search(shop, {}, q="red mug", title_column="blurb") == (2, ["near", "north"])
    assert search(shop, {}, q="unsold") == search(shop, {}, q="plain") == (0, [])
    assert list(shop.get("/items/search?q=plate").json()["items"][0]["fields"]) == ["title"]
    assert "There is no field 'blurb'" in shop.get("/items/values?field=blurb").json()["detail"]
    assert shop.get("/items/values?field=title").status_code == 403
