"""Answers as documents: what a route returns, and what the matching command prints with `--json`."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypeVar

import orjson
from typing_extensions import TypedDict

from wordkin.arrays import Floats
from wordkin.errors import Unknown
from wordkin.queries import analogies, contexts
from wordkin.queries import neighbors as nearest
from wordkin.queries import recommend as next_items
from wordkin.queries import similarity as cosines
from wordkin.queries.analogies import Method, Terms
from wordkin.queries.filters import Filters
from wordkin.queries.neighbors import Query
from wordkin.queries.pooling import pool
from wordkin.queries.recommend import Recommended
from wordkin.version import Scored, Version

if TYPE_CHECKING:
    Vector = Floats
else:
    Vector = list[float]  # what `dumps` makes of it, and so what the API's schema says


class Result(TypedDict):
    word: str
    score: float
    fields: NotRequired[dict[str, Any]]
    composed: NotRequired[bool]  # an item that joined the catalogue after training


class Answer(TypedDict):
    """`model` is the version that answered. `composed` lists the query's words that were made from n-grams or features."""

    model: str
    composed: NotRequired[list[str]]


class VectorAnswer(TypedDict):
    word: str
    vector: Vector
    count: int | None
    model: str
    composed: NotRequired[bool]


class VectorsAnswer(Answer):
    vectors: list[Vector | None]
    words: list[str | None]
    counts: list[int | None]
    unknown: list[Unknown]


class RankedAnswer(Answer):
    results: list[Result]


class BatchAnswer(Answer):
    results: list[list[Result] | None]
    unknown: list[Unknown]


Fallback = Literal["popular"] | None


class Recommendation(Answer):
    """`fallback` is "popular" where no item of the session is known."""

    results: list[Result]
    unknown: list[Unknown]
    fallback: Fallback


class Recommendations(Answer):
    """`results` and `fallback` have an entry for each session."""

    results: list[list[Result]]
    unknown: list[Unknown]
    fallback: list[Fallback]


class SimilarityAnswer(Answer):
    score: float


class OddAnswer(RankedAnswer):
    word: str


class WordCount(TypedDict):
    word: str
    count: int | None


class WordsAnswer(TypedDict):
    """`next_offset` is null on the last page."""

    model: str
    words: list[WordCount]
    next_offset: int | None


class Embedding(TypedDict):
    object: Literal["embedding"]
    index: int
    embedding: Vector | str
    placeholder: NotRequired[bool]  # for a text with no known word


class Usage(TypedDict):
    prompt_tokens: int
    total_tokens: int


class Embeddings(TypedDict):
    object: Literal["list"]
    data: list[Embedding]
    model: str
    usage: Usage


Document = TypeVar("Document", bound=Answer)


def dumps(document: Any) -> bytes:
    """Each float32 is written with the fewest digits that read back to it."""
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def results(scored: Iterable[Scored]) -> list[Result]:
    return [{"word": word, "score": score} for word, score in scored]


def _marked(answer: Document, version: Version, words: Iterable[str]) -> Document:
    if composed := version.lexicon.composed(words):
        answer["composed"] = composed
    return answer


def ranked(version: Version, asked: Iterable[str], scored: Iterable[Scored]) -> RankedAnswer:
    return _marked(RankedAnswer(model=version.ref, results=results(scored)), version, asked)


def vector(version: Version, word: str) -> VectorAnswer:
    (entry,) = version.lexicon.require([word])
    answer = VectorAnswer(word=entry.key, vector=entry.vector, count=version.count_at(entry.row), model=version.ref)
    if not 0 <= entry.row < len(version):
        answer["composed"] = True
    return answer


def vectors(version: Version, words: Sequence[str]) -> VectorsAnswer:
    found = version.lexicon.look_up_all(words)
    stored = [max(row or 0, 0) for row in found.rows]
    keys: list[str | None] = [*version.vocabulary.at(stored)]
    counts = [None] * len(words) if version.counts is None else version.counts[stored].tolist()
    missing = [at for at, row in enumerate(found.rows) if row is None]
    for at in missing:
        keys[at] = counts[at] = None
    for at, key in found.composed_keys.items():
        keys[at], counts[at] = key, version.count_at(-1)
    unknown = version.lexicon.explain(words[at] for at in missing)
    answer = VectorsAnswer(model=version.ref, vectors=found.vectors, words=keys, counts=counts, unknown=unknown)
    if found.composed_keys:
        answer["composed"] = list(dict.fromkeys(words[at] for at in found.composed_keys))
    return answer


