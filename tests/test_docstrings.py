"""The examples in the public API's docstrings."""

import doctest

import pytest

import wordkin
from tests.support import COMPASS, SENTENCE, plant, write


@pytest.mark.parametrize("name", ["wordkin", "wordkin.model"])
def test_the_examples_give_what_they_show(name, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "rated.txt", "east near 3\neast north 2\neast west 1\n")
    write(tmp_path / "glove.txt", "a 1 2 3\nb 3 2 1\n")
    write(tmp_path / "items.csv", "sku,price,in_stock\neast,3,true\nnorth,2,false\n")
    wordkin.set_items("items.csv")
    options = {"positional": True, "window": 1, "progress": False}
    names = {
        "wordkin": wordkin,
        "model": plant(models, COMPASS, counts=[50, 40, 30, 20, 10]),
        "sentence": wordkin.train(write(tmp_path / "corpus.txt", SENTENCE), "sentence", **options),
    }
    failed, attempted = doctest.testmod(pytest.importorskip(name), globs=names)
    assert attempted and not failed
