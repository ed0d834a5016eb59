"""Seeds, checkpoints, continuing, and runs that fail."""

import resource

import numpy as np
import pytest

import wordkin
from tests.support import COMPASS, LOG, SENTENCE, as_log, as_text, browsing, plant, run, topical, words_of, write
from wordkin.config import TrainConfig
from wordkin.store.registry import Store
from wordkin.store.run_request import write_request
from wordkin.store.runs import write_corpus
from wordkin_trainer import run as trainer
from wordkin_trainer.checkpoint import Checkpoint


def test_a_seed_gives_the_same_bytes_in_any_process(tmp_path):
    corpus, found = write(tmp_path / "corpus", as_text(topical(topics=60))), []
    for at, seed in enumerate([7, 7, 8]):
        flags = [
            "--models",
            tmp_path / str(at),
            "--threads",
            1,
            "--seed",
            seed,
            "--epochs",
            2,
            "--subwords",
            "--phrases",
        ]
        assert run("train", corpus, *flags, env={"PYTHONHASHSEED": str(at)}).returncode == 0
        found.append((tmp_path / str(at) / "default/1/vectors.npy").read_bytes())
    assert found[0] == found[1] != found[2]


def run_here(folder, **options):
    store = Store(folder / "models")
    folder.mkdir(exist_ok=True)
    config = TrainConfig.parse({"epochs": 4, "threads": 1, **options})
    corpus = write(folder / "log.csv", as_log(browsing(300))) if config.session_column else topical(3000)
    write_request(store, folder, "default", config, write_corpus(folder, corpus, config))
    return wordkin.load(trainer.run(store, folder, lambda progress: None)["model"], store.root)


def interrupt(folder, monkeypatch, stop_after=2, **options):
    save = Checkpoint.save

    def save_and_stop(self, weights, history):
        save(self, weights, history)
        if len(history.losses) == stop_after:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_and_stop)
        patch.setattr(Checkpoint, "due", lambda self, weights: True)
        run_here(folder, **options)


@pytest.mark.parametrize("options", [{}, {"subwords": True}, {"objective": "softmax"}], ids=str)
def test_a_resumed_run_gives_the_bytes_of_a_straight_one(tmp_path, monkeypatch, options):
    interrupt(tmp_path / "stopped", monkeypatch, **options)
    resumed, straight = run_here(tmp_path / "stopped", **options), run_here(tmp_path / "straight", **options)
    assert resumed.manifest["resumed_after_epoch"] == 2 and "resumed_after_epoch" not in straight.manifest
    assert resumed.matrix.tobytes() == straight.matrix.tobytes()
    assert resumed.manifest["loss"] == straight.manifest["loss"]
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize("stop_after", [1, 3, 5])
def test_a_session_model_resumes_in_any_cycle(tmp_path, monkeypatch, stop_after):
    monkeypatch.setattr("wordkin_trainer.architectures.session._FIRST_CYCLE_EVENTS", 1)
    options = {"architecture": "session", "epochs": None}
    interrupt(tmp_path / "stopped", monkeypatch, stop_after, **options)
    resumed, straight = run_here(tmp_path / "stopped", **options), run_here(tmp_path / "straight", **options)
    assert resumed.manifest["resumed_after_epoch"] == stop_after
    for name in ("files", "loss", "blend", "holdout"):
        assert resumed.manifest[name] == straight.manifest[name]


@pytest.mark.parametrize("stop_after", [2, 5])
def test_word2vec_on_a_log_resumes_before_or_after_its_report(tmp_path, monkeypatch, stop_after):
    options = {**LOG, "architecture": "skipgram", "epochs": 6}
    interrupt(tmp_path / "stopped", monkeypatch, stop_after, **options)
    resumed, straight = run_here(tmp_path / "stopped", **options), run_here(tmp_path / "straight", **options)
    assert resumed.manifest["resumed_after_epoch"] == stop_after
    for name in ("files", "loss", "holdout"):
        assert resumed.manifest[name] == straight.manifest[name]


def test_a_checkpoint_that_is_torn_or_another_runs_is_not_used(tmp_path, monkeypatch):
    interrupt(tmp_path, monkeypatch)
    assert "resumed_after_epoch" not in run_here(tmp_path, seed=2).manifest
    (checkpoint,) = tmp_path.rglob("*.npz")
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000] + b"torn" + checkpoint.read_bytes()[5004:])
    assert "resumed_after_epoch" not in run_here(tmp_path).manifest


def test_each_epoch_has_its_own_mean_loss_after_two_to_the_27(train):
    losses = train(topical(300_000, topics=50), dim=3, window=9, negatives=100, sample=0, epochs=18).manifest["loss"]
    assert sum(losses) * 300_000 * 6 > 2**27  # a line of ten has over six pairs a word at this window
    assert len(set(losses)) == 18 and losses[-1] < losses[0]


