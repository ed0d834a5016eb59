"""The nearest words to a word or to a vector."""

from collections.abc import Iterable, Sequence

import numpy as np

from wordkin.arrays import Floats, normalized
from wordkin.errors import BadInput
from wordkin.queries.filters import Filters, check_k, to_rows
from wordkin.text.lexicon import is_key
from wordkin.version import Scored, Version, as_list

Query = str | int | Sequence[float] | Floats
_NO_ROW = -1


def neighbors(version: Version, query: Query, k: int, filters: Filters) -> list[Scored]:
    if (found := neighbors_batch(version, [query], k, filters)[0]) is None:
        version.lexicon.require([str(query)])
    return found or []


def neighbors_batch(version: Version, queries: Iterable[Query], k: int, filters: Filters) -> list[list[Scored] | None]:
    """In one pass, with None in the place of an unknown word."""
    check_k(k)
    row_filter, asked, lexicon = to_rows(version, filters), as_list(queries), version.lexicon
    directions, own_rows = np.empty((len(asked), version.dim)), np.empty((len(asked), 1), int)
    known: list[int] = []
    for place, given in enumerate(asked):
        at = len(known)
        query = str(given) if is_key(given) else given
        if not isinstance(query, str):
            directions[at], own_rows[at] = _direction(version, query), _NO_ROW
        elif (row := lexicon.row(query)) is not None:
            directions[at], own_rows[at] = version.matrix[row] * version.index.scales[row], row
        elif entry := lexicon.find(query):
            directions[at], own_rows[at] = normalized(entry.vector), entry.row
        else:
            continue
        known.append(place)
    answers: list[list[Scored] | None] = [None] * len(asked)
    found = version.index.nearest(directions[: len(known)], k, own_rows[: len(known)], row_filter)
    for place, ranked in zip(known, found, strict=True):
        answers[place] = version.scored(ranked)
    return answers


def _direction(version: Version, query: Query) -> Floats:
    try:
        vector = np.asarray(query, np.float64)
    except (TypeError, ValueError):
        raise BadInput("A query is a word or a vector. For several, use `neighbors_batch`.") from None
    if vector.shape != (version.dim,):
        raise BadInput(f"{version.ref} has dim {version.dim}, and the vector given has {vector.size} numbers.")
    if not 0 < (largest := np.abs(vector).max()) < np.inf:
        raise BadInput("A vector to search by must be finite, and not all zeros.")
    return normalized(vector / largest)
