"""A group of `torchrun` ranks, on `torch.distributed`. Only tensors pass between them, and nothing is unpickled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from wordkin.arrays import Array
from wordkin.errors import WordkinError
from wordkin_trainer.distributed.group import ProcessGroup


@contextmanager
def communicating() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:300]
        raise WordkinError(f"A rank died or can't be reached ({cause}). Run it again to resume.") from error


class TorchProcessGroup(ProcessGroup):
    def __init__(self, cuda: bool) -> None:
        wait = timedelta(seconds=int(os.environ.get("WORDKIN_RANK_TIMEOUT", 600)))
        with communicating():
            store, self.rank, self.size = next(rendezvous("env://", timeout=wait))
            # torchrun keeps one store across restarts, and the last attempt's addresses are still in it.
            attempt = dist.PrefixStore(f"wordkin-{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)  # type: ignore[attr-defined]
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
