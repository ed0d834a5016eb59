"""The gate on logs: the daily retrains that it must let through, and the dirty logs that it must hold or make harmless."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.logs import COLUMNS, complete_journey, write_days
from benchmarks.trainers import fresh, ours

TIMED = COLUMNS | {"time_column": "time"}
DAYS, WINDOW, FIRST_DAY, YEAR_START = 30, 90, np.datetime64("2017-12-01"), "2017-01-01"
EVERY = 10  # one household in so many takes part in the replay


def _failed(model):
    return [check["name"] for check in model.manifest["gate"]["checks"] if not check["passed"]]


def replay(bench):
    log = complete_journey(bench)
    log, path = log.filter(log["customer"].to_numpy() % EVERY == 0), bench.work / "days.parquet"
    last_day = FIRST_DAY + DAYS - 7  # whose version is scored on the week after it
    later = write_days(bench.work / "later.parquet", log, last_day, last_day + 7)
    bench.section(
        f"{DAYS} daily retrains of Complete Journey", ("Held", "Matches played", "Worst match", "A week later")
    )
    for mode in ("The full log", f"The last {WINDOW} days", "`continue_from` on the last day"):
        name, versions = fresh(), []
        for day in FIRST_DAY + np.arange(DAYS + 1):
            continues = "continue_from" in mode and bool(versions)
            start = day - 1 if continues else day - WINDOW if str(WINDOW) in mode else YEAR_START
            if pyarrow.parquet.read_metadata(write_days(path, log, start, day)).num_rows:  # it shuts for Christmas
                options = {"continue_from": name} if continues else {"dim": 32}
                versions.append(ours(path, TIMED, model=name, **options).model)
            if day == last_day:
                score = versions[-1].evaluate(later, **TIMED)["results"][0]
        held = [
            f"{version.ref.split('@')[1]}: {', '.join(faults)}" for version in versions if (faults := _failed(version))
        ]
        checks = [
            check for version in versions for check in version.manifest["gate"]["checks"] if check["name"] == "match"
        ]
        worst = min((check["score"] - check["live_score"] for check in checks), default=0)
        week = f"{score['hit_rate']:.3f}, and counts {score['baselines']['counts']['hit_rate']:.3f}"
        cells = (
            f"{len(held)} of {len(versions) - 1} {'; '.join(held)}",
            str(len(checks)),
            f"{100 * worst:+.1f} points",
            week,
        )
        bench.plain(mode, *cells)


def _read(path, names):
    table = pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(delimiter="\t"))
    return table.select(list(names)).rename_columns(["session", "item", "time"]).sort_by("time")


def _with_bot(log):
    """4,000 hits, which go back and forth between one rare item and the 20 top ones."""
    items, counts = np.unique(log["item"].to_numpy(), return_counts=True)
    hits = np.stack([np.tile(items[np.argsort(-counts)[:20]], 100), np.full(2000, items[counts.argmin()])], 1).ravel()
    bot = pa.table({"session": np.full(4000, -5), "item": hits, "time": log["time"][-1].as_py() - np.arange(4000.0)})
    return pa.concat_tables([log, bot.cast(log.schema)])


def dirty_logs(bench):
    """Yoochoose from session-rec's data/rsc15/prepared, and MovieLens 100k as RecBole has it."""
    folder, names = bench.data / "logs/yoochoose", ("SessionId", "ItemId", "Time")
    log = _read(folder / "yoochoose-clicks-100k_train_full.txt", names)
    pyarrow.csv.write_csv(_read(folder / "yoochoose-clicks-100k_test.txt", names), later := bench.work / "later.csv")

    def train(table, **options):
        pyarrow.csv.write_csv(table, path := bench.work / "log.csv")
        return ours(path, TIMED, **options).model

    def row(title, model):
        score, verdict = model.evaluate(later, **TIMED)["results"][0], ", ".join(_failed(model))
        rates = model.manifest["holdout"]["hit_rate"], score["hit_rate"], score["baselines"]["counts"]["hit_rate"]
        bench.plain(title, *(f"{rate:.3f}" for rate in rates), f"held by {verdict}" if verdict else "passes")

    bench.section("Dirty logs, at 10 without repeats", ("It reports", "Later sessions", "Counts", "The gate"))
    row("Yoochoose", train(log, model=(name := fresh())))
    shuffled = log.set_column(1, "item", pa.array(np.random.default_rng(1).permutation(log["item"].to_numpy())))
    dirty = {
        "Given twice": pa.concat_tables([log, log]),
        "Its oldest 40%": log.slice(0, len(log) * 2 // 5),
        "With a bot's 4,000 hits": _with_bot(log),
        "With its items shuffled": shuffled,
    }
    for title, table in dirty.items():
        row(title, train(table, model=name, promote="never"))
    row(
        "Skip-gram at a rate of 0.0001",
        train(log, model=name, promote="never", architecture="skipgram", learning_rate=1e-4),
    )

    films = _read(bench.data / "logs/movielens/ml-100k.inter", ("user_id:token", "item_id:token", "timestamp:float"))
    pyarrow.csv.write_csv(films.slice(len(films) * 9 // 10), later)
    row("MovieLens 100k", train(films.slice(0, len(films) * 9 // 10)))
    row("MovieLens 100k as baskets", train(films.slice(0, len(films) * 9 // 10), no_ordered=True))
