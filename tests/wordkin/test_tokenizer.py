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
@pytest.mark.parametrize("rules", [1, 2, 3])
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
@pytest.mark.parametrize("rules", [2, 3])
def test_what_people_search_for_is_kept(text, tokens, rules):
    assert Tokenizer(rules=rules).split(text) == tokens.split()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("$1,000, 12,345,678.50 and the 1,000th", "1,000 12,345,678.50 and the 1,000th"),
        ("1,00,000 有1,000人", "1,00,000 有 1,000 人"),
        ("1,2,3 1990,200 0,500 3,14 1,0000 1,2,300", "1 2 3 1990 200 0 500 3 14 1 0000 1 2 300"),
        (
            "his country-\nmen, under- \r\n  taking co\u00ad\noperate CON-\nGRESS",
            "his countrymen undertaking cooperate congress",
        ),
        ("Vice-\nPresident state-of-the-\nart up-\nto-date", "vice-president state-of-the-art up-to-date"),
        ("pre-\nand post-war, 3-\n4 a -\nb c--\nd e-\n\nf", "pre and post-war 3 4 a b c d e f"),
    ],
)
def test_numbers_with_commas_and_words_split_by_a_line_end_are_one_token(text, tokens):
    assert Tokenizer(rules=3).split(text) == tokens.split()


@given(st.lists(st.text("aB-\u00ad \n", max_size=12), max_size=8))
def test_broken_words_are_joined_wherever_the_text_was_cut(pieces):
    tokenizer = Tokenizer(rules=3)
    assert "".join(tokenizer.join_broken_words_across(pieces)) == tokenizer.join_broken_words("".join(pieces))


def test_the_second_rules_never_change():
    assert Tokenizer(rules=2).split("1,000 country-\nmen") == ["1", "000", "country", "men"]


def test_the_first_rules_never_change():
    assert Tokenizer(rules=1).split("C++ node.js 😂 http://a.org İ") == ["c", "node", "js", "http", "a", "org", "i̇"]


def test_whitespace_takes_tokens_as_typed():
    assert Tokenizer("whitespace", lowercase=False).split("C#  km/h,\tSKU-9") == ["C#", "km/h,", "SKU-9"]
    assert Tokenizer("whitespace", rules=3).split("a-\nb") == ["a-", "b"]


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
