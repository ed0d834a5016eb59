"""Prints the tables of docs/performance.md: python -m benchmarks DATA [GROUP...]"""

import argparse
import compileall
import importlib
import os
import tempfile
from pathlib import Path

from benchmarks.measure import THREADS, Bench

GROUPS = {
    "headline": "training",
    "sentences": "training",
    "cbow": "training",
    "dims": "training",
    "subwords": "training",
    "corners": "training",
    "hierarchical": "training",
    "neighbors": "neighbors",
    "retrieval": "retrieval",
    "pretrained": "retrieval",
    "positions": "training",
    "phrases": "training",
    "korean": "training",
    "untuned": "training",
    "scale": "training",
    "interfaces": "training",
    "ranks": "ranks",
    "stability": "stability",
    "search": "queries",
    "queries": "queries",
    "approximate": "approximate",
    "files": "files",
    "fasttext_import": "switching",
    "pooling": "switching",
    "http": "serving",
    "versions": "versions",
    "next_item": "recommending",
    "log_training": "recommending",
    "log_scale": "recommending",
    "recommend": "recommending",
    "customers": "customers",
    "histories": "customers",
    "nightly": "customers",
    "replay": "retraining",
    "dirty_logs": "retraining",
    "features": "catalogue",
    "filters": "catalogue",
    "gate": "gate",
    "continuing": "continuing",
    "overload": "overload",
    "memory": "overload",
    "trials": "trials",
    "kills": "trials",
    "replicas": "replicas",
    "soak": "soak",
    "chart": "chart",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds corpora/, eval/ and logs/")
parser.add_argument("groups", nargs="*", metavar="group", help=f"any of {', '.join(GROUPS)}; left out, all")
parser.add_argument("--executable", help="a further peer: any program that takes word2vec.c's flags")
parser.add_argument("--rectools", help="a further peer: a Python that has rectools[torch], which needs older packages")
parser.add_argument("--rounds", type=int, default=5, help="in which Wordkin and its peers take turns at training")
parser.add_argument("--work", type=Path, help="keeps the unpacked corpora and the models between runs")
arguments = parser.parse_args()

for package in ("app", "trainer", "wordkin"):  # as pip has done for the peers
    compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)

with tempfile.TemporaryDirectory() as temporary:
    work = (arguments.work or Path(temporary)).absolute()
    work.mkdir(exist_ok=True)
    os.environ |= {f"{name}_THREADS": str(THREADS) for name in ("WORDKIN", "OMP_NUM", "OPENBLAS_NUM")}
    os.environ["WORDKIN_MODELS"] = str(work / "models")
    bench = Bench(arguments.data.absolute(), work, arguments.executable, arguments.rectools, arguments.rounds)
    for group in arguments.groups or GROUPS:
        getattr(importlib.import_module(f"benchmarks.{GROUPS[group]}"), group)(bench)