def neighbors(version: Version, word: str, k: int, filters: Filters) -> RankedAnswer:
    return ranked(version, [word], nearest.neighbors(version, word, k, filters))


def neighbors_batch(version: Version, queries: Sequence[Query], k: int, filters: Filters) -> BatchAnswer:
    found = nearest.neighbors_batch(version, queries, k, filters)
    unknown = (str(word) for word, scored in zip(queries, found, strict=True) if scored is None)
    answer = BatchAnswer(
        model=version.ref,
        results=[None if scored is None else results(scored) for scored in found],
        unknown=version.lexicon.explain(unknown),
    )
    return _marked(answer, version, (query for query in queries if isinstance(query, str)))


def analogy(version: Version, terms: Terms, k: int, method: Method, filters: Filters) -> RankedAnswer:
    return ranked(version, terms.words, analogies.analogy(version, terms, k, method, filters))


def _passed_over(version: Version, items: Sequence[str]) -> list[Unknown]:
    """With no close spellings: those of an id mean nothing, and take long to find."""
    rows = version.lexicon.item_rows(items)
    return version.lexicon.explain((item for item, row in zip(items, rows, strict=True) if row is None), suggest=False)


def recommendation(version: Version, items: Sequence[str], found: Recommended) -> Recommendation:
    answer = Recommendation(
        model=version.ref,
        results=results(found.results),
        unknown=_passed_over(version, items),
        fallback="popular" if found.is_fallback else None,
    )
    return _with_new_items(answer, version, items)


def _with_new_items(answer: Document, version: Version, items: Iterable[str]) -> Document:
    return _marked(answer, version, items) if version.lexicon.new_keys else answer


def recommend(version: Version, items: Sequence[str], k: int, filters: Filters, *, repeats: bool) -> Recommendation:
    return recommendation(version, items, next_items.recommend(version, [items], k, filters, repeats=repeats)[0])


def recommend_batch(
    version: Version, sessions: Sequence[Sequence[str]], k: int, filters: Filters, *, repeats: bool
) -> Recommendations:
    found = next_items.recommend(version, sessions, k, filters, repeats=repeats)
    asked = [item for items in sessions for item in items]
    answer = Recommendations(
        model=version.ref,
        results=[results(one.results) for one in found],
        unknown=_passed_over(version, asked),
        fallback=["popular" if one.is_fallback else None for one in found],
    )
    return _with_new_items(answer, version, asked)


def similarity(version: Version, a: Sequence[str], b: Sequence[str]) -> SimilarityAnswer:
    return _marked(SimilarityAnswer(model=version.ref, score=cosines.similarity(version, a, b)), version, [*a, *b])


def odd_one_out(version: Version, words: Sequence[str]) -> OddAnswer:
    scored = cosines.odd_one_out(version, words)
    return _marked(OddAnswer(model=version.ref, word=scored[0].word, results=results(scored)), version, words)


def context(version: Version, word: str, offset: int | None, k: int) -> RankedAnswer:
    return ranked(version, [word], contexts.context(version, word, offset, k))


def shared_contexts(version: Version, a: str, b: str, k: int) -> RankedAnswer:
    return ranked(version, [a, b], contexts.shared_contexts(version, a, b, k))


def words(version: Version, prefix: str, limit: int, offset: int) -> WordsAnswer:
    found = version.words(prefix, limit + 1, offset)
    page = [WordCount(word=word, count=count) for word, count in found[:limit]]
    return WordsAnswer(model=version.ref, words=page, next_offset=offset + limit if len(found) > limit else None)


def embeddings(
    version: Version, texts: Sequence[str], *, base64: bool = False, placeholders: bool = False
) -> Embeddings:
    pooled = pool(version, texts, placeholders=placeholders)
    data = [
        Embedding(object="embedding", index=at, embedding=b64encode(row.data).decode() if base64 else row)
        for at, row in enumerate(pooled.vectors)
    ]
    for at in pooled.placeholders:
        data[at]["placeholder"] = True
    usage = Usage(prompt_tokens=pooled.tokens, total_tokens=pooled.tokens)
    return Embeddings(object="list", data=data, model=version.ref, usage=usage)
