"""What changed between two versions. It works on neighbours, so the two need not share axes or even a dim."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from wordkin.arrays import Array, Floats, Ints
from wordkin.errors import BadInput, UnknownWords
from wordkin.manifest import CheckResult
from wordkin.queries.answers import Result, results
from wordkin.queries.filters import Search, every_word
from wordkin.queries.neighbors import neighbors
from wordkin.queries.view import View
from wordkin.search.row_filter import RowFilter
from wordkin.text.keys import as_key, as_list

MOST_WORDS = 100_000  # the most frequent shared words, which are compared
ENOUGH_TEXT = 30  # occurrences in each version, for a word to be judged. A third as many let it be a neighbour.
_FEWEST_JUDGED = 500  # words; fewer are mostly function words
# A word is flagged for a score that noise never reaches, or for a high one with a change that noise never reaches.
_SURE_SCORE, _HIGH_SCORE, _SURE_CHANGE = 8.0, 3.0, 0.33
_NEIGHBORS = 10
_FEW_KEPT = 0.1  # under one neighbour of ten
_BAND = 250  # words of similar frequency


class Change(TypedDict):
    """`change` is the cosine that the word lost with its old neighbours and gained with its new ones.

    `score` says how unusual that is among words like it, in robust standard deviations. Both are null for a word that was
    asked about and has too little text to be judged.
    """

    word: str
    score: float | None
    change: float | None
    flagged: bool
    old_count: int | None
    new_count: int | None
    old: list[Result]
    new: list[Result]


class ScoreChange(TypedDict):
    name: str
    old: float | None
    new: float | None
    old_passed: bool | None  # in its own gate
    new_passed: bool | None


class Comparison(TypedDict):
    """The lists are cut at `limit`, and the counts are not. `scores` are those of the two versions' checks.

    The words that both have are `compared` if each saw them `min_count` times, and are otherwise `too_rare`.
    `neighbors_kept` is the share of its ten neighbours that the average one of those keeps.
    """

    old: str
    new: str
    min_count: int
    compared: int
    too_rare: int
    flagged: int
    neighbors_kept: float | None
    nearly_all_changed: bool
    too_little_text: bool
    summary: str
    added_count: int
    dropped_count: int
    added: list[str]
    dropped: list[str]
    scores: list[ScoreChange]
    changed: list[Change]


class Agreement(NamedTuple):
    """How far two versions agree on each word's neighbours, beside what chance would give."""

    kept: float  # the mean share of a word's neighbours that it has in both
    chance: float  # the same for two different words of like frequency, so that hubs count for nothing
    places: int  # in all the lists

    @property
    def can_be_judged(self) -> bool:
        """In a tiny vocabulary, every word is every other's neighbour."""
        return self.places >= 100 and self.chance < 0.4

    @property
    def beats_chance(self) -> bool:
        standard_error = (max(self.chance, 1 / self.places) / self.places) ** 0.5
        return self.kept > 1.5 * self.chance + 4 * standard_error


def agreement(old: Ints, new: Ints) -> Agreement:
    """Each is [words, k]: the same words' neighbours, in order of frequency, numbered alike in both."""

    def overlap(lists: Ints) -> float:
        return float((old[:, :, None] == lists[:, None, :]).any(2).mean())

    # Other words, yet near in frequency. Several offsets, as words that are next in a file are often related.
    return Agreement(overlap(new), min(overlap(np.roll(new, offset, 0)) for offset in (7, 17)), old.size)


class Differences(NamedTuple):
    """The costly part of a comparison. It holds no version, so it can be kept."""

    added: Ints  # rows of the new version
    dropped: Ints  # rows of the old
    min_count: int
    too_rare: int
    new_rows: Ints  # of the words that were compared
    change: Floats  # of each of those
    score: Floats
    overall: Agreement | None


def count_needed(old: View, new: View, min_count: int | None) -> int:
    """Where counts are hidden, so is which words reach one."""
    for view in (old, new) if min_count is not None else ():
        view.refuse_if_counts_are_hidden("min_count", option="min_count")
    if min_count is not None and min_count < 1:
        raise BadInput("min_count is 1 or more.", option="min_count")
    return 1 if old.hides_counts or new.hides_counts else min_count or ENOUGH_TEXT


