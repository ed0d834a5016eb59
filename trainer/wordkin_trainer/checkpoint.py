"""The weights after a whole epoch, from which an interrupted run goes on."""

import time
import zipfile
from pathlib import Path

import numpy as np

from wordkin.store.disk import replacing
from wordkin_trainer.model.weights import Weights

_WORTHWHILE = 50  # times the cost of a save that must have been spent on training since the last one
_BYTES_A_SECOND = 1e9  # a guess at that cost, until a save has been timed


class Checkpoint:
    def __init__(self, folder: Path, fingerprint: str) -> None:
        """The `fingerprint` covers the corpus and the options, so only the same run ever finds this checkpoint."""
        self._path = folder / f"{fingerprint}.npz"
        self._since = time.monotonic()
        self._cost: float | None = None

    def due(self, weights: Weights) -> bool:
        cost = self._cost or (weights.w_in.nbytes + weights.w_out.nbytes) / _BYTES_A_SECOND
        return time.monotonic() - self._since >= _WORTHWHILE * cost

    def save(self, weights: Weights, losses: list[float]) -> None:
        began = time.monotonic()
        with replacing(self._path, sync=False) as file:  # if a power cut tears it, the zip's checksums tell
            np.savez(file, w_in=weights.w_in, w_out=weights.w_out, losses=losses)
        self._since = time.monotonic()
        self._cost = self._since - began

    def restore(self, weights: Weights) -> list[float]:
        """The losses of the epochs that are done: none, if there is no sound checkpoint."""
        try:
            with np.load(self._path, allow_pickle=False) as saved:
                w_in, w_out, losses = saved["w_in"], saved["w_out"], saved["losses"]
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return []
        weights.w_in[:], weights.w_out[:] = w_in, w_out
        return losses.tolist()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
