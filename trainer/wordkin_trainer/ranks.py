"""The processes that train one model together. Alone, a process is a group of one."""

import numpy as np

from wordkin.arrays import Array
from wordkin.system.cores import cores


class ProcessGroup:
    rank, size, on_this_machine = 0, 1, 1

    def threads(self, asked: int | None) -> int:
        return asked or max(1, cores() // self.on_this_machine)

    def gather(self, array: Array) -> list[Array]:
        """Every rank's one-dimensional array, in rank order."""
        return [array]

    def gather_bytes(self, data: bytes) -> list[bytes]:
        return [part.tobytes() for part in self.gather(np.frombuffer(data, np.uint8))]

    def broadcast(self, array: Array) -> None:
        """Overwrites `array` with rank 0's."""


SINGLE_PROCESS = ProcessGroup()
