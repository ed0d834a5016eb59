"""The session model: what it learns from a log, what it picks, and what it reports."""

import warnings

import numpy as np
import pytest

import wordkin
from tests.support import COMPASS, LOG, as_log, browsing, plant, run, topical, words_of, write
from wordkin.evaluation.next_item import Cases
from wordkin_trainer.architectures.holdout import hold_out
from wordkin_trainer.corpus.tokens import LINE_END


@pytest.fixture
def train_log(train):
    return lambda sessions, **options: train(as_log(sessions), **LOG, **options)


def aisle(item):
    return item.split("i")[0]


def test_a_log_gets_a_session_model_that_knows_what_comes_next(train_log):
    model = train_log(browsing())
    assert model.manifest["config"]["architecture"] == "session"
    assert {"architecture", "epochs", "ordered"} <= set(model.manifest["picked"])
    assert set(words_of(model.recommend(["a3i1", "a3i2", "a3i4"], k=2))) == {"a3i5", "a3i6"}
    assert {aisle(item) for item in words_of(model.neighbors("a3i4", k=4))} == {"a3"}
    contexts = model.context("a3i4", k=len(model))
    assert {contexts[0][0], contexts[1][0]} == {"a3i5", "a3i6"}
    assert sum(chance for _, chance in contexts) == pytest.approx(1, abs=1e-4)


def test_the_reference_engine_learns_the_same(train):
    model = train(browsing(600, aisles=5), architecture="session", engine="torch", epochs=6)
    assert model.manifest["trained_with"] == "torch"
    assert {aisle(item) for item in words_of(model.neighbors("a3i4", k=4))} == {"a3"}


def test_the_published_model_has_learnt_from_the_held_out_sessions(train_log):
    sessions = browsing() + [["a0i0", "late", "later"]] * 20
    model = train_log(sessions)
    assert (model.count("later"), words_of(model.neighbors("late", k=1))) == (20, ["later"])
    assert words_of(model.recommend(["late"], k=1)) == ["later"]


def test_the_report_is_of_sessions_that_the_model_had_not_seen(train_log):
    """Items are drawn at random, so only a model that has seen the answers can do better than chance."""
    sessions = np.random.default_rng(0).integers(1000, size=(3000, 4)).tolist()
    with pytest.warns(UserWarning, match="shuffled"):
        model = train_log(sessions)
    assert model.manifest["holdout"]["hit_rate"] < 0.03
    assert model.evaluate(sessions=sessions[-200:])["results"][0]["hit_rate"] > 0.3