@pytest.mark.parametrize("options", [{}, {"subwords": True}, {"positional": True}], ids=str)
def test_continuing_adds_words_and_keeps_the_old(train, options):
    old = train(topical(10_000), dim=10, epochs=5, **options)
    lines = [[word.replace("t0w0", "fresh") for word in line] for line in topical(10_000) if line[0].startswith("t0")]
    new = train(lines, continue_from="default", epochs=5, align=False)
    assert (new.manifest["parent"], new.dim) == ("default@1", 10)
    assert set(dict(new.words())) == {*dict(old.words()), "fresh"}
    assert new.count("t0w1") == 2 * old.count("t0w1")
    assert new.neighbors("fresh")[0].word.startswith("t0")
    assert new.vector("t3w1") == pytest.approx(old.vector("t3w1"), abs=0.1 if "subwords" in options else 0)


def test_continuing_is_refused_where_it_cannot_work(train, models):
    with pytest.raises(wordkin.NotFound):
        train(SENTENCE, continue_from="default@1")
    plant(models, COMPASS, "imported")
    with pytest.raises(wordkin.Conflict, match="imported"):
        train(SENTENCE, continue_from="imported", architecture="session")
    train(SENTENCE)
    with pytest.raises(wordkin.BadInput, match="has dim 100"):
        train(SENTENCE, continue_from="default", dim=3)


def test_sentences_are_taken_as_typed_from_any_iterable(train):
    keys = ["007", "7", "SKU-9", "sku-9", "new york"]
    assert [word for word, _ in train(iter([tuple(keys), []])).words()] == keys


@pytest.mark.parametrize(
    "corpus", [iter(["a b", "c d"]), [[1.5, 2]], [["a", None]], [["a", "\0"]], [["a", "\ud800"]], [3], []], ids=range(7)
)
def test_what_is_not_lists_of_tokens_is_refused(train, models, corpus):
    with pytest.raises(wordkin.BadInput):
        train(corpus)
    assert Store(models).names() == []


def test_the_highest_rate_gives_finite_vectors_and_a_higher_is_refused(train):
    assert np.isfinite(train(topical(3000), learning_rate=1, epochs=3).matrix).all()
    with pytest.raises(wordkin.BadInput, match="learning_rate"):
        train(SENTENCE, learning_rate=1000)


def test_a_run_that_would_not_fit_in_memory_is_refused(train, monkeypatch):
    monkeypatch.setenv("WORDKIN_MAX_MEMORY", "10kB")
    with pytest.raises(wordkin.BadInput, match="WORDKIN_MAX_MEMORY allows 10 kB"):
        train(topical(1000))


@pytest.mark.parametrize(
    ("room", "epochs"), [(1000, 1), (20_000, 1), (20_000, 3)], ids=["ids", "version", "checkpoint"]
)
def test_a_full_disk_gives_one_message_and_no_version(tmp_path, train, models, room, epochs):
    train(as_text(topical(3000)), epochs=1)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = run("train", tmp_path / "corpus.txt", "--epochs", epochs, preexec_fn=small_disk)
    assert done.returncode == 1 and "The disk is full" in done.stderr and "Traceback" not in done.stderr
    assert Store(models).versions("default") == [1]
    assert not [path for path in models.rglob("*") if "staging" in path.name or "partial" in path.name]


@pytest.mark.parametrize("options", [{}, {"subwords": True}, {"architecture": "cbow"}], ids=str)
def test_a_little_misleading_text_does_not_undo_what_the_parent_learnt(train, options):
    old = train(topical(100_000), dim=16, epochs=3, **options)
    new = train([["t0w1", "t1w1", "t2w1"] * 3] * 20, continue_from="default", epochs=200, align=False)
    assert {other[:2] for other in words_of(new.neighbors("t0w1"))} == {"t0"}
    assert dict(new.context("t3w1", k=5)) == pytest.approx(dict(old.context("t3w1", k=5)), abs=0.01)
    assert np.array_equal(new.vector("t3w1"), old.vector("t3w1"))


def test_far_more_text_than_the_parent_had_does_move_a_word(train):
    train(topical(3000), dim=16)
    lines = [[{"t0w1": "t0w99", "t1w1": "t0w1"}.get(word, word) for word in line] for line in topical(60_000)]
    assert {other[:2] for other in words_of(train(lines, continue_from="default").neighbors("t0w1", 5))} == {"t1"}


def test_continuing_on_token_lists_keeps_the_parents_tokenizer(train):
    old = train(SENTENCE)
    new = train([["Orange", "Don’t", "juice"]], continue_from="default")
    assert new.manifest["tokenizer"] == old.manifest["tokenizer"] and new.count("orange") == 2 and "don't" in new
    assert np.array_equal(new.embed("Orange, juice!"), new.embed("orange juice"))
