import numpy as np
import pytest

import wordkin
from tests.support import as_gensim, plant, write
from wordkin.evaluation.questions import parse_questions

PAIRS = [("love", "sex", 6.77), ("tiger", "cat", 7.0), ("book", "paper", 7.46)]


@pytest.mark.parametrize("restrict", [300_000, 70])
def test_scores_are_gensims(models, tmp_path, restrict):
    rng = np.random.default_rng(0)
    stems, endings = rng.normal(size=(30, 12)), rng.normal(size=(3, 12))
    vectors = {f"s{s}e{e}": stems[s] + endings[e] + rng.normal(size=12) / 2 for s in range(30) for e in range(3)}
    vectors |= {word.upper(): vector + rng.normal(size=12) / 9 for word, vector in list(vectors.items())[::4]}
    model = plant(models, vectors)
    text = "".join(
        f": section-{e}\n"
        + "".join(f"S{a}e0 s{a}e{e} s{b}e0 s{b}e{e}\n" for a, b in rng.integers(33, size=(150, 2)) if a != b)
        for e in (1, 2)
    )
    rated = "".join(f"s{a}e0\tS{b}e1\t{(a == b) + rng.integers(4)}\n" for a, b in rng.integers(33, size=(100, 2)))
    files = write(tmp_path / "analogies.txt", text), write(tmp_path / "pairs.tsv", "# a comment\n" + rated)
    analogies, pairs = model.evaluate(*files, restrict_vocab=restrict)["results"]

    accuracy, sections = as_gensim(model).evaluate_word_analogies(files[0], restrict_vocab=restrict)
    assert 0.2 < accuracy < 1 and analogies["accuracy"] == accuracy
    assert [(part["name"], part["correct"], part["covered"] - part["correct"]) for part in analogies["sections"]] == [
        (part["section"], len(part["correct"]), len(part["incorrect"])) for part in sections[:-1]
    ]
    pearson, spearman, unknown = as_gensim(model).evaluate_word_pairs(files[1], restrict_vocab=restrict)
    assert [pairs["pearson"], pairs["spearman"], pairs["coverage"]] == pytest.approx(
        [pearson[0], spearman[0], 1 - unknown / 100], abs=1e-6
    )


@pytest.mark.parametrize(
    "text",
    [
        "love sex 6.77\ntiger cat 7\nbook paper 7.46",
        "a,b,score,note\nlove,sex,6.77,x\ntiger,cat,7,y\nbook,paper,7.46,z",
        "score,a,b\n6.77,love,sex\n7,tiger,cat\n7.46,book,paper",
        "\ufeffword 1,word 2,score\r\nlove,sex,6.77\r\ntiger,cat,7 \r\n,,\r\nbook,paper,7.46\r\n",
        "My ratings;;\n\nA;B;Score\nlove;sex;6,77\ntiger;cat;7\nbook;paper;7,46\n",
        "w1\tw2\tPOS\trating\tsd\nlove\tsex\tN\t6.77\t1\ntiger\tcat\tN\t7\t2\nbook\tpaper\tN\t7.46\t3\n",
        ',a,b,score\n0,"love","sex",6.77\n1,"tiger","cat",7\n2,"book","paper",7.46\n',
    ],
)
def test_rated_pairs_read_the_same_however_they_were_saved(text):
    assert parse_questions("file", text).pairs == PAIRS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 1\nc d 2\ne f\ng h 3", "line 3"),
        ("w1,w2,score\na,b,n/a\nc,d,2\ng,h,3", "line 2"),
        (": one\na b c d\na b c\n", "line 3"),
        ("hello\n", "neither"),
        ("", "no analogies"),
    ],
)
def test_a_line_that_does_not_fit_is_named(text, message):
    with pytest.raises(wordkin.BadInput, match=message):
        parse_questions("file", text)
