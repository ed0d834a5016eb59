"""Takes a run through its epochs: progress, checkpoints and, between ranks, exchanges."""

import time
from collections.abc import Callable

import numpy as np

from wordkin.errors import BadInput
from wordkin.runs.launch import Progress
from wordkin.versions.manifest import Manifest
from wordkin_trainer.checkpoint import Checkpoint
from wordkin_trainer.distributed.group import Team
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.epochs import diverged, train_shards
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import Lessons

Report = Callable[[Progress], None]


class _Meter:
    def __init__(self, lessons: Lessons, losses: list[float], ranks: int, report: Report) -> None:
        self._epochs, self._losses, self._ranks, self._report = lessons.settings.epochs, losses, ranks, report
        self._done, self._total = len(losses) * len(lessons.tokens), self._epochs * len(lessons.tokens)
        self._first: tuple[float, int] | None = None

    def add(self, tokens: int) -> None:
        self._done += tokens
        # The first shard may have waited for the compiler, so it isn't timed.
        self._first = began, before = self._first or (time.monotonic(), self._done)
        if (seconds := time.monotonic() - began) > 0.05 and self._done > before:
            speed = (self._done - before) / seconds
            self._report(
                Progress(
                    stage="training",
                    fraction=self._done / self._total,
                    epoch=len(self._losses) + 1,
                    epochs=self._epochs,
                    words_per_second=int(speed * self._ranks),
                    seconds_left=round((self._total - self._done) / speed, 1),
                    loss=self._losses,
                )
            )


def train(
    kind: type[Engine],
    weights: Weights,
    lessons: Lessons,
    checkpoint: Checkpoint,
    team: Team,
    threads: int,
    report: Report,
) -> Manifest:
    """Runs the epochs that the checkpoint lacks, and returns what the manifest says of them."""
    settings = lessons.settings
    restored = checkpoint.restore(weights) if team.rank == 0 else []
    losses: list[float] = team.gather(np.array(restored, float))[0].tolist()
    facts = Manifest(resumed_after_epoch=len(losses)) if losses else Manifest()
    team.broadcast(weights.w_in)
    team.broadcast(weights.w_out)
    traffic = lessons.traffic(len(weights.w_in), team)
    engine, meter = kind(weights, traffic, settings.learning_rate, threads), _Meter(lessons, losses, team.size, report)
    exchange = None
    if team.size > 1:
        from wordkin_trainer.distributed.exchange import Exchange

        exchange = Exchange(engine, weights, lessons, traffic, team)
    began = time.monotonic()
    for epoch in range(len(losses), settings.epochs):
        sums, rounds, shards = np.zeros(2), exchange.rounds if exchange else 1, lessons.shards(epoch)
        for number in range(1, rounds + 1):
            part = shards[len(shards) * (number - 1) // rounds : len(shards) * number // rounds]
            sums += train_shards(engine, lessons, part, meter.add)
            if exchange:
                exchange.after_round(number, lessons.rate(epoch + (number - 0.5) / rounds))
        total, pairs = np.sum(team.gather(sums), 0).tolist()
        losses.append(round(total / max(pairs, 1), 6))
        if team.rank == 0 and epoch + 1 < settings.epochs and checkpoint.due(weights):
            engine.to_host()
            checkpoint.save(weights, losses)
    engine.to_host()
    if not any(losses):
        raise BadInput(f"No pair of words was left to train on, with sample {settings.sample:g}. Raise it, or set 0.")
    if not np.isfinite(weights.w_in.sum()):
        raise diverged(lessons)
    if exchange:
        facts |= Manifest(ranks=team.size, bytes_exchanged=exchange.bytes)
    return facts | Manifest(loss=losses, trained_with=engine.name, seconds=round(time.monotonic() - began, 2))
