"""Answers as documents: what a route returns, and what the matching command prints with `--json`."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict

from wordkin.arrays import Floats
from wordkin.errors import Unknown
from wordkin.model import Model, Query, Scored, Term, analogy_terms
from wordkin.queries.pooling import pool

if TYPE_CHECKING:
    Vector = Floats
else:
    Vector = list[float]  # what `dumps` makes of it, and so what the API's schema says


class Result(TypedDict):
    word: str
    score: float


class Answer(TypedDict):
    """`model` is the version that answered. `composed` lists the query's words that were made from n-grams."""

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
    import orjson

    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def results(scored: Iterable[Scored]) -> list[Result]:
    return [{"word": word, "score": score} for word, score in scored]


def _marked(answer: Document, model: Model, words: Iterable[str]) -> Document:
    if composed := model.composed(words):
        answer["composed"] = composed
    return answer


def ranked(model: Model, asked: Iterable[str], scored: Iterable[Scored]) -> RankedAnswer:
    return _marked(RankedAnswer(model=model.ref, results=results(scored)), model, asked)


def vector(model: Model, word: str) -> VectorAnswer:
    (entry,) = model.lexicon.require([word])
    answer = VectorAnswer(word=entry.key, vector=entry.vector, count=model.count_at(entry.row), model=model.ref)
    if entry.row < 0:
        answer["composed"] = True
    return answer


def vectors(model: Model, words: Sequence[str]) -> VectorsAnswer:
    rows, found = model.lexicon.vectors(words)
    stored = [max(row or 0, 0) for row in rows]
    keys: list[str | None] = [*model.lexicon.keys.at(stored)]
    counts = [None] * len(rows) if model.counts is None else model.counts[stored].tolist()
    for at, row in enumerate(rows):
        if row is None:
            keys[at] = counts[at] = None
        elif row < 0:
            keys[at], counts[at] = model.lexicon.tokenizer.normalize(words[at]), model.count_at(row)
    unknown = model.lexicon.explain(word for word, row in zip(words, rows, strict=True) if row is None)
    answer = VectorsAnswer(model=model.ref, vectors=found, words=keys, counts=counts, unknown=unknown)
    return _marked(answer, model, words)


def neighbors(model: Model, word: str, k: int, **filters: Any) -> RankedAnswer:
    return ranked(model, [word], model.neighbors(word, k, **filters))


def neighbors_batch(model: Model, queries: Sequence[Query], k: int, **filters: Any) -> BatchAnswer:
    found = model.neighbors_batch(queries, k, **filters)
    answer = BatchAnswer(
        model=model.ref,
        results=[None if scored is None else results(scored) for scored in found],
        unknown=model.lexicon.explain(str(word) for word, scored in zip(queries, found, strict=True) if scored is None),
    )
    return _marked(answer, model, (query for query in queries if isinstance(query, str)))


def analogy(
    model: Model,
    a: str | None,
    b: str | None,
    c: str | None,
    positive: Sequence[Term],
    negative: Sequence[Term],
    **options: Any,
) -> RankedAnswer:
    scored = model.analogy(a, b, c, positive=positive, negative=negative, **options)
    return ranked(model, analogy_terms(a, b, c, positive, negative)[0], scored)


def similarity(model: Model, a: Sequence[str], b: Sequence[str]) -> SimilarityAnswer:
    return _marked(SimilarityAnswer(model=model.ref, score=model.similarity(a, b)), model, [*a, *b])


def odd_one_out(model: Model, words: Sequence[str]) -> OddAnswer:
    scored = model.odd_one_out(words)
    return _marked(OddAnswer(model=model.ref, word=scored[0].word, results=results(scored)), model, words)


def context(model: Model, word: str, offset: int | None, k: int) -> RankedAnswer:
    return ranked(model, [word], model.context(word, offset, k))


def shared_contexts(model: Model, a: str, b: str, k: int) -> RankedAnswer:
    return ranked(model, [a, b], model.shared_contexts(a, b, k))


def words(model: Model, prefix: str, limit: int, offset: int) -> WordsAnswer:
    found = model.words(prefix, limit + 1, offset)
    page = [WordCount(word=word, count=count) for word, count in found[:limit]]
    return WordsAnswer(model=model.ref, words=page, next_offset=offset + limit if len(found) > limit else None)


def embeddings(model: Model, texts: Sequence[str], base64: bool = False) -> Embeddings:
    pooled, tokens = pool(model, texts)
    data = [
        Embedding(object="embedding", index=at, embedding=b64encode(row.data).decode() if base64 else row)
        for at, row in enumerate(pooled)
    ]
    return Embeddings(object="list", data=data, model=model.ref, usage=Usage(prompt_tokens=tokens, total_tokens=tokens))
