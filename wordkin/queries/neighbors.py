"""The nearest words to a word or to a vector."""

from collections.abc import Iterable, Sequence

import numpy as np

from wordkin.arrays import Floats, normalized
from wordkin.errors import BadInput
from wordkin.queries.filters import Results, Search
from wordkin.text.keys import as_list, is_key
from wordkin.version import Version

Query = str | int | Sequence[float] | Floats
_NO_ROW = -1


def neighbors(search: Search, queries: Iterable[Query]) -> list[Results | None]:
    """In one pass, with None in the place of an unknown word."""
    asked, view = as_list(queries), search.view
    version, lexicon, scales = view.version, view.lexicon, view.version.arrays["search.scales"]
    directions, own_rows = np.empty((len(asked), version.dim)), np.empty((len(asked), 1), int)
    known: dict[int, list[str]] = {}  # by place: the word, or for a vector none
    for place, given in enumerate(asked):
        at = len(known)
        query = str(given) if is_key(given) else given
        if not isinstance(query, str):
            directions[at], own_rows[at] = _direction(version, query), _NO_ROW
        elif (row := lexicon.row(query)) is not None and row < len(scales):
            directions[at], own_rows[at] = version.matrix[row] * scales[row], row
        elif entry := lexicon.find(query):
            directions[at], own_rows[at] = normalized(entry.vector), entry.row
        else:
            continue
        known[place] = [query] if isinstance(query, str) else []
    directions, own_rows = directions[: len(known)], own_rows[: len(known)]
    counts = [count or None for count in view.counts_at(own_rows[:, 0].tolist())]
    found = search.above_floors(
        counts, lambda some, rows: view.index.nearest(directions[some], search.k, own_rows[some], rows)
    )
    answers: list[Results | None] = [None] * len(asked)
    for (place, words), count, (ranked, floor) in zip(known.items(), counts, found, strict=True):
        answers[place] = results = search.results(ranked, words)
        results.min_count = floor
        if words:
            search.note_if_rare(results, words[0], count)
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
