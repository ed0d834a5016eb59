"""Several ranks on this one machine, through `torchrun`."""

import json
import sys
from pathlib import Path

import numpy as np

import wordkin
from benchmarks.measure import timed
from benchmarks.trainers import SETTINGS, Trained, compile_for, flags, fresh, median_seconds, quality
from tests.harness.processes import WORDKIN


def _train(bench, count, seed):
    launcher = Path(sys.executable).with_name("torchrun"), "--standalone", "--nproc-per-node", count, "--no-python"
    options = flags(SETTINGS | {"threads": 1, "seed": seed, "model": fresh()})
    command = *launcher, *WORDKIN, "train", bench.corpus("wiki17m"), "--json", *options
    cost = timed(*command, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return Trained(*cost[:2], wordkin.load(json.loads(cost.output)["model"]))


def ranks(bench):
    bench.section("Ranks on one machine, one thread each, on wiki17m")
    compile_for(bench)
    counts = 1, 2, 4, 8
    by_seed = [[_train(bench, count, seed) for count in counts] for seed in (1, 2, 3)]
    alone = None
    for count, runs in zip(counts, zip(*by_seed, strict=True), strict=True):
        facts = runs[0].model.manifest
        seconds = np.array([median_seconds(runs), np.median([run.model.manifest["seconds"] for run in runs])])
        alone = seconds if alone is None else alone
        note = f"{quality(bench, *runs)}; {seconds[1]:.1f} s in epochs"
        if count == 2:
            note += "; {:.2f}x one rank in all, and {:.2f}x in epochs".format(*alone / seconds)
        if count > 1:
            volume = facts["bytes_exchanged"] / (facts["corpus"]["tokens"] * SETTINGS["epochs"])
            note += f"; {volume:.1f} MB summed per million words"
        bench.row(f"{count} ranks" if count > 1 else "1 rank", seconds[0], note=note)
