"""Returning customers: a cart and the next order on Complete Journey beside plain baselines, and what a history costs."""

from collections import defaultdict
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from scipy import sparse

from benchmarks.logs import COLUMNS, complete_journey, split, write_days, write_log
from benchmarks.measure import duration, wordkin_command
from benchmarks.serving import load, own_server
from benchmarks.trainers import ours

K = 10
VALIDATION, TEST = "2017-11-01", "2017-12-01"  # the baselines' settings are picked on November
LARGE = 5  # items of an order
_CHUNK = 250  # cases, whose scores are dense


class Case(NamedTuple):
    cart: list[int]
    history: list[list[int]]
    wanted: set[int]


class Month:
    """What was known at a month's start, and each earlier customer's first order of that month."""

    def __init__(self, orders, start, items):
        self.items, histories = items, defaultdict(list)
        for customer, time, basket in orders:
            if time < np.datetime64(start):
                histories[customer].append(basket)
        known = [basket for history in histories.values() for basket in history]
        self.baskets, self.histories = _matrix([dict.fromkeys(basket, 1) for basket in known], items), dict(histories)
        self.counts = np.asarray(self.baskets.sum(0)).ravel()
        self.first, self.first_large = {}, {}
        for customer, time, basket in orders:
            if np.datetime64(start) <= time < np.datetime64(start) + 30 and customer in self.histories:
                case = Case([], histories[customer], set(basket))
                self.first.setdefault(customer, case)
                if len(basket) >= LARGE:
                    self.first_large.setdefault(customer, case)
                histories[customer] = [*histories[customer], basket]

    def tasks(self):
        """A cart is a large order with one of its items hidden, twice over."""
        rng, large = np.random.default_rng(1), list(self.first_large.values())
        carts = [
            Case(sorted(case.wanted - {hidden}), case.history, {hidden})
            for case in large
            for hidden in rng.choice(sorted(case.wanted), 2, replace=False).tolist()
        ]
        return {
            "A cart, hit rate": carts,
            "The next order, precision": list(self.first.values()),
            f"The next order of {LARGE} items or more, precision": large,
        }

    def own(self, histories, weights):
        """For each history, the sum of its orders, weighted by `weights` of their number."""
        rows = []
        for history in histories:
            rows.append(row := defaultdict(float))
            for basket, weight in zip(history, weights(len(history)), strict=True):
                for item in basket:
                    row[item] += weight
        return _matrix(rows, self.items)

    def popularity(self, cases):
        yield "", lambda part: np.tile(self.counts, (len(cases[part]), 1))

    def own_frequent(self, cases):
        own = self.own([case.history for case in cases], np.ones)
        yield "", lambda part: own[part].toarray() + self.counts / (2 * self.counts.max())

    def item_knn(self, cases):
        """The mean cosine with the cart's items, by the orders that have both, plus the customer's fading shares."""
        scaled = self.baskets @ sparse.diags((self.counts + 10) ** -0.5).astype(np.float32)
        carts = _matrix(
            [dict.fromkeys(case.cart, len(case.cart) ** -1) if case.cart else {} for case in cases], self.items
        )
        across, near = scaled.T.tocsr(), {}
        for fading in (0.95, 0.98):
            own = self.own(
                [case.history for case in cases], lambda n, fading=fading: _shares(fading ** np.arange(n)[::-1])
            )
            for weight in (3, 10, 30) if carts.nnz else (0,):

                def scores(part, own=own, weight=weight):
                    if part.start not in near:
                        near[part.start] = ((carts[part] @ across) @ scaled).toarray().astype(np.float16)
                    return own[part].toarray() + weight * near[part.start] + 1e-9 * self.counts

                yield (fading, weight), scores

    def tifu_knn(self, cases):
        """Hu et al. 2020: a customer's fading frequencies, mixed with the mean of those of the nearest customers."""
        for groups, within, across in ((3, 0.9, 0.6), (7, 0.9, 0.7), (7, 1, 0.7)):

            def weights(count, groups=groups, within=within, across=across):
                parts = np.array_split(np.arange(count), min(groups, count))
                return np.concatenate(
                    [across**age * within ** np.arange(len(part)) / len(part) for age, part in enumerate(parts)]
                )[::-1] / len(parts)

            others, own = (
                self.own(self.histories.values(), weights),
                self.own([case.history for case in cases], weights),
            )
            distances = np.asarray(others.multiply(others).sum(1)).T - 2 * (own @ others.T).toarray()
            nearest = np.argsort(distances, 1)[:, 1:]  # the nearest is the customer
            for neighbors, alpha in product((300, 900), (0.2, 0.7)):

                def scores(part, own=own, others=others, rows=nearest[:, :neighbors], alpha=alpha):
                    chosen = _matrix([dict.fromkeys(row, 1 / len(row)) for row in rows[part].tolist()], others.shape[0])
                    return alpha * own[part].toarray() + (1 - alpha) * (others.T @ chosen.T.toarray()).T

                yield (groups, within, across, neighbors, alpha), scores


