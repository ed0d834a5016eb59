"""Corpora as a notebook holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wordkin
from tests.support import words_of, write

IDS = [[1, 2, 3], [2, 3, 4]]
LOG = {"user": [1, 1, 2, 2, None], "sku": ["007", "7", "7", "A", "B"], "at": [2, 1, 3, 4, 5], "note": ["x"] * 5}
EVENTS = {"session_column": "user", "item_column": "sku", "time_column": "at", "threads": 1, "align": False}


@pytest.mark.parametrize(
    "corpus",
    [IDS, np.array(IDS), [np.array(row, np.int16) for row in IDS], pd.Series(IDS), [[1, "2", 3.0], [2, 3, 4]]],
    ids=["lists", "matrix", "rows", "series", "mixed"],
)
def test_an_integer_is_its_decimal_string(train, corpus):
    assert dict(train(corpus, epochs=1).words()) == {"1": 1, "2": 2, "3": 2, "4": 1}


def test_every_query_takes_integers(train):
    model = train(IDS)
    assert 2 in model and np.int64(2) in model and 9 not in model and True not in model
    assert (
        model.neighbors(2, deny=[3])
        == model.neighbors("2", deny=["3"])
        == model.neighbors_batch(np.array([2]), deny=3)[0]
    )
    assert model.analogy(1, 2, 3) == model.analogy(positive=[2, (3, 1)], negative=[1]) == model.analogy("1", "2", "3")
    assert model.similarity(1, [2]) == model.similarity("1", "2") and model.context(1) == model.context("1")
    assert set(words_of(model.odd_one_out([1, 2, 4]))) == {"1", "2", "4"} and model.unknown([9])[0]["word"] == "9"
    with pytest.raises(wordkin.UnknownWords, match="'9'"):
        model.vector(9)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(LOG),
        pd.DataFrame(LOG | {"sku": ["007", 7, 7, "A", "B"], "note": [object()] * 5}).set_index("user"),
        pl.DataFrame(LOG),
        pa.table(LOG),
        pa.table(LOG).to_pylist(),
    ],
    ids=["pandas", "pandas with objects", "polars", "arrow", "rows"],
)
def test_a_data_frame_trains_as_the_same_table_in_a_file(train, tmp_path, frame):
    pl.DataFrame(LOG).write_csv(tmp_path / "log.csv")
    with pytest.warns(UserWarning, match=r"Left out 1 row: those that have no session \(1\)"):
        ours, theirs = train(frame, **EVENTS), train(tmp_path / "log.csv", **EVENTS)
    assert ours.words() == theirs.words() and np.array_equal(ours.matrix, theirs.matrix)
    with pytest.raises(wordkin.UnknownColumns) as caught:
        train(frame)
    assert caught.value.columns == list(LOG)


def test_rows_are_read_by_their_text_and_not_by_their_field_names(train):
    assert dict(train(iter([{"id": 1, "text": "A b"}, {"id": 2, "text": "b c"}])).words()) == {"a": 1, "b": 2, "c": 1}


def test_sentences_are_told_from_paths(train, tmp_path):
    with pytest.raises(wordkin.BadInput, match=r"A string is a file's path.*lists of tokens"):
        train(["the river runs past the town.", "and on to the sea"])
    assert len(train([str(write(tmp_path / "my notes", "a b"))])) == 2
