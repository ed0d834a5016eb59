"""One run, from its request to a published version."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from trainer.checkpoint import Checkpoint
from trainer.engines.base import Engine
from trainer.engines.choice import choose_engine
from trainer.epochs import train_shards
from trainer.lessons import Lessons, Settings
from trainer.matrices import inherit, version_arrays
from trainer.prepare import prepare
from trainer.subwords import NO_SUBWORDS, find_subwords
from trainer.weights import Weights, initial_weights
from wordkin import __version__
from wordkin.config import TrainConfig
from wordkin.cores import cores, yield_to_serving
from wordkin.errors import BadInput
from wordkin.launch import Progress, Published
from wordkin.release.publish import publish
from wordkin.request import read_request
from wordkin.store.catalog import Store
from wordkin.store.keys import Keys
from wordkin.store.manifest import Manifest, TokenizerSettings
from wordkin.store.workspace import work_folder

Report = Callable[[Progress], None]


def run(store: Store, workspace: Path, report: Report) -> Published:
    began, request = time.monotonic(), read_request(workspace)
    if request["job"]:
        yield_to_serving()
    asked = TrainConfig.parse(request["options"])
    kind = choose_engine(asked)
    parent = store.load(asked.continue_from, verify=True) if asked.continue_from else None
    report(Progress(stage="reading", fraction=0))
    tokens, vocabulary, tokenizer, corpus, config, picked = prepare(
        workspace, request["sources"], asked, parent, lambda done: report(Progress(stage="reading", fraction=done))
    )

    subwords = NO_SUBWORDS
    if config.subwords:
        subwords = find_subwords(vocabulary.words, Keys("ngrams", parent.arrays).all if parent else ())
    words, inputs = len(vocabulary.words), len(vocabulary.words) + len(subwords.ngrams)
    weights = initial_weights(inputs, words, config.dim, config.blocks, config.seed)
    if parent:
        inherit(weights, parent, vocabulary, subwords)
    lessons = Lessons(tokens, vocabulary.counts, vocabulary.seen, subwords, _settings(config))
    options = config.model_dump(mode="json", exclude={"checks"})
    identity = [
        __version__,
        request["model"],
        corpus,
        {**options, "threads": None},
        parent and parent.manifest["files"],
    ]
    folder = workspace if request["job"] else work_folder(store, "checkpoints")
    checkpoint = Checkpoint(folder, hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32])
    losses = checkpoint.restore(weights)
    resumed = Manifest(resumed_after_epoch=len(losses)) if losses else Manifest()
    engine = kind(weights, lessons.traffic(inputs), lessons.settings.learning_rate, config.threads or cores())
    _train(engine, lessons, weights, checkpoint, losses, report)

    report(Progress(stage="publishing", fraction=0, loss=losses))
    facts = resumed | Manifest(
        tokenizer=TokenizerSettings(**asdict(tokenizer)),  # type: ignore[typeddict-item]
        config=options,
        picked=picked,
        corpus=corpus,
        loss=losses,
        seconds=round(time.monotonic() - began, 2),
        trained_with=engine.name,
        parent=config.continue_from,
        job=request["job"],
    )
    arrays = version_arrays(weights, vocabulary, subwords, lessons)
    outcome = publish(
        store, request["model"], vocabulary.words, arrays, facts, config.promote, config.checks, config.align
    )
    checkpoint.remove()
    return outcome


def _settings(config: TrainConfig) -> Settings:
    settings = Settings(**config.model_dump(include=set(Settings._fields)), cbow=config.architecture == "cbow")
    return settings._replace(negatives=0) if config.objective == "softmax" else settings


def _train(
    engine: Engine, lessons: Lessons, weights: Weights, checkpoint: Checkpoint, losses: list[float], report: Report
) -> None:
    """Runs the epochs that `losses` lacks, and adds the mean loss of each."""
    epochs, length = lessons.settings.epochs, len(lessons.tokens)
    done, first = len(losses) * length, None

    def on_tokens(count: int) -> None:
        nonlocal done, first
        done += count
        if first is None:  # the first shard may have waited for the compiler, so it isn't timed
            first = time.monotonic(), done
            return
        speed = (done - first[1]) / max(time.monotonic() - first[0], 1e-6)
        report(
            Progress(
                stage="training",
                fraction=done / (epochs * length),
                epoch=len(losses) + 1,
                epochs=epochs,
                words_per_second=int(speed),
                seconds_left=round((epochs * length - done) / speed, 1),
                loss=losses,
            )
        )

    for epoch in range(len(losses), epochs):
        total, pairs = train_shards(engine, lessons, lessons.shards(epoch), on_tokens)
        losses.append(round(total / max(pairs, 1), 6))
        if epoch + 1 < epochs and checkpoint.due():
            engine.to_host()
            checkpoint.save(weights, losses)
    engine.to_host()
    if not any(losses):
        raise BadInput(
            f"No pair of words was left to train on, with sample {lessons.settings.sample:g}. Raise it, or set 0."
        )
    if not np.isfinite(weights.w_in.sum()):
        raise BadInput(f"Training diverged at learning_rate {lessons.settings.learning_rate:g}. Lower it.")
