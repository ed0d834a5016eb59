"""Scores a version on what came next in sessions, beside the baselines. Repeats are allowed, as in the papers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints
from wordkin.manifest import NextItemScores, RankingScores
from wordkin.queries.filters import check_k
from wordkin.queries.view import View
from wordkin.search.rankers import PopularRanker, Ranker, Sessions
from wordkin.search.row_filter import RowFilter
from wordkin.text.keys import as_list

LONGEST_PREFIX = 200  # items of a session that a case keeps, so that the cases grow only as the log does
_BATCH = 5000  # cases


class Cases(NamedTuple):
    """Each is the known items of a session so far, and the row that came next, or -1 for an unknown item."""

    prefixes: Sessions
    targets: Ints
    cold_targets: Ints  # of the cases with no known item so far, which get the popular items

    @classmethod
    def of(cls, sessions: Iterable[tuple[Sequence[int], int]]) -> "Cases":
        """From sessions of rows, negative for unknown items, each with how many of its last events are predicted."""
        return cls._from(list(_each_case(sessions)))

    @classmethod
    def in_batches(cls, sessions: Iterable[tuple[Sequence[int], int]]) -> Iterator["Cases"]:
        """The same, in bounded memory."""
        cases = _each_case(sessions)
        while batch := list(islice(cases, _BATCH)):
            yield cls._from(batch)

    @classmethod
    def _from(cls, cases: list[tuple[list[int], int]]) -> "Cases":
        targets = (
            np.array([row for prefix, row in cases if bool(prefix) == known], np.int64) for known in (True, False)
        )
        return cls(Sessions.of([prefix for prefix, _ in cases if prefix]), *targets)

    @property
    def size(self) -> int:
        return len(self.targets) + len(self.cold_targets)


def _each_case(sessions: Iterable[tuple[Sequence[int], int]]) -> Iterator[tuple[list[int], int]]:
    for rows, predicted in sessions:
        known: list[int] = []
        for at, row in enumerate(rows):
            if at >= max(1, len(rows) - predicted):
                yield known[-LONGEST_PREFIX:], max(row, -1)
            if row >= 0:
                known.append(row)


def top_lists(ranker: Ranker, prefixes: Sessions, k: int, items: int, *, repeats: bool = True) -> Ints:
    """[cases, k], with -2 in the places that are left over."""
    lists = np.full((prefixes.size, min(k, items)), -2)
    found = ranker.top(prefixes, k, RowFilter(items), repeats=repeats) if prefixes.size else []
    for places, (rows, _) in zip(lists, found, strict=True):
        places[: len(rows)] = rows
    return lists


def score_rankers(
    model: Ranker,
    baselines: Mapping[str, Ranker],
    popularity: PopularRanker,
    batches: Iterable[Cases],
    *,
    k: int,
    items: int,
) -> NextItemScores:
    rankers, popular, total = [model, *baselines.values()], popularity.popular(k, RowFilter(items))[0], 0
    at_rank, shown = np.zeros((len(rankers), len(popular))), np.zeros((len(rankers), items), bool)
    for cases in batches:
        targets, total = np.concatenate([cases.targets, cases.cold_targets]), total + cases.size
        for at, ranker in enumerate(rankers):
            lists = np.concatenate(
                [top_lists(ranker, cases.prefixes, k, items), np.tile(popular, (len(cases.cold_targets), 1))]
            )
            at_rank[at] += (lists == targets[:, None]).sum(0)
            shown[at, lists[lists >= 0]] = True
    own, *others = (
        RankingScores(
            hit_rate=round(float(shares.sum()), 4),
            mrr=round(float(shares @ (1 / np.arange(1, len(shares) + 1))), 4),
            coverage=round(float(is_shown.mean()), 4),
        )
        for shares, is_shown in zip(at_rank / max(total, 1), shown, strict=True)
    )
    return NextItemScores(**own, k=k, cases=total, baselines=dict(zip(baselines, others, strict=True)))


def score_sessions(view: View, sessions: Iterable[Iterable[str | int]], k: int, *, last_only: bool) -> NextItemScores:
    """An event whose item the version lacks is a miss."""
    check_k(k)
    version, popularity = view.version, view.popularity()
    baselines: dict[str, Ranker] = {} if version.counts is None else {"popular": popularity}
    if "counts_blend" in version.manifest:
        from wordkin.search.blend import BlendRanker  # noqa: PLC0415 (Numba)

        baselines["counts"] = BlendRanker(version.arrays, version.manifest["counts_blend"])
    rows = ([-1 if row is None else row for row in view.lexicon.rows(as_list(items))] for items in sessions)
    cases = Cases.in_batches((session, 1 if last_only else len(session)) for session in rows)
    return score_rankers(view.ranker, baselines, popularity, cases, k=k, items=len(version))
