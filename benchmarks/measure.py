"""Times whole processes, and keeps the rows of the table."""

import json
import lzma
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from tests.harness.processes import WORDKIN

THREADS = 2
INTERFACES = "Python", "Command line", "HTTP"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the process and its children together, mapped files aside
    output: str


def timed(*command, **env):
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                sizes = [member.memory_info() for member in (process, *process.children(recursive=True))]
                peak = max(peak, sum(size.rss - size.shared for size in sizes))

    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, env=os.environ | env)
        threading.Thread(target=watch, daemon=True).start()
        output = process.communicate()[0]
        seconds = time.perf_counter() - began
        done.set()
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read()[-2000:]}")
    return Cost(seconds, peak / 1e6, output.decode(errors="replace"))


def wordkin_command(*arguments, **env):
    return timed(*WORDKIN, *arguments, **env)


def peer(script, *arguments, **env):
    return timed(sys.executable, "-m", f"benchmarks.peers.{script}", *arguments, **env)


def once(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(functions, inputs, rounds=5, seconds=0.2):
    """Seconds a call of each function: the median of rounds in which they take turns, so that all meet the same noise."""

    def over(function, given):
        time.sleep(0.1)  # BLAS's threads spin for a while after the last turn
        began = time.perf_counter()
        for one in given:
            function(one)
        return (time.perf_counter() - began) / len(given)

    warm = [[once(partial(function, inputs[0])) for _ in range(3)][-1] for function in functions]
    if max(warm) > 5 * seconds:
        return warm
    turns = [(function, inputs[: max(1, int(seconds / one))]) for function, one in zip(functions, warm, strict=True)]
    return np.median([[over(*turn) for turn in turns] for _ in range(rounds)], 0).tolist()


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


@dataclass
class Bench:
    """What every group is given."""

    data: Path
    work: Path
    executable: str | None
    rectools: str | None
    rounds: int

    def corpus(self, name):
        """Unpacked once, so that no trainer is timed on xz."""
        path = self.work / f"{name}.txt"
        if not path.exists():
            path.write_bytes(lzma.decompress((self.data / "corpora" / f"{name}.txt.xz").read_bytes()))
        return path

    def section(self, title, columns=("Wordkin", "Peer", "Ratio", "Notes")):
        print(f"\n### {title}\n")
        _print_row(["What", *columns])
        _print_row(["---"] * (1 + len(columns)))

    def row(self, what, ours, peer=None, theirs=None, note=""):
        """`ours` and `theirs` are seconds, or `ours` is a figure in words."""
        against = (f"{peer} {duration(theirs)}", self._ratio(what, peer, ours, theirs)) if peer else ("", "")
        _print_row([what, ours if isinstance(ours, str) else duration(ours), *against, note])

    def plain(self, *cells):
        _print_row(cells)

    def grid(self, title):
        self.section(title, INTERFACES)

    def cells(self, what, size, *times):
        """For each interface: our seconds and the peer's, or only ours, or nothing."""

        def cell(interface, ours=None, theirs=None):
            if not theirs:
                return duration(ours) if ours else ""
            return f"{duration(ours)} / {duration(theirs)}: {self._ratio(what, size, ours, theirs, interface)}"

        _print_row([what, *(cell(interface, *pair) for interface, pair in zip(INTERFACES, times, strict=True))])

    def _ratio(self, what, against, ours, theirs, interface=None):
        ratio = theirs / ours
        with (self.work / "rows.jsonl").open("a") as file:
            print(json.dumps({"what": what, "against": against, "interface": interface, "ratio": ratio}), file=file)
        return f"{ratio:.1f}x"


def _print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)
