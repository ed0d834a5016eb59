"""The real event logs, and a made-up one of any size."""

import csv
import lzma
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.csv

COLUMNS = {"session_column": "session", "item_column": "item"}


def sessions(bench, name):
    by_session = defaultdict(list)
    with lzma.open(bench.data / "logs" / name / "log.csv.xz", "rt") as file:
        for row in csv.DictReader(file):
            by_session[row["session"]].append(row["item"])
    return list(by_session.values())


def write_log(path, log):
    path.write_text("session,item\n" + "".join(f"{at},{item}\n" for at, items in enumerate(log) for item in items))
    return path


def split(bench, name):
    """The sessions to train on, and those whose last item is to be predicted."""
    log, published = sessions(bench, name), bench.data / "logs" / name / "test_cases.csv.xz"
    if not published.exists():
        return [items[:-1] for items in log], [items for items in log if len(items) > 1]
    with lzma.open(published, "rt") as file:
        return log, [[*row["prefix"].split(), row["target"]] for row in csv.DictReader(file)]


def made_up_log(bench, events, items):
    """Sessions of ten events with ISO times, each within a group of 50 items. Low groups are the popular ones."""
    path, rng = bench.work / f"events-{events}.csv", np.random.default_rng(1)
    groups = (rng.random(events // 10) ** 1.5 * (items // 50)).astype(int).repeat(10)
    columns = {
        "session": np.arange(events) // 10,
        "item": groups * 50 + rng.integers(50, size=events),
        "time": np.datetime64("2024-01-01T00:00:00") + np.arange(events),
    }
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path
