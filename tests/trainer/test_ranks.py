"""Real ranks, over loopback."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import wordkin
from tests.harness.processes import WORDKIN, Service, free_port, wait_for
from tests.support import SENTENCE, as_log, as_text, browsing, topical, words_of, write
from tests.trainer.reading import counts, read
from tests.trainer.test_models import with_phrases
from wordkin.store.registry import Store


def torchrun(folder, ranks, *flags, restarts=0):
    launcher = [Path(sys.executable).with_name("torchrun"), "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    launcher += [f"--nproc-per-node={ranks}", f"--max-restarts={restarts}", "--no-python"]
    return Service(folder, [*launcher, *WORDKIN, "train", "corpus.txt", *flags])


def by_hand(folder, *corpora, **env):
    """Ranks with no launcher, as on machines of their own: nothing ends the others when one dies."""
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": str(len(corpora))}
    ranks = [Service(folder, [*WORDKIN, "train", corpus, "--epochs", "50000"], **env) for corpus in corpora]
    for number, rank in enumerate(ranks):
        rank.env |= meeting | {"RANK": str(number)}
    return ranks


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")


def test_ranks_agree_on_one_vocabulary_and_publish_one_good_version(tmp_path):
    expected = counts(read(tmp_path, with_phrases() + "only here\n", phrases=True))
    with torchrun(tmp_path, 3, "--phrases", "--subwords", "--epochs", "5") as run:
        assert run.process.wait(200) == 0, run.log.read_text()
    model = wordkin.load(models=run.models)
    assert (model.ref, model.manifest["ranks"], dict(model.words())) == ("default@1", 3, expected)
    found = [(word, other) for word in expected if word[0] == "t" for other in words_of(model.neighbors(word))]
    assert np.mean([word[:2] == other[:2] for word, other in found]) > 0.9


def test_ranks_decay_their_rows_as_much_as_one_process_does(tmp_path, train):
    """Half of this decay makes the vectors 15% longer, and twice as much makes them 27% shorter."""
    text = as_text(topical(20_000, topics=100))
    alone = train(text, model="alone", epochs=30, dim=16, weight_decay=12)
    with torchrun(tmp_path, 2, "--epochs", "30", "--dim", "16", "--weight-decay", "12") as run:
        assert run.process.wait(200) == 0, run.log.read_text()
    together = wordkin.load(models=run.models)
    assert np.linalg.norm(together.matrix) == pytest.approx(np.linalg.norm(alone.matrix), rel=0.07)


def test_ranks_train_one_session_model(tmp_path):
    write(tmp_path / "corpus.txt", as_log(browsing(6000)))
    with torchrun(tmp_path, 2, "--session-column", "session", "--item-column", "item") as run:
        assert run.process.wait(200) == 0, run.log.read_text()
    model = wordkin.load(models=run.models)
    assert (model.manifest["ranks"], model.version.trained_tokens) == (2, sum(map(len, browsing(6000))))
    assert (
        np.mean([item.split("i")[0] == model.neighbors(item)[0].word.split("i")[0] for item, _ in model.words()]) > 0.95
    )
    assert model.manifest["holdout"]["hit_rate"] > 0.95


def test_a_rank_with_no_text_does_no_harm(tmp_path):
    write(tmp_path / "corpus.txt", SENTENCE)
    with torchrun(tmp_path, 2, "--epochs", "3") as run:
        assert run.process.wait(200) == 0, run.log.read_text()
    assert len(wordkin.load(models=run.models)) == 8


def test_after_a_rank_dies_a_restart_resumes_from_the_checkpoint(tmp_path):
    write(tmp_path / "corpus.txt", as_text(topical(100_000)))
    with torchrun(tmp_path, 2, "--epochs", "25", restarts=1) as run:
        wait_for(lambda: list(run.models.glob(".work/checkpoints/*.npz")))
        run.family("wordkin_trainer")[-1].kill()
        assert run.process.wait(200) == 0, run.log.read_text()
    assert Store(run.models).versions("default") == [1]
    assert wordkin.load(models=run.models).manifest["resumed_after_epoch"] >= 1


def test_two_agents_resume_after_a_rank_freezes(tmp_path):
    write(tmp_path / "corpus.txt", as_text(topical(100_000)))
    launcher = [
        Path(sys.executable).with_name("torchrun"),
        "--nnodes=2",
        "--rdzv-backend=c10d",
        "--local-addr=127.0.0.1",
    ]
    launcher += [f"--rdzv-endpoint=127.0.0.1:{free_port()}", "--max-restarts=3", "--no-python"]
    command = [*launcher, *WORDKIN, "train", "corpus.txt", "--epochs", "25"]
    with Service(tmp_path, command, rank_timeout=15) as first, Service(tmp_path, command, rank_timeout=15) as second:
        wait_for(lambda: list(first.models.glob(".work/checkpoints/*.npz")))
        (frozen := second.family("wordkin_trainer")[0]).suspend()
        try:
            assert (first.process.wait(200), second.process.wait(30)) == (0, 0), first.log.read_text()
        finally:
            with suppress(psutil.NoSuchProcess):
                frozen.kill()
    assert wordkin.load(models=first.models).manifest["resumed_after_epoch"] >= 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_when_a_rank_dies_or_freezes_the_other_fails_cleanly(tmp_path, fate):
    write(tmp_path / "corpus.txt", as_text(topical()))
    first, second = by_hand(tmp_path, "corpus.txt", "corpus.txt", rank_timeout=12)
    with first, second:
        wait_for(lambda: list(first.models.glob(".work/checkpoints/*.npz")))
        os.kill(second.family("wordkin_trainer")[0].pid, fate)
        assert first.process.wait(100) == 1
    assert "A rank died" in first.log.read_text() and Store(first.models).names() == []


def test_ranks_with_different_corpora_are_refused(tmp_path):
    first, second = by_hand(tmp_path, write(tmp_path / "a", "a b"), write(tmp_path / "b", "a c"))
    with first, second:
        assert first.process.wait(100) == 1 and "different corpora" in first.log.read_text()
