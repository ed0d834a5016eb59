"""Alignment and the gate."""

import numpy as np
import pytest
from scipy.stats import ortho_group

import wordkin
from tests.support import COMPASS, SENTENCE, named, plant, topical
from wordkin.config import Check
from wordkin.store.align import align
from wordkin.store.gate import judge


def test_a_known_rotation_is_undone(models):
    old = np.random.default_rng(0).normal(size=(200, 10))
    new = (old @ ortho_group.rvs(10, random_state=0))[::-1].astype(np.float32)
    report = align(list(named(old))[::-1], {"vectors": new}, plant(models, named(old)).version)
    assert report == {"onto": "default@1", "anchors": 200, "fit": 1}
    assert new[::-1] == pytest.approx(old, abs=1e-5)


def test_a_retrain_lands_on_the_live_axes_and_no_answer_changes(train):
    options = {"dim": 16, "epochs": 5, "threads": 1, "subwords": True, "positional": True}
    live = train(topical(10_000), **options)
    plain, aligned = (train(topical(10_000), seed=2, align=flag, promote="never", **options) for flag in (False, True))
    agreement = [
        np.mean((live.index.unit_vectors(slice(None)) * m.index.unit_vectors(slice(None))).sum(1))
        for m in (plain, aligned)
    ]
    assert agreement[0] < 0.7 and agreement[1] > 0.95
    assert aligned.manifest["alignment"]["fit"] == pytest.approx(agreement[1], abs=1e-3)
    for ask in (
        lambda m: m.neighbors("t1w1", 60),
        lambda m: m.neighbors("t1w99", 60),
        lambda m: m.context("t1w1", -2, 60),
    ):
        assert dict(ask(aligned)) == pytest.approx(dict(ask(plain)), abs=1e-5)


def test_the_manifest_says_why_there_was_no_alignment(train):
    reasons = [
        train(text, dim=dim, epochs=1).manifest["alignment"]["reason"]
        for text, dim in [("a b", 3), ("a b", 4), ("c d", 4)]
    ]
    assert all(part in reason for part, reason in zip(["No version", "dim 3", "fewer than two"], reasons, strict=True))


def test_a_trial_does_not_replace_a_production_model_unless_told_to(train):
    train(topical(10_000), epochs=1)
    with pytest.warns(UserWarning, match=r"another name.*To make default@2 live, call `promote"):
        trial = train(SENTENCE, epochs=1)
    assert wordkin.load().ref == "default@1" and "0 of the 60" in trial.manifest["gate"]["checks"][0]["detail"]
    assert train(SENTENCE, epochs=1, promote="always").ref == wordkin.load().ref == "default@3"
    assert train("other words entirely", epochs=1).ref == wordkin.load().ref == "default@4"


RATED = [("east", "near", 3), ("east", "north", 2), ("east", "west", 1)]
WORSE = COMPASS | {"near": (-0.5, 0.5)}


@pytest.mark.parametrize(
    ("vectors", "check", "score", "passes"),
    [
        (COMPASS, {"pairs": RATED, "floor": 0.9, "max_drop": 0}, 1, True),
        (WORSE, {"pairs": RATED, "floor": 0.9}, 0.5, False),
        (WORSE, {"pairs": RATED, "max_drop": 0.4}, 0.5, False),
        (WORSE, {"pairs": RATED, "max_drop": 0.5}, 0.5, True),
        (COMPASS, {"pairs": [("x", "y", 1)] * 3, "max_drop": 1}, None, False),
        (
            COMPASS,
            {"analogies": [("east", "near", "big", "north"), ("east", "near", "big", "west")], "floor": 0.6},
            0.5,
            False,
        ),
        (COMPASS, {"word": "east", "neighbors": ["near", "big"], "k": 2, "floor": 1}, 1, True),
        (WORSE, {"word": "east", "neighbors": ["near", "big"], "k": 2, "floor": 1}, 0.5, False),
    ],
)
def test_checks_have_floors_and_largest_drops(compass, models, vectors, check, score, passes):
    report = judge(plant(models, vectors).version, compass.version, [Check.parse(check)])
    assert (report["passed"], report["checks"][-1]["score"]) == (passes, pytest.approx(score))
