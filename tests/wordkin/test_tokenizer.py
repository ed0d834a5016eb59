import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkin.text import keys
from wordkin.text.tokenizer import Tokenizer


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
@pytest.mark.parametrize("rules", [1, 2])
def test_words_stay_whole(text, tokens, rules):
    assert Tokenizer(rules=rules).split(text) == unicodedata.normalize("NFC", tokens).split()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("C++, C# and C; F# or Node.js.", "c++ c# and c f# or node.js"),
        ("(.NET) ASP.NET c++17 C/C++ a+b AT&T U.S.A. this&that", ".net asp.net c++17 c c++ a b at&t u.s.a this that"),
        ("the end.Next one...net", "the end next one net"),
        (
            "great😂😂 #derby @fan ❤️ ❤ 👍🏽 1️⃣ 🇫🇷 👨\u200d👩\u200d👧 Acme®",
            "great 😂 😂 derby fan ❤ ❤ 👍🏽 1\u20e3 🇫🇷 👨\u200d👩\u200d👧 acme",
        ),
        ("see https://example.org/a/b1?c=d, (www.example.org) or me@example.org now", "see or now"),
        ("见https://example.org/a北京", "见 北京"),
        ("İzmir izmir IZMIR", "izmir izmir izmir"),
        ("كتـــاب كتاب", "كتاب كتاب"),
        ("ﬁne ＡＢＣ", "fine abc"),
    ],
)
def test_what_people_search_for_is_kept(text, tokens):
    assert Tokenizer(rules=2).split(text) == tokens.split()


def test_the_first_rules_never_change():
    assert Tokenizer(rules=1).split("C++ node.js 😂 http://a.org İ") == ["c", "node", "js", "http", "a", "org", "i̇"]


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