def test_no_session_both_picks_the_settings_and_is_reported_on():
    tokens = np.array([[3 * at, 3 * at + 1, 3 * at + 2, LINE_END] for at in range(100)]).ravel()
    holdout = hold_out(tokens, 300)
    targets = [Cases.of(episodes).targets for episodes in (holdout.tuning, holdout.report)]
    tuning, report = (set(rows // 3) for rows in targets)
    assert not tuning & report and tuning | report == set(range(100 - len(tuning) - len(report), 100))
    assert set(tokens[holdout.places]) == {*targets[0], *targets[1]}


def test_the_latest_sessions_are_those_with_the_latest_times(train):
    late = [
        f"{at},{item},{10**6 + at * 9 + step}" for at in range(600) for step, item in enumerate([f"x{at}", f"y{at}"])
    ]
    early = [
        f"s{at},{item},{at * 9 + step}" for at, items in enumerate(browsing(500)) for step, item in enumerate(items)
    ]
    model = train("\n".join(["session,item,at", *late, *early]), **LOG, time_column="at")
    assert model.manifest["holdout"]["hit_rate"] < 0.1


def test_the_bonus_for_repeats_follows_the_log(train_log):
    rng = np.random.default_rng(0)

    def habits(count):
        own = (rng.choice(2000, 4, replace=False) for _ in range(count))
        return [[*items, *rng.choice(items, 12)] for items in map(np.ndarray.tolist, own)]

    with warnings.catch_warnings(action="ignore"):
        repeating, later = train_log(habits(1000), model="repeats"), habits(300)
    later = [[int(item) for item in items] for items in later if all(int(item) in repeating for item in items)]
    assert repeating.evaluate(sessions=later, k=4, last_only=True, repeats=True)["results"][0]["hit_rate"] == 1
    walking = train_log(browsing(size=30))
    assert "a3i4" not in words_of(walking.recommend(["a3i2", "a3i4"], k=2, repeats=True))


def test_a_basket_gives_the_same_model_in_any_order_of_its_rows(train):
    rng = np.random.default_rng(0)
    baskets = browsing()
    shuffled = [rng.permutation(items).tolist() for items in baskets]
    one, other = (
        train(lines, model=name, ordered=False, threads=1) for name, lines in {"a": baskets, "b": shuffled}.items()
    )
    assert one.manifest["files"] == other.manifest["files"] and one.manifest["blend"] == other.manifest["blend"]
    forward, backward = (dict(one.recommend(items)) for items in (["a1i1", "a1i5", "a2i2"], ["a2i2", "a1i5", "a1i1"]))
    assert forward == pytest.approx(backward)


@pytest.mark.parametrize(("step", "ordered"), [(0, False), (1, True)])
def test_events_that_share_a_time_make_baskets(train, step, ordered):
    rows = [
        f"{at},{item},{100 * at + step * i}" for at, items in enumerate(browsing(200)) for i, item in enumerate(items)
    ]
    model = train("\n".join(["session,item,at", *rows]), **LOG, time_column="at")
    assert model.manifest["config"]["ordered"] is ordered


@pytest.mark.parametrize("sessions", [1, 3, 45])
def test_a_tiny_log_trains_and_answers(train_log, sessions):
    log = browsing(sessions, aisles=3)
    model = train_log(log)
    assert aisle(model.recommend(log[0][:1], k=1)[0].word) == aisle(log[0][0])


def test_a_seed_gives_the_same_bytes(train_log):
    files = [
        train_log(browsing(300), model=f"m{at}", threads=1, seed=seed).manifest["files"]
        for at, seed in enumerate([7, 7, 8])
    ]
    assert files[0] == files[1] != files[2]


def test_a_retrain_is_aligned_and_its_answers_stay_its_own(train_log):
    old, new = train_log(browsing()), train_log(browsing(seed=1), seed=2)
    assert new.manifest["went_live"]
    assert np.mean([aisle(new.neighbors(old.vector(item))[0].word) == aisle(item) for item, _ in old.words()]) > 0.95
    assert set(words_of(new.recommend(["a3i4"], k=2))) == {"a3i5", "a3i6"}


def test_continuing_keeps_the_old_items_and_their_followers(train_log):
    old = train_log(browsing())
    week = [[item.replace("a0i0", "fresh") for item in items] for items in browsing(300, aisles=2, seed=1)]
    new = train_log(week, continue_from="default", align=False)
    assert set(dict(new.words())) == {*dict(old.words()), "fresh"}
    assert set(words_of(new.recommend(["a7i4"], k=2))) == {"a7i5", "a7i6"}
    assert "fresh" in words_of(new.recommend(["a0i11"], k=3))
    assert new.vector("a7i4") == pytest.approx(old.vector("a7i4"), abs=1e-6)


def test_a_log_that_was_word2vec_stays_so_and_is_told(train_log, models, tmp_path):
    assert train_log(browsing(), window=3).manifest["config"]["architecture"] == "skipgram"
    done = run(
        "train", write(tmp_path / "log.csv", as_log(browsing())), "--session-column=session", "--item-column=item"
    )
    manifest = wordkin.load().manifest
    assert manifest["config"]["architecture"] == "skipgram" and "`architecture: session`" in done.stdout
    scores = manifest["holdout"], *manifest["holdout"]["baselines"].values()
    assert len(scores) == 3 and all(f"{score['hit_rate']:.1%}" in done.stdout for score in scores)


def test_a_log_gets_a_session_model_where_the_live_version_is_of_text_or_an_import(train, train_log, models):
    train(topical(1000), model="text", epochs=1)
    plant(models, COMPASS, "imported")
    for name in ("text", "imported"):
        model = train_log(browsing(100), model=name, epochs=2, promote="never")
        assert model.manifest["config"]["architecture"] == "session"


@pytest.mark.parametrize("epochs", [1, 12])
def test_word2vec_reports_on_events_before_it_learns_from_them(train_log, epochs):
    """The latest sessions have items of their own, which only a model that has seen the answers can pair."""
    late = [[f"x{at // 20}", f"y{at // 20}"] for at in range(300)]
    model = train_log(browsing(300) + late, architecture="skipgram", epochs=epochs, min_count=1, sample=0)
    assert model.manifest["holdout"]["hit_rate"] < 0.1
    assert (model.manifest["config"]["epochs"], len(model.manifest["loss"])) == (epochs, max(epochs, 2))
    if epochs > 1:
        assert model.evaluate(sessions=late[-50:])["results"][0]["hit_rate"] > 0.5


def test_a_version_that_cannot_beat_popularity_is_told_so_and_held(train_log):
    train_log(browsing(), architecture="skipgram")
    rng = np.random.default_rng(0)
    weighted = [[*items, *rng.choice(["a0i0", "a1i0", "a2i0"], 3)] for items in browsing()]
    with pytest.warns(UserWarning, match="loses to") as caught:
        held = train_log(weighted, architecture="skipgram", learning_rate=1e-6, epochs=1, noise_exponent=-1)
    assert "not live" in str(caught[0].message)
    assert "popularity" in [check["name"] for check in held.manifest["gate"]["checks"] if not check["passed"]]


@pytest.mark.parametrize(
    ("sessions", "options", "message"),
    [
        ([["a"], ["b"], ["c"]], {}, "two"),
        (browsing(10), {"architecture": "session", "window": 3}, "no option window"),
        (browsing(10), {"architecture": "session", "subwords": True}, "no option subwords"),
        (browsing(10), {"architecture": "cbow", "ordered": False}, "ordered"),
    ],
)
def test_bad_input_is_refused_and_publishes_nothing(train_log, sessions, options, message):
    with pytest.raises(wordkin.BadInput, match=message):
        train_log(sessions, **options)
    with pytest.raises(wordkin.NotFound):
        wordkin.load()


def test_a_run_of_one_epoch_has_a_report_in_both_modes(train_log):
    """Every other event is a reload, which only the figure with repeats counts."""
    holdout = train_log([np.repeat(items, 2).tolist() for items in browsing()], epochs=1).manifest["holdout"]
    assert holdout["with_repeats"]["cases"] > 2 * holdout["cases"] > 0 and holdout["hit_rate"] > 0.9
