"""What changed between two versions. It works on neighbours, so the two need not share axes or even a dim."""

from itertools import chain, count
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from wordkin.arrays import Floats, Ints
from wordkin.errors import BadInput
from wordkin.manifest import CheckResult
from wordkin.queries.answers import Result, results
from wordkin.queries.filters import Search, every_word
from wordkin.queries.neighbors import neighbors
from wordkin.queries.view import View
from wordkin.search.row_filter import RowFilter

MOST_WORDS = 100_000  # the most frequent shared words, which are compared
FLAG = 8.0
_NEIGHBORS = 10
_FEW_KEPT = 0.1  # under one neighbour of ten
_BAND = 250  # words of similar frequency


class Change(TypedDict):
    """`change` is the cosine that the word lost with its old neighbours and gained with its new ones.

    `score` says how unusual that is among words of similar frequency, in robust standard deviations.
    """

    word: str
    score: float
    change: float
    flagged: bool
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

    `neighbors_kept` is the share of its ten neighbours that the average word keeps.
    """

    old: str
    new: str
    compared: int
    flagged: int
    neighbors_kept: float | None
    nearly_all_changed: bool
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
    new_rows: Ints  # of the words that were compared
    change: Floats  # of each of those
    overall: Agreement | None


def differences(old: View, new: View) -> Differences:
    places = dict(zip(old.version.vocabulary.all, range(len(old.version)), strict=True))
    in_old = np.array([places.get(word, -1) for word in new.version.vocabulary.all])
    added, dropped = np.flatnonzero(in_old < 0), np.setdiff1d(np.arange(len(old.version)), in_old)
    new_rows = np.flatnonzero(in_old >= 0)[:MOST_WORDS]
    change, overall = _changes(old, in_old[new_rows], new, new_rows) if len(new_rows) > 1 else (np.zeros(0), None)
    return Differences(added, dropped, new_rows, change, overall)


def compare(old: View, new: View, limit: int = 100, known: Differences | None = None) -> Comparison:
    if limit < 1:
        raise BadInput("limit is 1 or more.")
    added, dropped, new_rows, change, overall = known or differences(old, new)
    nearly_all = overall is None or (overall.can_be_judged and (overall.kept < _FEW_KEPT or not overall.beats_chance))
    score = _against_similar_words(change)
    order = np.lexsort((-change, -score))[:limit]
    words = new.version.vocabulary.at(new_rows[order].tolist())
    lists = (neighbors(Search(view, _NEIGHBORS, every_word(view)), words) for view in (old, new))
    sides = zip(order, words, *lists, strict=True)
    return Comparison(
        old=old.ref,
        new=new.ref,
        compared=len(change),
        flagged=int((score >= FLAG).sum()),
        neighbors_kept=round(overall.kept, 4) if overall else None,
        nearly_all_changed=nearly_all,
        summary=_summary(overall, nearly_all),
        added_count=len(added),
        dropped_count=len(dropped),
        added=new.version.vocabulary.at(added[:limit].tolist()),
        dropped=old.version.vocabulary.at(dropped[:limit].tolist()),
        scores=_scores(old, new),
        changed=[
            Change(
                word=word,
                score=round(float(score[at]), 2),
                change=round(float(change[at]), 4),
                flagged=bool(score[at] >= FLAG),
                old=results(before) if before else [],
                new=results(after) if after else [],
            )
            for at, word, before, after in sides
        ],
    )


def _summary(overall: Agreement | None, nearly_all: bool) -> str:
    if overall is None:
        return "Nearly everything changed: the two versions share fewer than two words."
    kept = f"keeps {overall.kept:.0%} of its neighbours, where chance would give {overall.chance:.0%}."
    if nearly_all:
        return f"Nearly everything changed, so few words stand out. The average word {kept}"
    return f"The average word {kept}"


def _changes(old: View, old_rows: Ints, new: View, new_rows: Ints) -> tuple[Floats, Agreement]:
    (lost, old_lists), (gained, new_lists) = _lost(old, old_rows, new, new_rows), _lost(new, new_rows, old, old_rows)
    return (lost + gained) / 2, agreement(old_lists, new_lists)


def _lost(view: View, rows: Ints, other: View, other_rows: Ints) -> tuple[Floats, Ints]:
    """How much nearer each word is to its neighbours in `model` than it is to those same words in `other`.

    Those neighbours come second, as places in `rows`.
    """
    place = np.full(len(view.version), -1)
    place[rows] = np.arange(len(rows))
    stop, lost, lists = int(rows.max()) + 1, [], []
    row_filter = RowFilter(stop, None, np.flatnonzero(place[:stop] < 0))
    for batch in np.array_split(rows, -(-len(rows) * max(view.version.dim, other.version.dim) // 400_000)):
        near, cosines = map(
            np.array,
            zip(
                *view.index.nearest(view.index.unit_vectors(batch), _NEIGHBORS, batch[:, None], row_filter),
                strict=True,
            ),
        )
        own, theirs = other_rows[place[batch]], other_rows[place[near]]
        there = np.einsum("wd,wnd->wn", other.index.unit_vectors(own).astype(np.float32), other.version.matrix[theirs])
        # The median, so that a word isn't blamed for one neighbour that moved away.
        lost.append(np.median(cosines - there * other.version.arrays["search.scales"][theirs], axis=1))
        lists.append(place[near])
    return np.concatenate(lost), np.concatenate(lists)


def _against_similar_words(change: Floats) -> Floats:
    """Two runs on one corpus already differ, by an amount that depends on a word's frequency."""
    score = np.zeros(len(change))
    for band in np.array_split(np.arange(len(change)), max(1, len(change) // _BAND)) if len(change) else ():
        excess = change[band] - np.median(change[band])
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
