"""Scores a version on what came next in sessions, beside the baselines, by the very lists that it would serve."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.manifest import CustomerScore, CustomerScores, NextItemScores, RankingScores
from wordkin.queries.filters import Search, check_k
from wordkin.queries.view import View
from wordkin.search.rankers import PopularRanker, Ranker, recommended
from wordkin.search.ranking import Ranked
from wordkin.search.row_filter import RowFilter, lifting
from wordkin.search.sessions import Histories, Sessions
from wordkin.text.keys import as_list

LONGEST_PREFIX = 200  # items of a session that a case keeps, so that the cases grow only as the log does
_BATCH = 2000  # cases
_NO_ROW = np.iinfo(np.int64).min


class Episode(NamedTuple):
    """A session whose last `predicted` events are asked for. Each unknown item has a negative row of its own."""

    rows: Sequence[int]
    predicted: int
    history: Sequence[Sequence[int]] = ()  # its customer's earlier sessions


class Cases(NamedTuple):
    """Each is the known items of a session so far, and the row that came next."""

    prefixes: Sessions
    targets: Ints
    is_repeat: Array  # whether the target is in the session so far
    episodes: Ints  # the number of each one's

    @classmethod
    def of(cls, episodes: Sequence[Episode], *, with_history: bool = False) -> "Cases":
        """A session's first event is never asked for. `with_history`, only the episodes that have one take part."""
        prefixes, facts = [], []
        for number, (rows, predicted, history) in enumerate(episodes):
            for at in range(max(1, len(rows) - predicted), len(rows)) if history or not with_history else ():
                before = rows[max(0, at - LONGEST_PREFIX) : at]
                prefixes.append([row for row in before if row >= 0])
                facts.append((rows[at], rows[at] in before, number))
        targets, is_repeat, numbers = np.array(facts, np.int64).reshape(-1, 3).T
        histories = Histories.of([episode.history for episode in episodes]).subset(numbers) if with_history else None
        return cls(Sessions.of(prefixes, histories), targets, is_repeat.astype(bool), numbers)

    def subset(self, is_chosen: Array) -> "Cases":
        chosen = np.flatnonzero(is_chosen)
        return Cases(self.prefixes.subset(chosen), self.targets[chosen], self.is_repeat[chosen], self.episodes[chosen])

    def served(self, *, repeats: bool) -> "Cases":
        """A list without repeats is judged only on items that are new to their session."""
        return self if repeats else self.subset(~self.is_repeat)


def next_sessions(episodes: Sequence[Episode]) -> tuple[Sessions, list[set[int]]]:
    """Of the episodes that have a history: an empty session with that history, and the items that it came to have."""
    returning = [episode for episode in episodes if episode.history]
    sessions = Sessions.of([()] * len(returning), Histories.of([episode.history for episode in returning]))
    return sessions, [set(episode.rows) for episode in returning]


class Contestant(NamedTuple):
    """A ranker, with what a query that sets no option lays over it."""

    ranker: Ranker
    popularity: PopularRanker
    rows: RowFilter
    active: RowFilter | None = None

    @classmethod
    def of(cls, view: View) -> "Contestant":
        return cls(view.ranker, view.popularity(), RowFilter(len(view.version)), Search(view, 1, {}).active)

    def lists(self, sessions: Sessions, k: int, *, repeats: bool) -> Ints:
        """[sessions, k or fewer]. Places that are left over match no item."""

        def run(some: Sequence[int] | slice, rows: RowFilter) -> list[Ranked]:
            asked = sessions if isinstance(some, slice) else sessions.subset(np.array(some))
            return recommended(self.ranker, lambda: self.popularity, asked, k, rows, repeats=repeats)

        lists = np.full((sessions.size, min(k, self.rows.stop)), _NO_ROW)
        for places, (rows, _) in zip(lists, lifting(run, self.active, self.rows, k), strict=True):
            places[: len(rows)] = rows
        return lists

    def hits(self, cases: Cases, k: int) -> Array:
        """For each case, whether its target is in the list, which has no repeats."""
        return (self.lists(cases.prefixes, k, repeats=False) == cases.targets[:, None]).any(1)


class OwnFrequentRanker(Ranker):
    """The baseline for customers: the items that most of their sessions had, the latest first, and then the popular ones."""

    def __init__(self, popularity: PopularRanker) -> None:
        self._popularity = popularity

    def with_history(self, *, has_items: bool) -> Ranker:
        return self

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        found = self._popularity.top(sessions, k, row_filter, repeats=repeats)
        if not (histories := sessions.histories):
            return found
        for at, (popular, _) in enumerate(found):
            own = slice(*histories.starts[at : at + 2])
            had = dict.fromkeys(zip(histories.rows[own].tolist(), histories.ages[own].tolist(), strict=True))
            ranked = dict.fromkeys(
                [*(row for row, _ in Counter(row for row, _ in had).most_common()), *popular.tolist()]
            )
            left_out = set() if repeats else set(sessions.rows[slice(*sessions.starts[at : at + 2])].tolist())
            rows = np.array([row for row in ranked if row not in left_out][:k], int)
            found[at] = rows, -np.arange(len(rows), dtype=float)
        return found


