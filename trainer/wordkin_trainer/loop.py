"""The training loop: epochs of shards, with weight decay, checkpoints and, between ranks, exchanges."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from wordkin.errors import BadInput
from wordkin.manifest import Manifest
from wordkin.store.trainer_process import Progress
from wordkin.system.cores import ordered_map
from wordkin_trainer.checkpoint import Checkpoint, History
from wordkin_trainer.engines.decay import plan_decay
from wordkin_trainer.engines.engine import Engine
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.ranks import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.sampling.sampler import Sampler
from wordkin_trainer.sampling.schedule import Schedule, Shard

_SHARDS_AHEAD = 8  # for each thread, so that none waits while a slow shard holds up the order
Report = Callable[[Progress], None]
_SHORTEST = 0.05  # seconds, over which a speed means anything


class TrainingLoop:
    """Trains `weights` in place. It starts from the checkpoint, if there is one."""

    def __init__(
        self,
        engine_type: type[Engine],
        weights: Weights,
        *,
        threads: int,
        group: ProcessGroup = SINGLE_PROCESS,
        checkpoint: Checkpoint | None = None,
        report: Report = lambda progress: None,
    ) -> None:
        self.weights, self._engine_type, self._threads, self._group = weights, engine_type, threads, group
        self._checkpoint, self._report = checkpoint, report
        self.history = checkpoint.resume(weights, group) if checkpoint else History()
        # What the manifest says of the training so far.
        self.facts = Manifest(loss=self.history.losses, seconds=0)
        if self.history.losses:
            self.facts["resumed_after_epoch"] = len(self.history.losses)

    def train(self, sampler: Sampler, first_epoch: int = 0) -> None:
        """Goes on to `sampler.hyper.epochs`, with a rate that falls from `first_epoch` to there."""
        hyper, tokens = sampler.hyper, len(sampler.tokens)
        weights, group, losses = self.weights, self._group, self.history.losses
        if len(losses) >= hyper.epochs:
            return
        corpus_tokens = int(sampler.seen.sum())
        schedule = Schedule(
            hyper, own_tokens=tokens, corpus_tokens=corpus_tokens, rank=group.rank, first_epoch=first_epoch
        )
        usage = sampler.usage(schedule.shards(first_epoch), group)
        engine = self._engine_type(weights, hyper, usage, self._threads)
        decay = plan_decay(sampler, engine.tiling, ranks=group.size)
        exchange, rounds = None, max(1, min(decay.steps, len(schedule.shards(first_epoch))))
        if group.size > 1:
            from wordkin_trainer.distributed.exchange import Exchange  # noqa: PLC0415 (torch)

            exchange = Exchange(engine, weights, sampler, usage, decay, group)
            rounds = exchange.rounds
        if exchange or rounds > 1:  # each round has a shard for each thread
            schedule.shard_size = min(schedule.shard_size, -(-tokens // (rounds * engine.threads)))
        meter = ProgressMeter(self._report, losses, epochs=hyper.epochs, tokens=tokens, ranks=group.size)

        began = time.monotonic()
        for epoch in range(len(losses), hyper.epochs):
            sums, shards = np.zeros(2), schedule.shards(epoch)
            for number in range(1, rounds + 1):
                part = shards[len(shards) * (number - 1) // rounds : len(shards) * number // rounds]
                rate = schedule.rate(epoch + (number - 0.5) / rounds)
                # Decay comes first, so that a run ends with its rows fitted to the text.
                for _ in range(decay.steps_in_round(number, rounds)):
                    engine.decay(decay, rate)
                sums += _train_shards(engine, sampler, part, meter.add)
                if exchange:
                    exchange.after_round(number, rate)
            loss, pairs = np.sum(group.gather(sums), 0).tolist()
            losses.append(round(loss / max(pairs, 1), 6))
            if self._checkpoint and group.rank == 0 and epoch + 1 < hyper.epochs and self._checkpoint.due(weights):
                engine.to_host()
                self._checkpoint.save(weights, self.history)
        engine.to_host()

        if not np.isfinite(weights.w_in.sum()):
            raise _diverged(sampler)
        if exchange:
            self.facts |= Manifest(
                ranks=group.size, bytes_exchanged=self.facts.get("bytes_exchanged", 0) + exchange.bytes
            )
        self.facts |= Manifest(
            untrained_loss=round(hyper.objective.untrained_loss(weights.layout.words), 6),
            trained_with=engine.name,
            seconds=round(self.facts["seconds"] + time.monotonic() - began, 2),
        )


def _train_shards(
    engine: Engine, sampler: Sampler, shards: Sequence[Shard], on_tokens: Callable[[int], None]
) -> tuple[float, int]:
    """Returns the summed loss and the number of pairs."""

    def train_one(shard: Shard) -> tuple[float, int, int]:
        examples = sampler.examples(shard)
        negatives = sampler.negatives(shard, tiles=engine.tiling.tiles_for(examples.size), shared=engine.tiling.shared)
        loss = engine.train(examples, negatives, shard.rate) if examples.size else 0
        return loss, len(examples.outputs), shard.stop - shard.start

    threads, total, pairs = min(engine.threads, len(shards)), 0.0, 0
    done = map(train_one, shards) if threads < 2 else ordered_map(train_one, shards, threads, _SHARDS_AHEAD * threads)
    for loss, count, tokens in done:
        total, pairs = total + loss, pairs + count
        on_tokens(tokens)
        if not math.isfinite(total):
            raise _diverged(sampler)
    return total, pairs


def _diverged(sampler: Sampler) -> BadInput:
    return BadInput(f"Training diverged at learning_rate {sampler.hyper.learning_rate:g}. Lower it.")


class ProgressMeter:
    """Turns the tokens that have been trained into reports of progress."""

    def __init__(self, report: Report, losses: list[float], *, epochs: int, tokens: int, ranks: int) -> None:
        """`losses` is the run's own list, which grows by one after each epoch. `tokens` are this rank's."""
        self._report, self._losses, self._epochs, self._ranks = report, losses, epochs, ranks
        self._done, self._total = len(losses) * tokens, epochs * tokens
        self._first: tuple[float, int] | None = None

    def add(self, tokens: int) -> None:
        self._done += tokens
        if self._first is None:  # the first shard may have waited for the compiler, so it isn't timed
            self._first = time.monotonic(), self._done
        began, before = self._first
        if (seconds := time.monotonic() - began) > _SHORTEST and self._done > before:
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
