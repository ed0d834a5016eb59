"""Synonyms for a search engine: Solr's and Elasticsearch's rules, and a table to review them by.

Neighbours alone are no use, as opposites and numbers are neighbours too.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.search.index import Index
from wordkin.search.row_filter import RowFilter
from wordkin.text.spelling import Change, Kind, change_between, first_letter, is_term, stems_needed
from wordkin.text.tokenizer import JOINER
from wordkin.version import Version

NONE_FOUND = "# There are no rules: "
# Where an engine's standard tokenizer cuts a word. Solr cuts a rule only at spaces, so these are written as spaces.
_CUT_BY_ENGINES = re.compile(r"-|(?<=\d)[.'](?=\D)|(?<=\D)[.'](?=\d)")
_MOST_SYNONYMS = 8  # of one word


class Pair(NamedTuple):
    word: str
    synonym: str
    kind: Kind
    score: float  # their cosine
    rank: int  # the better of each one's place among the other's neighbours


def rules(version: Version, *, wide: bool) -> Iterator[bytes]:
    """One way only: `a => a, b` doesn't make b's other synonyms a's. With none, a comment says why."""
    if version.is_log and not wide:
        yield f"{NONE_FOUND}the keys of {version.ref} are ids, and not words. Try the format `neighbors`.\n".encode()
        return
    synonyms: dict[str, list[str]] = defaultdict(list)
    for pair in sorted(find_pairs(version, wide=wide), key=lambda pair: -pair.score):
        word, synonym = (_CUT_BY_ENGINES.sub(" ", _term(version, key)) for key in (pair.word, pair.synonym))
        if word != synonym and synonym not in synonyms[word]:
            synonyms[word].append(synonym)
            synonyms[synonym].append(word)
    if not synonyms:
        further = "" if wide else " The format `synonyms-wide` needs no likeness in spelling, and has to be reviewed."
        yield (
            f"{NONE_FOUND}none of the {len(version):,} words of {version.ref} has a variant of its own spelling among its "
            f"{NEAREST} nearest. Train on more text, or with a lower min_count.{further}\n"
        ).encode()
    yield "".join(
        f"{word} => {', '.join([word, *synonyms[word][:_MOST_SYNONYMS]])}\n" for word in sorted(synonyms)
    ).encode()


def table(version: Version) -> Iterator[bytes]:
    """Every pair of the wide rules. A term starts with a letter or a digit, so no spreadsheet takes it for a formula."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*Pair._fields, "safe"])
    for pair in find_pairs(version, wide=True):
        writer.writerow([_term(version, pair.word), _term(version, pair.synonym), *pair[2:], pair.kind != "neighbor"])
    yield text.getvalue().encode()


def _term(version: Version, word: str) -> str:
    return word.replace(JOINER, " ") if version.tokenizer.phrases else word


MOST_WORDS = 100_000  # the most frequent
NEAREST = 200  # neighbours, among which a word's variants are looked for; weight decay puts many past the 100th
_WIDE_NEAREST, _WIDE_SCORE = 3, 0.7
_WIDE_COUNT = 30  # with weight decay, rarer words lie close to whatever stood beside them
_FUNCTION_WORDS = 100  # the most frequent, of a large vocabulary
_BATCH = 4096  # words


def find_pairs(version: Version, *, wide: bool) -> list[Pair]:
    """Words that are near in meaning and related in spelling, the more frequent of each pair first.

    `wide` adds those that are merely among each other's very nearest.
    """
    words = version.vocabulary.at(range(min(len(version), MOST_WORDS)))
    initials = np.array([first_letter(word) if is_term(word) else -1 for word in words])
    nearest = np.concatenate(list(_nearest(version, len(words))))
    changes: dict[tuple[int, int], tuple[Change, int]] = {}
    rows, ranks = np.nonzero((initials[nearest] == initials[:, None]) & (initials[:, None] >= 0) & (nearest >= 0))
    for row, other, rank in zip(rows.tolist(), nearest[rows, ranks].tolist(), ranks.tolist(), strict=True):
        pair = min(row, other), max(row, other)
        if change := changes[pair][0] if pair in changes else change_between(words[row], words[other]):
            changes[pair] = change, min(rank, changes.get(pair, (change, rank))[1])
    stems = defaultdict(set)
    for change, _ in changes.values():
        stems[change.pattern].add(change.family)
    most = max((len(shown) for pattern, shown in stems.items() if pattern), default=0)
    found = {
        pair: (c.kind, rank) for pair, (c, rank) in changes.items() if len(stems[c.pattern]) >= stems_needed(c, most)
    }
    if wide:
        has_decay = version.manifest.get("config", {}).get("weight_decay")
        is_trusted = np.arange(len(words)) < (version.words_seen(_WIDE_COUNT) if has_decay else len(words))
        found = {pair: ("neighbor", rank) for pair, rank in _mutual(nearest, is_trusted & (initials >= 0))} | found
    pairs = np.array(sorted(found), int).reshape(-1, 2)
    scores = np.vecdot(*(version.unit_vectors(side) for side in pairs.T)).round(4).tolist()
    return [
        Pair(words[a], words[b], found[a, b][0], score, found[a, b][1] + 1)
        for (a, b), score in zip(pairs.tolist(), scores, strict=True)
        if found[a, b][0] != "neighbor" or score >= _WIDE_SCORE
    ]


def _nearest(version: Version, size: int) -> Iterator[Ints]:
    """In a small vocabulary, only the nearest tenth are near."""
    index = Index(version.arrays)
    for start in range(0, size, _BATCH):
        rows = np.arange(start, min(start + _BATCH, size))
        k = min(NEAREST, max(size // 10, _WIDE_NEAREST))
        yield index.nearest_rows(version.unit_vectors(rows), k, rows[:, None], RowFilter(size))


def _mutual(nearest: Ints, is_term: Array) -> Iterator[tuple[tuple[int, int], int]]:
    closest, first = nearest[:, :_WIDE_NEAREST].tolist(), min(_FUNCTION_WORDS, len(nearest) // 100)
    for row in range(first, len(closest)):
        for rank, other in enumerate(closest[row]):
            if other > row and row in closest[other] and is_term[row] and is_term[other]:
                yield (row, other), min(rank, closest[other].index(row))
