import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkin.text.tokenizer import Tokenizer
from wordkin.versions import keys


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Maße, Masse!", "maße masse"),
        ("Über die Bücher.", "über die bücher"),
        ("don't Don’t 'quoted'", "don't don't quoted"),
        ("sci-fi -- sci\u2011fi a--b", "sci-fi sci-fi a b"),
        ("किताबें पढ़ना अच्छा है।", "किताबें पढ़ना अच्छा है"),
        ("co\u00adoperate, pi=3.14.", "cooperate pi 3.14"),
        (unicodedata.normalize("NFD", "Café 한글"), "café 한글"),
    ],
)
def test_words_stay_whole(text, tokens):
    assert Tokenizer().split(text) == unicodedata.normalize("NFC", tokens).split()


def test_whitespace_takes_tokens_as_typed():
    assert Tokenizer("whitespace", lowercase=False).split("C#  km/h,\tSKU-9") == ["C#", "km/h,", "SKU-9"]


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), min_size=1, unique=True),
    st.text(max_size=2),
)
def test_the_key_table_behaves_as_a_list(words, other):
    table = keys.Keys("words", keys.pack("words", words))
    assert table.all == table.at(range(len(table))) == words
    assert [table.find(word) for word in words] == list(range(len(words)))
    assert table.find(other) == (words.index(other) if other in words else None)
    assert list(table.starting_with(other)) == [row for row, word in enumerate(words) if word.startswith(other)]


def test_keys_with_one_checksum_stay_apart():
    table = keys.Keys("words", keys.pack("words", ["plumless", "buckeroo"]))
    assert (table.find("plumless"), table.find("buckeroo")) == (0, 1)