def score_episodes(
    model: Contestant,
    baselines: Mapping[str, Ranker],
    episodes: Iterable[Episode],
    *,
    k: int,
    repeats: bool,
    with_customers: bool = False,
) -> NextItemScores:
    """In bounded memory. The histories take part only `with_customers`, and then in scores of their own."""
    plain = model._replace(active=None)
    contestants = [model, *(plain._replace(ranker=ranker) for ranker in baselines.values())]
    customers = _CustomerTotals(model, plain._replace(ranker=OwnFrequentRanker(model.popularity)), k)
    items, total = model.rows.stop, 0
    at_rank, shown = np.zeros((len(contestants), min(k, items))), np.zeros((len(contestants), items), bool)
    for batch in _batches(episodes):
        cases = Cases.of(batch).served(repeats=repeats)
        total += len(cases.targets)
        for at, contestant in enumerate(contestants):
            lists = contestant.lists(cases.prefixes, k, repeats=repeats)
            at_rank[at] += (lists == cases.targets[:, None]).sum(0)
            shown[at, lists[lists >= 0]] = True
        if with_customers:
            customers.add(batch, repeats=repeats)
    own, *others = (
        RankingScores(
            hit_rate=round(float(shares.sum()), 4),
            mrr=round(float(shares @ (1 / np.arange(1, len(shares) + 1))), 4),
            coverage=round(float(is_shown.mean()), 4),
        )
        for shares, is_shown in zip(at_rank / max(total, 1), shown, strict=True)
    )
    scores = NextItemScores(
        hit_rate=own["hit_rate"],
        mrr=own["mrr"],
        coverage=own["coverage"],
        k=k,
        cases=total,
        baselines=dict(zip(baselines, others, strict=True)),
    )
    if found := customers.scores():
        scores["customers"] = found
    return scores


class _CustomerTotals:
    def __init__(self, model: Contestant, baseline: Contestant, k: int) -> None:
        self._contestants, self._k = (model, baseline), k
        self._carts, self._sessions = np.zeros(3), np.zeros(3)  # cases, and each contestant's hits

    def add(self, episodes: Sequence[Episode], *, repeats: bool) -> None:
        carts = Cases.of(episodes, with_history=True).served(repeats=repeats)
        empty, wanted = next_sessions(episodes)
        self._carts[0] += len(carts.targets)
        self._sessions[0] += len(wanted)
        for at, contestant in enumerate(self._contestants, 1):
            lists = contestant.lists(carts.prefixes, self._k, repeats=repeats)
            self._carts[at] += (lists == carts.targets[:, None]).sum()
            lists = contestant.lists(empty, self._k, repeats=repeats)
            found = sum(len(items.intersection(rows)) for items, rows in zip(wanted, lists.tolist(), strict=True))
            self._sessions[at] += found / self._k

    def scores(self) -> CustomerScores | None:
        def score(cases: float, *hits: float) -> CustomerScore:
            own, baseline = (round(count / max(cases, 1), 4) for count in hits)
            return CustomerScore(cases=int(cases), score=own, own_frequent=baseline)

        if not self._sessions[0]:
            return None
        return CustomerScores(cart=score(*self._carts.tolist()), next_session=score(*self._sessions.tolist()))


def _batches(episodes: Iterable[Episode]) -> Iterator[list[Episode]]:
    batch, cases = [], 0
    for episode in episodes:
        while episode.predicted > _BATCH:  # a very long session is cut up, and is then no customer's next one
            rows, stop = episode.rows, len(episode.rows) - episode.predicted + _BATCH
            yield [Episode(rows[max(0, stop - _BATCH - LONGEST_PREFIX) : stop], _BATCH)]
            episode = Episode(rows, episode.predicted - _BATCH)
        batch.append(episode)
        if (cases := cases + max(1, episode.predicted)) >= _BATCH:
            yield batch
            batch, cases = [], 0
    if batch:
        yield batch


def rows_or_marks(view: View, items: Iterable[str | int]) -> list[int]:
    """As an `Episode` has them."""
    keys, marks = as_list(items), dict[str | int, int]()
    rows = view.lexicon.rows(keys)
    return [marks.setdefault(key, -1 - len(marks)) if row is None else row for key, row in zip(keys, rows, strict=True)]


def score_sessions(view: View, episodes: Iterable[Episode], k: int, *, repeats: bool) -> NextItemScores:
    """An event whose item the version lacks is a miss."""
    check_k(k)
    version, model = view.version, Contestant.of(view)
    baselines: dict[str, Ranker] = {} if version.counts is None else {"popular": model.popularity}
    if "counts_blend" in version.manifest:
        from wordkin.search.blend import BlendRanker  # noqa: PLC0415 (Numba)

        baselines["counts"] = BlendRanker(version.arrays, version.manifest["counts_blend"])
    return score_episodes(model, baselines, episodes, k=k, repeats=repeats, with_customers=version.is_session_model)
