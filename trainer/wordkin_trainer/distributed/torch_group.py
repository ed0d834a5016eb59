"""A group of `torchrun` ranks, on `torch.distributed`. Only tensors pass between them, and nothing is unpickled."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from wordkin.arrays import Array
from wordkin.errors import WordkinError
from wordkin_trainer.ranks import ProcessGroup


@contextmanager
def communicating() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:300]
        raise WordkinError(f"A rank died or can't be reached ({cause}). Run it again to resume.") from error


def _agree_on_attempt(store: Any, rank: int, size: int, wait: timedelta) -> str:
    """A name that no earlier attempt has used. torchrun keeps one store across restarts, with the old addresses in it.

    Its count of restarts won't do, as each machine has its own. So each rank asks under a new name of its own, and the
    first rank answers every name that it sees, until all have taken its answer.
    """
    own = os.urandom(8).hex()
    if rank:
        store.set(f"wordkin/asking/{rank}", own)
        attempt = store.get(f"wordkin/answer/{own}").decode()
        store.add(f"{attempt}/joined", 1)
        return attempt
    deadline = time.monotonic() + wait.total_seconds()
    while store.add(f"{own}/joined", 0) < size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("not every rank has started")
        for asking in (f"wordkin/asking/{other}" for other in range(1, size)):
            if store.check([asking]):
                store.set(f"wordkin/answer/{store.get(asking).decode()}", own)
        time.sleep(0.01)
    return own


class TorchProcessGroup(ProcessGroup):
    def __init__(self, cuda: bool) -> None:
        wait = timedelta(seconds=int(os.environ.get("WORDKIN_RANK_TIMEOUT", 600)))
        with communicating():
            store, self.rank, self.size = next(rendezvous("env://", timeout=wait))
            attempt = dist.PrefixStore(_agree_on_attempt(store, self.rank, self.size, wait), store)  # type: ignore[attr-defined]
            backend = "cpu:gloo,cuda:nccl" if cuda else "gloo"
            dist.init_process_group(backend, store=attempt, rank=self.rank, world_size=self.size, timeout=wait)
        self.on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", 1))

    def gather(self, array: Array) -> list[Array]:
        sizes = [torch.zeros(1, dtype=torch.int64) for _ in range(self.size)]
        with communicating():
            dist.all_gather(sizes, torch.tensor([len(array)]))
        parts = [
            array.copy() if rank == self.rank else np.empty(int(size), array.dtype) for rank, size in enumerate(sizes)
        ]
        for rank, part in enumerate(parts):
            self.broadcast(part, rank)
        return parts

    def broadcast(self, array: Array, source: int = 0) -> None:
        if array.size:
            with communicating():
                dist.broadcast(torch.from_numpy(array), source)
