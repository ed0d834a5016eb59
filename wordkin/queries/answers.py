"""Answers as documents: what a route returns, and what the matching command prints as JSON."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypeVar

import orjson
from typing_extensions import TypedDict

from wordkin.arrays import Floats
from wordkin.errors import Unknown
from wordkin.manifest import Note
from wordkin.queries.filters import Results, Scored
from wordkin.queries.pooling import ForUnknown, Text, pool
from wordkin.queries.view import View

if TYPE_CHECKING:
    Vector = Floats
else:
    Vector = list[float]  # what `dumps` makes of it, and so what the API's schema says


class Result(TypedDict):
    word: str
    score: float
    count: int | None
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
    notes: list[Note]


class NeighborsAnswer(RankedAnswer):
    """`min_count` is the floor that was used, or null if there was none."""

    min_count: int | None


class BatchAnswer(Answer):
    results: list[list[Result] | None]
    min_count: list[int | None]
    notes: list[Note]
    unknown: list[Unknown]


class Recommendation(Answer):
    """`fallback` is "popular" where no item of the session is known."""

    results: list[Result]
    unknown: list[Unknown]
    fallback: str | None
    notes: list[Note]


class Recommendations(Answer):
    """`results` and `fallback` have an entry for each session."""

    results: list[list[Result]]
    unknown: list[Unknown]
    fallback: list[str | None]
    notes: list[Note]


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


def results(found: Results) -> list[Result]:
    entries: list[Result] = [
        {"word": word, "score": score, "count": count} for (word, score), count in zip(found, found.counts, strict=True)
    ]
    for entry, fields in zip(entries, found.fields, strict=False):
        entry["fields"] = fields
    for entry in entries if found.new_items else ():
        if entry["word"] in found.new_items:
            entry["composed"] = True
    return entries


def parse_results(entries: Sequence[Result], model: str) -> Results:
    """The other way, for a client."""
    found = Results(Scored(entry["word"], entry["score"]) for entry in entries)
    found.model, found.counts = model, [entry["count"] for entry in entries]
    found.fields = [entry["fields"] for entry in entries if "fields" in entry] or ()
    found.new_items = [entry["word"] for entry in entries if "composed" in entry] or ()
    return found


def _marked(answer: Document, composed: Iterable[str]) -> Document:
    if words := list(dict.fromkeys(composed)):
        answer["composed"] = words
    return answer


def _notes(batch: Iterable[Results]) -> list[Note]:
    """One that several queries have, as that of their filter, stands once."""
    return list({note["message"]: note for found in batch for note in found.notes}.values())


def ranked(found: Results) -> RankedAnswer:
    return _marked(RankedAnswer(model=found.model, results=results(found), notes=list(found.notes)), found.composed)


def neighbors(found: Results) -> NeighborsAnswer:
    answer: NeighborsAnswer = {
        "model": found.model,
        "results": results(found),
        "min_count": found.min_count,
        "notes": list(found.notes),
    }
    return _marked(answer, found.composed)


def neighbors_batch(view: View, queries: Sequence[Any], found: Sequence[Results | None]) -> BatchAnswer:
    known = [one for one in found if one is not None]
    answer = BatchAnswer(
        model=view.ref,
        results=[None if one is None else results(one) for one in found],
        min_count=[None if one is None else one.min_count for one in found],
        notes=_notes(known),
        unknown=view.lexicon.explain(word for word, one in zip(queries, found, strict=True) if one is None),
    )
    return _marked(answer, (word for one in known for word in one.composed))


def recommendation(found: Results) -> Recommendation:
    answer: Recommendation = {
        "model": found.model,
        "results": results(found),
        "unknown": list(found.unknown),
        "fallback": found.fallback,
        "notes": list(found.notes),
    }
    return _marked(answer, found.composed)


def recommendations(found: Sequence[Results]) -> Recommendations:
    answer = Recommendations(
        model=found[0].model,
        results=list(map(results, found)),
        unknown=list({entry["word"]: entry for one in found for entry in one.unknown}.values()),
        fallback=[one.fallback for one in found],
        notes=_notes(found),
    )
    return _marked(answer, (word for one in found for word in one.composed))


def similarity(view: View, words: Sequence[str], score: float) -> SimilarityAnswer:
    return _marked(SimilarityAnswer(model=view.ref, score=score), view.lexicon.composed(words))


def odd_one_out(found: Results) -> OddAnswer:
    return _marked(OddAnswer(model=found.model, word=found[0].word, results=results(found), notes=[]), found.composed)


def vector(view: View, word: str) -> VectorAnswer:
    (entry,) = view.lexicon.require([word])
    answer = VectorAnswer(word=entry.key, vector=entry.vector, count=view.counts_at([entry.row])[0], model=view.ref)
    if not 0 <= entry.row < len(view.version):
        answer["composed"] = True
    return answer


def vectors(view: View, words: Sequence[str]) -> VectorsAnswer:
    found = view.lexicon.look_up_all(words)
    rows = [-1 if row is None else row for row in found.rows]
    keys: list[str | None] = [*view.version.vocabulary.at([max(row, 0) for row in rows])]
    counts, missing = view.counts_at(rows), [at for at, row in enumerate(found.rows) if row is None]
    for at in missing:
        keys[at] = counts[at] = None
    for at, key in found.composed_keys.items():
        keys[at] = key
    unknown = view.lexicon.explain(words[at] for at in missing)
    answer = VectorsAnswer(model=view.ref, vectors=found.vectors, words=keys, counts=counts, unknown=unknown)
    return _marked(answer, (words[at] for at in found.composed_keys))


def words(view: View, prefix: str, limit: int, offset: int) -> WordsAnswer:
    found = view.words(prefix, limit + 1, offset)
    page = [WordCount(word=word, count=count) for word, count in found[:limit]]
    return WordsAnswer(model=view.ref, words=page, next_offset=offset + limit if len(found) > limit else None)


def embeddings(view: View, texts: Sequence[Text], unknown: ForUnknown, *, base64: bool = False) -> Embeddings:
    pooled = pool(view, texts, unknown)
    data = [
        Embedding(object="embedding", index=at, embedding=b64encode(row.data).decode() if base64 else row)
        for at, row in enumerate(pooled.vectors)
    ]
    for at in pooled.unknown:
        data[at]["placeholder"] = True
    usage = Usage(prompt_tokens=pooled.tokens, total_tokens=pooled.tokens)
    return Embeddings(object="list", data=data, model=view.ref, usage=usage)