def _shares(weights):
    return weights / weights.sum()


def _matrix(rows, width):
    starts = np.cumsum([0, *map(len, rows)])
    values = np.array([value for row in rows for value in row.values()], np.float32)
    return sparse.csr_matrix((values, [column for row in rows for column in row], starts), (len(rows), width))


def _score(cases, lists):
    hits = np.mean([len(case.wanted.intersection(found)) for case, found in zip(cases, lists, strict=True)])
    return 100 * hits / (1 if cases[0].cart else K)


def _score_baseline(cases, scores):
    lists = []
    for start in range(0, len(cases), _CHUNK):
        for case, row in zip(cases[start:], scores(slice(start, start + _CHUNK)), strict=False):
            row[case.cart] = -1
            lists.append(np.argpartition(-row, K)[:K].tolist())
    return _score(cases, lists)


def customers(bench):
    log = complete_journey(bench)
    keys, codes = np.unique(log["item"].to_numpy(), return_inverse=True)
    rows = zip(
        log["session"].to_pylist(), log["customer"].to_pylist(), log["time"].to_numpy(), codes.tolist(), strict=True
    )
    orders = [
        (*(own := list(group))[0][1:3], [row[3] for row in own]) for _, group in groupby(rows, lambda row: row[0])
    ]
    earlier, month = Month(orders, VALIDATION, len(keys)), Month(orders, TEST, len(keys))
    path = write_days(bench.work / "orders.parquet", log, "2017-01-01", TEST)
    run = ours(path, COLUMNS, time_column="time", customer_column="customer")
    code_of = {str(key): code for code, key in enumerate(keys.tolist())}

    def by_model(cases, with_history):
        histories = [[keys[basket].tolist() for basket in case.history] for case in cases] if with_history else None
        found = run.model.recommend_batch([keys[case.cart].tolist() for case in cases], K, histories=histories)
        return _score(cases, [[code_of[hit.word] for hit in hits] for hits in found])

    baselines = {"Own most frequent": "own_frequent", "Item-kNN with history": "item_knn", "TIFU-KNN": "tifu_knn"}
    baselines["Popularity"] = "popularity"
    bench.section(
        f"Complete Journey at {K}, trained in {run.seconds:.0f} s", ("Cases", "With history", "Without", *baselines)
    )
    for (title, cases), trials in zip(month.tasks().items(), earlier.tasks().values(), strict=True):
        cells, trials = [by_model(cases, True), by_model(cases, False)], trials[:: len(trials) // 1000]
        for method in baselines.values():
            tried = {setting: _score_baseline(trials, scores) for setting, scores in getattr(earlier, method)(trials)}
            best = max(tried, key=tried.get)
            cells.append(
                next(
                    _score_baseline(cases, scores)
                    for setting, scores in getattr(month, method)(cases)
                    if setting == best
                )
            )
        bench.plain(title, f"{len(cases):,}", *(f"{cell:.1f}" for cell in cells))


def histories(bench):
    """On Diginetica's model. A made-up history is twenty of its sessions."""
    log, cases = split(bench, "diginetica")
    model = ours(write_log(bench.work / "log.csv", log), COLUMNS).model
    name, baskets = model.ref.partition("@")[0], [case[-10:] for case in cases if len(case) >= 10][:2000]
    pasts = [[baskets[(at + 97 * step) % len(baskets)] for step in range(1, 21)] for at in range(len(baskets))]
    bench.section("POST /recommend", ("A request",))
    with own_server(bench, name) as server:
        bodies = {
            "10 items": [{"items": basket} for basket in baskets],
            "10 items and a history of 200": [
                {"items": one, "history": past} for one, past in zip(baskets, pasts, strict=True)
            ],
            "A history of 200 alone": [{"history": past} for past in pasts],
        }
        for what, asked in bodies.items():
            bench.plain(what, duration(load(bench, server, [("/recommend", body) for body in asked])[0]))


def nightly(bench, customers=1_000_000):
    """Each made-up customer has three of Diginetica's sessions."""
    log = split(bench, "diginetica")[0]
    model = ours(write_log(bench.work / "log.csv", log), COLUMNS).model
    sessions = pa.array(log).take(np.random.default_rng(1).integers(len(log), size=3 * customers))
    numbers = sessions.value_parent_indices().to_numpy()
    table = pa.table({"session": numbers, "item": sessions.flatten(), "customer": numbers % customers})
    pyarrow.parquet.write_table(table, path := bench.work / "customers.parquet")
    flags = "--customer-column", "customer", "--output", bench.work / "lists.parquet", "--model", model.ref
    cost = wordkin_command("recommend", "--log", path, *flags)
    bench.section("A list of 10 for every customer", ("Events", "Time", "Peak memory"))
    bench.plain(f"{customers:,} customers", f"{len(table):,}", duration(cost.seconds), f"{cost.megabytes:,.0f} MB")
