"""Vectors, neighbours, analogies and the other questions that one version answers."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from fastapi import Query, Request, Response
from pydantic import Field, model_validator

from wordkin.config import Strict
from wordkin.errors import TooLarge
from wordkin.model import Model, Term
from wordkin.queries import answers
from wordkin_app.api.context import (
    ModelField,
    ModelQuery,
    is_quick,
    is_quick_to_scan,
    new_router,
    reply_when_built,
    services,
)

router = new_router("queries")

MAX_BATCH = MAX_K = 10_000
MAX_RESULTS = 1_000_000
MAX_FILTER = 1_000_000
MAX_TERMS = 100

K = Annotated[int, Query(ge=1, le=MAX_K, description="How many results.")]
Words = Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH)]


class Body(Strict):
    model: ModelField = None


class WordsBody(Body):
    words: Words


class Search(Body):
    k: int = Field(10, ge=1, le=MAX_K)
    allow: list[str] | None = Field(None, max_length=MAX_FILTER, description="Only these words may answer.")
    deny: list[str] | None = Field(None, max_length=MAX_FILTER, description="These words may not.")
    min_count: int | None = Field(None, ge=0, le=2**53, description="Nor may words that the corpus had less often.")

    def filters(self) -> dict[str, Any]:
        return {"allow": self.allow, "deny": self.deny, "min_count": self.min_count}

    def is_quick(self, version: Model, words: Sequence[str]) -> bool:
        listed = len(self.allow or ()) + len(self.deny or ())
        return self.k <= 100 and is_quick_to_scan(version) and is_quick(version, words, listed)


class NeighborsBody(Search):
    words: Words | None = None
    vectors: list[list[float]] | None = Field(None, min_length=1, max_length=MAX_BATCH)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.words is None) == (self.vectors is None):
            raise ValueError("Give either `words` or `vectors`.")
        return self


class Weighted(Strict):
    word: str
    weight: float


class AnalogyBody(Search):
    """a is to b as c is to what? Or give `positive` and `negative` words, each alone or with a weight."""

    model_config = {"json_schema_extra": {"examples": [{"a": "man", "b": "king", "c": "woman"}]}}  # noqa: RUF012

    a: str | None = None
    b: str | None = None
    c: str | None = None
    positive: tuple[str | tuple[str, float] | Weighted, ...] = Field((), max_length=MAX_TERMS)
    negative: tuple[str | tuple[str, float] | Weighted, ...] = Field((), max_length=MAX_TERMS)
    method: Literal["add", "mul"] = "add"


class SimilarityBody(Body):
    a: str | Words
    b: str | Words


@router.get("/vector/{word:key}", response_model=answers.VectorAnswer)
async def vector(request: Request, word: str, model: ModelQuery = None) -> Response:
    """A word's row of W, not normalised."""
    version = await services(request).serving.get(model)
    return await reply_when_built(lambda: answers.vector(version, word))


@router.get("/neighbors/{word:key}", response_model=answers.RankedAnswer)
async def neighbors(
    request: Request,
    word: str,
    k: K = 10,
    allow: Annotated[list[str] | None, Query(description="Only these words may answer. Repeat it for each.")] = None,
    deny: Annotated[list[str] | None, Query(description="These words may not.")] = None,
    min_count: Annotated[int | None, Query(ge=0, le=2**53, description="Nor may rarer words.")] = None,
    model: ModelQuery = None,
) -> Response:
    """The nearest words by cosine, without the word itself."""
    version = await services(request).serving.get(model)
    return await reply_when_built(
        lambda: answers.neighbors(version, word, k, allow=allow, deny=deny, min_count=min_count)
    )


@router.post("/analogy", response_model=answers.RankedAnswer)
async def analogy(request: Request, body: AnalogyBody, model: ModelQuery = None) -> Response:
    """The inputs are normalised first, and left out of the results."""
    version = await services(request).serving.get(body.model or model)

    def terms(side: Iterable[Term | Weighted]) -> list[Term]:
        return [(term.word, term.weight) if isinstance(term, Weighted) else term for term in side]

    def answer() -> answers.RankedAnswer:
        asked = body.a, body.b, body.c, terms(body.positive), terms(body.negative)
        return answers.analogy(version, *asked, k=body.k, method=body.method, **body.filters())

    words = [word for word in (body.a, body.b, body.c) if word is not None]
    return await reply_when_built(answer, len(words) == 3 and body.is_quick(version, words))


@router.post("/vectors", response_model=answers.VectorsAnswer)
async def vectors(request: Request, body: WordsBody, model: ModelQuery = None) -> Response:
    """In order. An unknown word has null in its place, and is explained in `unknown`."""
    version = await services(request).serving.get(body.model or model)
    return await reply_when_built(lambda: answers.vectors(version, body.words), is_quick(version, body.words))


@router.post("/neighbors", response_model=answers.BatchAnswer)
async def neighbors_batch(request: Request, body: NeighborsBody, model: ModelQuery = None) -> Response:
    """Results for each word or vector. The filters apply before the cut."""
    version = await services(request).serving.get(body.model or model)
    queries = body.words or body.vectors or []
    if len(queries) * min(body.k, len(version)) > MAX_RESULTS:
        raise TooLarge(f"The batch times k is over {MAX_RESULTS:,} results, the limit. Split the batch.")
    quick = len(queries) == 1 and body.is_quick(version, body.words or ())
    return await reply_when_built(lambda: answers.neighbors_batch(version, queries, body.k, **body.filters()), quick)


@router.post("/similarity", response_model=answers.SimilarityAnswer)
async def similarity(request: Request, body: SimilarityBody, model: ModelQuery = None) -> Response:
    """The cosine of two words, or of the means of two lists."""
    version = await services(request).serving.get(body.model or model)
    a, b = ([side] if isinstance(side, str) else side for side in (body.a, body.b))
    return await reply_when_built(lambda: answers.similarity(version, a, b), is_quick(version, a + b))


@router.post("/odd-one-out", response_model=answers.OddAnswer)
async def odd_one_out(request: Request, body: WordsBody, model: ModelQuery = None) -> Response:
    """The word that is farthest from the mean, and each word's cosine with that mean."""
    version = await services(request).serving.get(body.model or model)
    return await reply_when_built(lambda: answers.odd_one_out(version, body.words), is_quick(version, body.words))


@router.get("/context/{word:key}", response_model=answers.RankedAnswer)
async def context(
    request: Request, word: str, offset: int | None = None, k: K = 10, model: ModelQuery = None
) -> Response:
    """The words expected around a word, or at one `offset` in a positional model. The score is a probability."""
    version = await services(request).serving.get(model)
    return await reply_when_built(lambda: answers.context(version, word, offset, k))


@router.get("/shared-contexts", response_model=answers.RankedAnswer)
async def shared_contexts(request: Request, a: str, b: str, k: K = 10, model: ModelQuery = None) -> Response:
    """Why two words are close: the contexts that both expect more often than words in general do."""
    version = await services(request).serving.get(model)
    return await reply_when_built(lambda: answers.shared_contexts(version, a, b, k))


@router.get("/words", response_model=answers.WordsAnswer)
async def words(
    request: Request,
    prefix: str = "",
    limit: K = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
    model: ModelQuery = None,
) -> Response:
    """The vocabulary with counts, the most frequent first."""
    version = await services(request).serving.get(model)
    return await reply_when_built(lambda: answers.words(version, prefix, limit, offset))
