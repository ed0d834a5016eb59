import csv

import numpy as np
import pytest

import wordkin
from tests.harness import lucene
from tests.support import LOG, as_log, browsing, plant, run, write
from wordkin.version import Version

STEMS = ["cell", "gene", "virus", "protein", "tissue", "enzyme", "receptor", "vessel", "organ"]
SAFE = [*((stem, f"{stem}s") for stem in STEMS), ("k-ras", "kras"), ("copd", "chronic_obstructive_pulmonary_disease")]
SAFE += [(f"{stem}ise", f"{stem}ize") for stem in ("computer", "standard", "character")]
UNSAFE = [("increased", "decreased"), ("stable", "unstable"), ("il-6", "il-8"), ("418", "4180"), ("care", "careless")]
UNSAFE += [("1.5mg", "15mg"), (".", ".."), ("c++", "c"), ("#a,b", "#a,bs"), ("=x", "=xs"), ("doctor", "physician")]
UNSAFE += [(f"osteoblast{end}", f"osteoclast{end}") for end in ("ic", "ogenesis", "oma")]


@pytest.fixture
def pairs(models):
    """Each pair has a direction of its own, among filler."""
    rng = np.random.default_rng(0)
    vectors = {f"filler{at}": rng.normal(size=64) for at in range(300)}
    for pair in SAFE + UNSAFE:
        vectors |= dict(zip(pair, rng.normal(size=64) + 0.2 * rng.normal(size=(2, 64)), strict=True))
    return plant(models, vectors | {"far": -vectors["cell"], "fars": vectors["cell"]})


def exported(model, path, format=None):
    model.export(path, format)
    rules = (line.split(" => ") for line in path.read_text().splitlines())
    return {(word, other) for word, others in rules for other in others.split(", ")[1:]}


def both_ways(pairs):
    """With spaces where a search engine cuts a word."""
    spaced = [[word.replace("-", " ") for word in pair] for pair in pairs]
    return {pair for a, b in spaced for pair in ((a, b), (b, a))}


def test_only_variants_are_exported_by_default(pairs, tmp_path):
    assert exported(pairs, tmp_path / "synonyms.txt") == both_ways(SAFE)


def test_wider_rules_come_with_a_table(pairs, tmp_path):
    wide = exported(pairs, tmp_path / "wide.txt", "synonyms-wide")
    pairs.export(tmp_path / "synonyms.csv")
    rows = {
        (row["word"], row["synonym"]): row
        for row in csv.DictReader((tmp_path / "synonyms.csv").read_text().splitlines())
    }
    assert both_ways(rows) == wide and {pair for pair, row in rows.items() if row["safe"] == "True"} == set(SAFE)
    assert float(rows["doctor", "physician"]["score"]) == pytest.approx(
        pairs.similarity("doctor", "physician"), abs=1e-4
    )


@pytest.mark.parametrize("count", [29, 30])
def test_with_weight_decay_rare_words_get_no_rule_for_being_near(pairs, tmp_path, count):
    manifest, counts = pairs.manifest | {"config": {"weight_decay": 1}}, np.full(len(pairs), count)
    decayed = wordkin.Model(Version("decayed", manifest, pairs.version.arrays | {"counts": counts}))
    wide = exported(decayed, tmp_path / "wide.txt", "synonyms-wide")
    assert wide == (exported(pairs, tmp_path / "all.txt", "synonyms-wide") if count == 30 else both_ways(SAFE))


@pytest.mark.skipif(not lucene.IS_INSTALLED, reason="needs Lucene and a JDK")
def test_lucene_reads_the_rules_and_finds_by_them(pairs, tmp_path):
    pairs.export(tmp_path / "wide.txt", "synonyms-wide")
    found = lucene.search(
        ["kras", "physician", "k-ras"], ["kras", "K-Ras", "doctor"], (tmp_path / "wide.txt").read_text()
    )
    assert [set(hits) for hits in found] == [{0, 2}, {0, 2}, {1}]


def test_no_rules_come_with_the_reason(compass, train, tmp_path):
    assert "Train on more text" in run("export", tmp_path / "synonyms.txt").stderr
    shop = train(write(tmp_path / "log.csv", as_log(browsing(50))), model="shop", **LOG)
    with pytest.warns(UserWarning, match="are ids"):
        shop.export(tmp_path / "synonyms.txt")
    assert (tmp_path / "synonyms.txt").read_text().startswith("# There are no rules")
