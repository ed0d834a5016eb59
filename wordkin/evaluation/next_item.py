"""Scores a version on what came next in sessions, beside the baselines. Repeats are allowed, as in the papers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints
from wordkin.errors import BadInput
from wordkin.evaluation.scores import Evaluation, SessionScores
from wordkin.queries.filters import check_k
from wordkin.search.filters import RowFilter
from wordkin.sessions.batch import Sessions
from wordkin.sessions.rankers import PopularRanker, Ranker
from wordkin.versions.manifest import NextItemScores, RankingScores
from wordkin.versions.version import Version, as_list

LONGEST_PREFIX = 200  # items of a session that a case keeps, so that the cases grow only as the log does


class Cases(NamedTuple):
    """Each is the known items of a session so far, and the row that came next, or -1 for an unknown item."""

    prefixes: Sessions
    targets: Ints
    cold_targets: Ints  # of the cases with no known item so far, which get the popular items

    @classmethod
    def of(cls, sessions: Iterable[tuple[Sequence[int], int]]) -> "Cases":
        """From sessions of rows, negative for unknown items, each with how many of its last events are predicted."""
        prefixes: list[list[int]] = []
        targets: list[int] = []
        cold_targets: list[int] = []
        for rows, predicted in sessions:
            known: list[int] = []
            for at, row in enumerate(rows):
                if at >= max(1, len(rows) - predicted):
                    prefixes += [known[-LONGEST_PREFIX:]] if known else []
                    (targets if known else cold_targets).append(max(row, -1))
                if row >= 0:
                    known.append(row)
        return cls(Sessions.of(prefixes), np.array(targets, np.int64), np.array(cold_targets, np.int64))

    @property
    def size(self) -> int:
        return len(self.targets) + len(self.cold_targets)


def top_lists(ranker: Ranker, prefixes: Sessions, k: int, items: int, *, repeats: bool = True) -> Ints:
    """[cases, k], with -2 in the places that are left over."""
    lists = np.full((prefixes.size, min(k, items)), -2)
    found = ranker.top(prefixes, k, RowFilter(items), repeats=repeats) if prefixes.size else []
    for places, (rows, _) in zip(lists, found, strict=True):
        places[: len(rows)] = rows
    return lists


def score_rankers(
    model: Ranker, baselines: Mapping[str, Ranker], popularity: PopularRanker, cases: Cases, *, k: int, items: int
) -> NextItemScores:
    popular = np.tile(popularity.popular(k, RowFilter(items))[0], (len(cases.cold_targets), 1))
    targets = np.concatenate([cases.targets, cases.cold_targets])

    def scores(ranker: Ranker) -> RankingScores:
        lists = np.concatenate([top_lists(ranker, cases.prefixes, k, items), popular])
        ranks = np.nonzero(lists == targets[:, None])[1] + 1
        return RankingScores(
            hit_rate=round(len(ranks) / cases.size, 4),
            mrr=round(float((1 / ranks).sum()) / cases.size, 4),
            coverage=round(len(np.unique(lists[lists >= 0])) / items, 4),
        )

    others = {name: scores(ranker) for name, ranker in baselines.items()}
    return NextItemScores(**scores(model), k=k, cases=cases.size, baselines=others)


def evaluate_sessions(
    version: Version, logs: Mapping[str, Iterable[Iterable[str | int]]], k: int, last_only: bool
) -> Evaluation:
    """An event whose item the version lacks is a miss."""
    check_k(k)
    baselines: dict[str, Ranker] = {} if version.counts is None else {"popular": version.popularity}
    if "counts_blend" in version.manifest:
        from wordkin.sessions.blended import BlendRanker  # noqa: PLC0415 (Numba, 180 ms)

        baselines["counts"] = BlendRanker(version.arrays, version.manifest["counts_blend"])
    evaluation = Evaluation(model=version.ref, results=[])
    for name, sessions in logs.items():
        rows = ([-1 if row is None else row for row in version.lexicon.rows(as_list(items))] for items in sessions)
        cases = Cases.of((session, 1 if last_only else len(session)) for session in rows)
        if not cases.size:
            raise BadInput(f"No session of {name} has two items, so there is nothing to predict.")
        scores = score_rankers(version.ranker, baselines, version.popularity, cases, k=k, items=len(version))
        evaluation["results"].append(SessionScores(kind="sessions", name=name, **scores))
    return evaluation
