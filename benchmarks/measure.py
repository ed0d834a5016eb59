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
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.processes import WORDKIN

THREADS = 2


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
    return timed(sys.executable, Path(__file__).with_name("peers") / f"{script}.py", *arguments, **env)


def each(function, inputs, rounds=3):
    """Seconds a call: the median of a few rounds over different inputs, after a warm-up."""
    for given in [*inputs, *inputs][:2]:
        function(given)
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        for given in inputs:
            function(given)
        times.append((time.perf_counter() - began) / len(inputs))
    return sorted(times)[rounds // 2]


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


@dataclass
class Bench:
    """What every group is given."""

    data: Path
    work: Path
    executable: str | None
    peer_seeds: int

    def corpus(self, name):
        """Unpacked once, so that no trainer is timed on xz."""
        path = self.work / f"{name}.txt"
        if not path.exists():
            path.write_bytes(lzma.decompress((self.data / "corpora" / f"{name}.txt.xz").read_bytes()))
        return path

    def section(self, title):
        print(
            f"\n### {title}\n\n| What | Wordkin | Peer | Ratio | Target | Notes |\n| --- | --- | --- | --- | --- | --- |"
        )

    def row(self, what, ours, peer=None, theirs=None, target=None, note=""):
        """`ours` and `theirs` are seconds, or `ours` is a figure in words. `target` is a ratio, or words."""
        ratio = theirs / ours if theirs else None
        cells = [what, ours if isinstance(ours, str) else duration(ours), f"{peer} {duration(theirs)}" if peer else ""]
        short = " (short)" if ratio and isinstance(target, int) and ratio < target else ""
        cells += [
            f"{ratio:.1f}x" if ratio else "",
            f"{target}x{short}" if isinstance(target, int) else target or "",
            note,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        with (self.work / "rows.jsonl").open("a") as file:
            print(json.dumps({"what": what, "peer": peer, "ratio": ratio}), file=file)
