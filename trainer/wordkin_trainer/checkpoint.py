"""The weights after a whole epoch, from which an interrupted run goes on."""

import json
import time
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wordkin.system.disk import replacing
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.ranks import ProcessGroup

_WORTHWHILE = 50  # times the cost of a save that must have been spent on training since the last one
_CHUNK = 4096  # rows
_BYTES_A_SECOND = 1e9  # a guess at that cost, until a save has been timed


@dataclass
class History:
    """What a run has done so far, beside changing its weights."""

    losses: list[float] = field(default_factory=list)  # of the epochs that are done
    findings: dict[str, Any] = field(default_factory=dict)  # what it has measured on held-out sessions, as JSON


class Checkpoint:
    def __init__(self, folder: Path, fingerprint: str) -> None:
        """The `fingerprint` covers the corpus and the options, so only the same run ever finds this checkpoint."""
        self._path = folder / f"{fingerprint}.npz"
        self._since = time.monotonic()
        self._cost: float | None = None

    def due(self, weights: Weights) -> bool:
        cost = self._cost or (weights.w_in.nbytes + weights.w_out.nbytes) / _BYTES_A_SECOND
        return time.monotonic() - self._since >= _WORTHWHILE * cost

    def save(self, weights: Weights, history: History) -> None:
        began = time.monotonic()
        with replacing(self._path, sync=False) as file:  # if a power cut tears it, the zip's checksums tell
            np.savez(file, w_in=weights.w_in, w_out=weights.w_out, history=json.dumps(asdict(history)))
        self._since = time.monotonic()
        self._cost = self._since - began

    def resume(self, weights: Weights, group: ProcessGroup) -> History:
        """Gives every rank the first one's weights and history. With no sound checkpoint, the history is empty."""
        saved = self._restore(weights) if group.rank == 0 else None
        history = History(**json.loads(group.gather_bytes((saved or "{}").encode())[0]))
        for matrix in weights.matrices:
            group.broadcast(matrix)
        return history

    def _restore(self, weights: Weights) -> str | None:
        """Straight into the weights, so that no second copy of them is made."""
        try:
            with np.load(self._path, allow_pickle=False) as saved:
                history = saved["history"].item()
                if saved.zip.testzip() or not {"w_in", "w_out"} <= set(saved):
                    return None
                for name, matrix in zip(("w_in", "w_out"), weights.matrices, strict=True):
                    with saved.zip.open(f"{name}.npy") as file:
                        np.lib.format.read_magic(file)
                        np.lib.format.read_array_header_1_0(file)
                        for start in range(0, len(matrix), _CHUNK):
                            rows = matrix[start : start + _CHUNK]
                            rows[:] = np.frombuffer(file.read(rows.nbytes), np.float32).reshape(rows.shape)
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        return history
