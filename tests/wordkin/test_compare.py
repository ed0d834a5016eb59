import numpy as np
import pytest

from tests.support import COMPASS, named, plant, words_of


def test_swapped_words_stand_out_though_rare_words_are_noisier_and_the_axes_differ(models):
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(size=(100, 30))[rng.integers(100, size=4000)], np.linspace(0.1, 0.7, 4000)[:, None]
    old, new = (truth + noise * rng.normal(size=truth.shape) for _ in range(2))
    new[[10, 500, 900, 1500]] = new[[500, 10, 1500, 900]]
    turned = np.pad(new, ((0, 0), (0, 10))) @ np.linalg.qr(rng.normal(size=(40, 40)))[0]
    before = plant(models, named(old) | {"gone": old[0]})
    report = before.compare(plant(models, {"fresh": turned[0]} | named(turned)))
    assert (report["added"], report["dropped"], report["compared"]) == (["fresh"], ["gone"], 4000)
    assert all(change["flagged"] for change in report["changed"][:4]) and report["flagged"] < 0.01 * 4000
    assert set(words_of(report["changed"][:4])) == {"w10", "w500", "w900", "w1500"}
    assert words_of(report["changed"][0]["old"]) == words_of(before.neighbors(report["changed"][0]["word"]))


def test_a_version_is_the_same_as_itself_and_may_share_no_word_with_another(compass, models):
    assert {change["change"] for change in compass.compare(compass)["changed"]} == {0}
    report = compass.compare(plant(models, {"east": (1,), "other": (2,)}))
    assert (report["changed"], report["dropped"]) == ([], list(COMPASS)[1:])


def test_shared_contexts_are_those_that_both_words_had(train):
    lines = [[animal, context] for animal, own in [("cat", "purr"), ("dog", "bark")] for context in (own, "fur", "the")]
    model = train((lines + [[f"thing{n}", "the"] for n in range(14)]) * 200, sample=0, epochs=20)
    assert model.shared_contexts("cat", "dog")[0].word == "fur"


def test_it_says_when_nearly_everything_changed(models):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(2000, 20))
    old, alike, unrelated = (
        plant(models, named(v)) for v in (truth, truth + rng.normal(size=truth.shape) / 5, truth[::-1])
    )
    near = [{word: set(words_of(model.neighbors(word))) for word in named(truth)} for model in (old, alike)]
    kept = np.mean([len(near[0][word] & near[1][word]) / 10 for word in near[0]])
    report = old.compare(alike)
    assert report["neighbors_kept"] == pytest.approx(kept, abs=1e-4) and not report["nearly_all_changed"]
    report = old.compare(unrelated)
    assert report["nearly_all_changed"] and report["summary"].startswith("Nearly everything changed")


def test_only_words_with_enough_text_are_judged_and_too_little_text_is_not_called_change(models):
    rng = np.random.default_rng(0)
    truth, counts = rng.normal(size=(60, 20))[rng.integers(60, size=3000)], np.repeat([100, 4], [600, 2400])
    noise = np.where(counts > 30, 0.2, 30)[:, None]  # so the rare words' vectors mean nothing
    old, new = (plant(models, named(truth + noise * rng.normal(size=truth.shape)), counts=counts) for _ in range(2))
    report = old.compare(new)
    assert (report["compared"], report["too_rare"], report["nearly_all_changed"]) == (600, 2400, False)
    assert report["flagged"] < 0.01 * 600
    assert {change["old_count"] for change in report["changed"]} == {100} and old.compare(new, min_count=1)[
        "compared"
    ] == 3000
    report = old.compare(new, min_count=101)
    assert (report["too_little_text"], report["nearly_all_changed"]) == (True, False) and "too little" in report[
        "summary"
    ]

    rare, frequent = old.compare(new, words=["w2000", "w5"])["changed"]
    assert (rare["score"], rare["new_count"], words_of(rare["new"])) == (None, 4, words_of(new.neighbors("w2000")))
    assert frequent["word"] == "w5" and frequent["score"] < 8
    with pytest.raises(KeyError, match="nothing"):
        old.compare(new, words="nothing")