def differences(old: View, new: View, min_count: int) -> Differences:
    places = dict(zip(old.version.vocabulary.all, count(), strict=False))
    in_old = np.array([places.get(word, -1) for word in new.version.vocabulary.all])
    added, dropped = np.flatnonzero(in_old < 0), np.setdiff1d(np.arange(len(places)), in_old)
    shared = np.flatnonzero(in_old >= 0)
    evidence = np.minimum(_evidence(old, in_old[shared]), _evidence(new, shared))
    order = np.argsort(-evidence, kind="stable")[:MOST_WORDS]
    new_rows = shared[order][evidence[order] >= min_count // 3]
    judged = int((evidence[order] >= min_count).sum()) if min_count > 1 else len(new_rows)
    change: Floats = np.zeros(0)
    too_rare, score, overall = len(order) - judged, change, None
    if judged and len(new_rows) > 1:
        before, after = (
            _sides(old, in_old[new_rows], new, new_rows, judged),
            _sides(new, new_rows, old, in_old[new_rows], judged),
        )
        change, overall = (before.lost + after.lost) / 2, agreement(before.lists, after.lists)
        score = _against_similar_words(change, np.maximum(before.closeness, after.closeness))
    return Differences(added, dropped, min_count, too_rare, new_rows[: len(change)], change, score, overall)


def _evidence(view: View, rows: Ints) -> Floats:
    """How often each was seen. A vector that comes from an import or from features is taken to have enough."""
    version = view.version
    if version.counts is None or "imported_counts" in version.arrays or version.feature_columns:
        return np.full(len(rows), np.inf)
    return version.counts[rows].astype(float)


def compare(old: View, new: View, found: Differences, limit: int, words: Iterable[str] | None) -> Comparison:
    """`changed` has the `words` that were asked about, or else those with the highest scores."""
    if limit < 1:
        raise BadInput("limit is 1 or more.", option="limit")
    overall, compared = found.overall, len(found.change)
    too_little = found.too_rare > compared and compared < _FEWEST_JUDGED
    has_changed = overall is None or (overall.can_be_judged and (overall.kept < _FEW_KEPT or not overall.beats_chance))
    is_flagged = (found.score >= _SURE_SCORE) | ((found.score >= _HIGH_SCORE) & (found.change >= _SURE_CHANGE))
    if words is None:
        order = np.lexsort((-found.change, -found.score, ~is_flagged))[:limit]
        words = new.version.vocabulary.at(found.new_rows[order].tolist())
    comparison = Comparison(
        old=old.ref,
        new=new.ref,
        min_count=found.min_count,
        compared=compared,
        too_rare=found.too_rare,
        flagged=int(is_flagged.sum()),
        neighbors_kept=round(overall.kept, 4) if overall else None,
        nearly_all_changed=has_changed and not too_little,
        too_little_text=too_little,
        summary="",
        added_count=len(found.added),
        dropped_count=len(found.dropped),
        added=new.version.vocabulary.at(found.added[:limit].tolist()),
        dropped=old.version.vocabulary.at(found.dropped[:limit].tolist()),
        scores=_scores(old, new),
        changed=list(_side_by_side(old, new, list(map(as_key, as_list(words))), found, is_flagged)),
    )
    return comparison | {"summary": _summary(comparison, overall)}


def _side_by_side(old: View, new: View, words: list[str], found: Differences, is_flagged: Array) -> Iterator[Change]:
    places = dict(zip(found.new_rows.tolist(), count(), strict=False))
    before, after = (neighbors(Search(view, _NEIGHBORS, every_word(view)), words) for view in (old, new))
    if unknown := [
        word for word, one, other in zip(words, before, after, strict=True) if one is None and other is None
    ]:
        raise UnknownWords(new.ref, new.lexicon.explain(unknown))
    for word, old_list, new_list in zip(words, before, after, strict=True):
        old_row, new_row = (-1 if (row := view.lexicon.row(word)) is None else row for view in (old, new))
        at = places.get(new_row)
        yield Change(
            word=word,
            score=None if at is None else round(float(found.score[at]), 2),
            change=None if at is None else round(float(found.change[at]), 4),
            flagged=at is not None and bool(is_flagged[at]),
            old_count=old.counts_at([old_row])[0],
            new_count=new.counts_at([new_row])[0],
            old=results(old_list) if old_list else [],
            new=results(new_list) if new_list else [],
        )


def _summary(found: Comparison, overall: Agreement | None) -> str:
    enough = f"{found['compared']:,} words occur {found['min_count']:,} times or more in both versions"
    if found["too_little_text"]:
        return f"There is too little text to tell change from noise: only {enough}."
    if overall is None:
        return "Nearly everything changed: the two versions share fewer than two words."
    kept = f"The average word keeps {overall.kept:.0%} of its neighbours, where chance would give {overall.chance:.0%}."
    kept = f"{enough}, and only those are judged. {kept}" if found["too_rare"] else kept
    if found["nearly_all_changed"]:
        return f"Nearly everything changed, so few words stand out. {kept}"
    return (
        kept if found["flagged"] else f"{kept} No word changed by clearly more than two samples of one text would show."
    )


class _Side(NamedTuple):
    """For each word, in one of the two versions."""

    lists: Ints  # its neighbours, as places among the shared words
    closeness: Floats  # its cosine with them
    lost: Floats  # how much less that is in the other version


def _sides(view: View, rows: Ints, other: View, other_rows: Ints, judged: int) -> _Side:
    """Of the first `judged` of `rows`, whose neighbours may be any of `rows`."""
    place = np.full(len(view.version), -1)
    place[rows] = np.arange(len(rows))
    stop, parts = int(rows.max()) + 1, []
    row_filter = RowFilter(stop, None, np.flatnonzero(place[:stop] < 0))
    for batch in np.array_split(rows[:judged], -(-judged * max(view.version.dim, other.version.dim) // 400_000)):
        ranked = view.index.nearest(view.index.unit_vectors(batch), _NEIGHBORS, batch[:, None], row_filter)
        near, cosines = map(np.array, zip(*ranked, strict=True))
        own, theirs = other.index.unit_vectors(other_rows[place[batch]]).astype(np.float32), other_rows[place[near]]
        there = (
            np.einsum("wd,wnd->wn", own, other.version.matrix[theirs]) * other.version.arrays["search.scales"][theirs]
        )
        # Medians, so that a word isn't blamed for one neighbour that moved away.
        parts.append((place[near], np.median(cosines, axis=1), np.median(cosines - there, axis=1)))
    return _Side(*map(np.concatenate, zip(*parts, strict=True)))


def _against_similar_words(change: Floats, closeness: Floats) -> Floats:
    """Two samples of one text already differ: the more for a rare word, and for one that has no close neighbours."""
    score = np.zeros(len(change))
    for band in np.array_split(np.arange(len(change)), max(1, len(change) // _BAND)):
        spread = closeness[band] - closeness[band].mean()
        slope = min(0, spread @ change[band] / (spread @ spread + 1e-12))
        excess = change[band] - slope * spread
        excess -= np.median(excess)
        score[band] = excess / max(1.4826 * np.median(np.abs(excess)), 0.005)
    return score


def _scores(old: View, new: View) -> list[ScoreChange]:
    def users_checks(view: View) -> dict[str, CheckResult]:
        checks = view.version.manifest["gate"]["checks"]  # format 1 has one safeguard, and doesn't mark it
        named: dict[str, CheckResult] = {}
        for check in checks:
            if not check.get("safeguard", check["name"] == "vocabulary"):
                names = chain([check["name"]], (f"{check['name']} ({number})" for number in count(2)))
                named[next(name for name in names if name not in named)] = check
        return named

    before, after = users_checks(old), users_checks(new)
    olds = {name: check["score"] for name, check in before.items()}
    if new.version.manifest["gate"]["against"] == old.ref:
        olds |= {name: check["live_score"] for name, check in after.items()}
    return [
        ScoreChange(
            name=name,
            old=olds.get(name),
            new=after[name]["score"] if name in after else None,
            old_passed=before[name]["passed"] if name in before else None,
            new_passed=after[name]["passed"] if name in after else None,
        )
        for name in before | after
    ]
