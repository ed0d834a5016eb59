"""Vectors, neighbours, analogies and the other questions that one version answers."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from pydantic import Field, model_validator

from wordkin.config import StrictModel
from wordkin.errors import TooLarge
from wordkin.formats.vector_file import MAX_DIM
from wordkin.model import Model
from wordkin.queries import answers
from wordkin.queries.analogies import Method, Term, analogies, parse_terms
from wordkin.queries.filters import Results, Search
from wordkin.queries.recommend import MAX_SESSION
from wordkin.queries.word_map import WordMap, word_map
from wordkin.text.keys import as_list
from wordkin_app.api.answering import answer, cost_of_lookups, cost_of_search, model_for
from wordkin_app.api.bodies import (
    MAX_BATCH,
    MAX_K,
    Body,
    ModelQuery,
    SearchBody,
    Words,
    WordsBody,
    options_in_address,
    reply,
    with_search_parameters,
)
from wordkin_app.api.lanes import while_connected
from wordkin_app.api.metrics import count_recommendations
from wordkin_app.api.routing import QUERY, new_router
from wordkin_app.api.services import services

router = new_router("queries")

MAX_RESULTS = 1_000_000
MAX_TERMS = 100
_HISTORY_PER_ITEM = 10  # a history's items that cost as much as one of a session, which brings its followers

K = Annotated[int, Query(ge=1, le=MAX_K, description="How many results.")]


class NeighborsBody(SearchBody):
    words: Words | None = None
    vectors: list[Annotated[list[float], Field(max_length=MAX_DIM)]] | None = Field(
        None, min_length=1, max_length=MAX_BATCH
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.words is None) == (self.vectors is None):
            raise ValueError("Give either `words` or `vectors`.")
        return self


class Weighted(StrictModel):
    model_config = Body.model_config

    word: str
    weight: float


class AnalogyBody(SearchBody):
    """a is to b as c is to what? Or give `positive` and `negative` words, each alone or with a weight."""

    model_config = {"json_schema_extra": {"examples": [{"a": "man", "b": "king", "c": "woman"}]}}  # noqa: RUF012

    a: str | None = None
    b: str | None = None
    c: str | None = None
    positive: tuple[str | tuple[str, float] | Weighted, ...] = Field((), max_length=MAX_TERMS)
    negative: tuple[str | tuple[str, float] | Weighted, ...] = Field((), max_length=MAX_TERMS)
    method: Method = "add"


Items = Annotated[list[str], Field(max_length=MAX_SESSION)]
History = Annotated[list[Items], Field(max_length=MAX_BATCH)]


class RecommendBody(SearchBody):
    """One session's `items`, the oldest first, or a batch of `sessions`. Any of them may be empty."""

    items: Items | None = None
    history: History | None = Field(None, description="The customer's earlier sessions, the oldest first.")
    sessions: list[Items] | None = Field(None, min_length=1, max_length=MAX_BATCH)
    histories: list[History | None] | None = Field(
        None, max_length=MAX_BATCH, description="One for each of `sessions`."
    )
    repeats: bool = Field(False, description="Whether a session's own items may be recommended.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        is_one = self.items is not None or self.history is not None
        if is_one == (self.sessions is not None or self.histories is not None) or self.histories == []:
            raise ValueError("Give either `items` and any `history`, or `sessions` and any `histories`.")
        return self


class SimilarityBody(Body):
    a: str | Words
    b: str | Words


def _check_results(model: Model, queries: int, k: int) -> None:
    if queries * min(k, len(model)) > MAX_RESULTS:
        raise TooLarge(f"The batch times k is over {MAX_RESULTS:,} results, the limit. Split the batch.", option="k")


def _sameness(model: Model) -> tuple[object, bool]:
    """Plain searches of models that agree in this can share a pass."""
    return model.view.lexicon, model.view.hides_counts


@router.get("/vector/{word:key}", response_model=answers.VectorAnswer)
@QUERY
async def vector(request: Request, word: str, model: ModelQuery = None) -> Response:
    """A word's row of W, not normalised."""
    asked = await model_for(request, model)
    return await answer(request, cost_of_lookups(asked, [word]), lambda: answers.vector(asked.view, word))


@router.get("/neighbors/{word:key}", response_model=answers.NeighborsAnswer)
@QUERY
@with_search_parameters
async def neighbors(request: Request, word: str, k: K = 10, model: ModelQuery = None, **parameters: Any) -> Response:
    """The nearest words by cosine, without the word itself. Repeat a list's parameter for each of its words."""
    options = options_in_address(parameters)
    asked = await model_for(request, model, options)
    cost = cost_of_search(asked, options, k, words=[word])
    if cost == "quick" and not options:
        found = await services(request).batcher.join(
            (_sameness(asked), k), word, lambda words: asked.neighbors_batch(words, k)
        )
        assert found is not None  # a quick query's word has a row
        return reply(answers.neighbors(found))
    return await answer(request, cost, lambda: answers.neighbors(asked.neighbors(word, k, **options)))


@router.post("/analogy", response_model=answers.NeighborsAnswer)
@QUERY
async def analogy(request: Request, body: AnalogyBody, model: ModelQuery = None) -> Response:
    """The inputs are normalised first, and left out of the results."""
    options, positive, negative = body.options, _plain(body.positive), _plain(body.negative)
    asked = await model_for(request, body.model or model, options)
    terms = parse_terms(body.a, body.b, body.c, positive=positive, negative=negative)
    passes = max(1, len(terms.words) // 3) if body.method == "mul" else 1
    cost = cost_of_search(asked, options, body.k, words=terms.words, queries=passes)
    if cost == "quick" and not options and body.method == "add":
        kind = _sameness(asked), body.k, "analogy", len(terms.words)
        shared = services(request).batcher.join(
            kind, terms, lambda batch: analogies(Search(asked.view, body.k, {}), batch, "add")
        )
        return reply(answers.neighbors(await shared))

    def build() -> answers.NeighborsAnswer:
        found = asked.analogy(
            body.a, body.b, body.c, body.k, positive=positive, negative=negative, method=body.method, **options
        )
        return answers.neighbors(found)

    return await answer(request, cost, build)


def _plain(terms: Iterable[Term | Weighted]) -> list[Term]:
    return [(term.word, term.weight) if isinstance(term, Weighted) else term for term in terms]


@router.post("/recommend", response_model=answers.Recommendation | answers.Recommendations)
@QUERY
async def recommend(request: Request, body: RecommendBody, model: ModelQuery = None) -> Response:
    """The items that are likeliest to come next. Unknown items are passed over; with none known, the popular ones."""
    options, k, repeats = body.options, body.k, body.repeats
    asked, is_batch = await model_for(request, body.model or model, options), bool(body.sessions or body.histories)
    histories = body.histories if is_batch else [body.history]
    sessions = body.sessions or [body.items or []] * len(histories or ())
    _check_results(asked, len(sessions), k)
    is_scan = asked.version.is_session_model or asked.version.is_imported  # word2vec's W' has no codes
    earlier = sum(1 + len(items) for history in histories or () for items in history or ())
    items = sum(map(len, sessions)) + earlier // _HISTORY_PER_ITEM
    cost = cost_of_search(asked, options, k, queries=len(sessions), items=items, is_scan=is_scan)

    def build() -> answers.Recommendation | answers.Recommendations:
        found = asked.recommend_batch(sessions, k, repeats, histories=histories, **options)
        count_recommendations(sessions, found)
        return answers.recommendations(found) if is_batch else answers.recommendation(found[0])

    def together(questions: list[tuple[list[str], Any]]) -> list[Results]:
        each, their_histories = zip(*questions, strict=True)
        found = asked.recommend_batch(each, k, repeats, histories=their_histories)
        count_recommendations(each, found)
        return found

    if cost == "quick" and not (options or is_batch):
        kind = (
            _sameness(asked),
            k,
            repeats,
            bool(body.history),
        )  # a version that refuses histories fails no other request
        found = await services(request).batcher.join(kind, (sessions[0], body.history), together)
        return reply(answers.recommendation(found))
    return await answer(request, cost, build)


@router.post("/vectors", response_model=answers.VectorsAnswer)
@QUERY
async def vectors(request: Request, body: WordsBody, model: ModelQuery = None) -> Response:
    """In order. An unknown word has null in its place, and is explained in `unknown`."""
    asked = await model_for(request, body.model or model)
    return await answer(request, cost_of_lookups(asked, body.words), lambda: answers.vectors(asked.view, body.words))


@router.post("/neighbors", response_model=answers.BatchAnswer)
@QUERY
async def neighbors_batch(request: Request, body: NeighborsBody, model: ModelQuery = None) -> Response:
    """Results for each word or vector. The filters apply before the cut."""
    options, queries = body.options, body.words or body.vectors or []
    asked = await model_for(request, body.model or model, options)
    _check_results(asked, len(queries), body.k)
    cost = cost_of_search(asked, options, body.k, words=body.words or (), queries=len(queries))
    return await answer(
        request,
        cost,
        lambda: answers.neighbors_batch(asked.view, queries, asked.neighbors_batch(queries, body.k, **options)),
    )


@router.post("/similarity", response_model=answers.SimilarityAnswer)
@QUERY
async def similarity(request: Request, body: SimilarityBody, model: ModelQuery = None) -> Response:
    """The cosine of two words, or of the means of two lists."""
    asked, words = await model_for(request, body.model or model), [*as_list(body.a), *as_list(body.b)]
    cost = cost_of_lookups(asked, words)
    return await answer(request, cost, lambda: answers.similarity(asked.view, words, asked.similarity(body.a, body.b)))


@router.post("/odd-one-out", response_model=answers.OddAnswer)
@QUERY
async def odd_one_out(request: Request, body: WordsBody, model: ModelQuery = None) -> Response:
    """The word that is farthest from the mean, and each word's cosine with that mean."""
    asked = await model_for(request, body.model or model)
    cost = cost_of_lookups(asked, body.words)
    return await answer(request, cost, lambda: answers.odd_one_out(asked.odd_one_out(body.words)))


@router.get("/context/{word:key}", response_model=answers.RankedAnswer)
@QUERY
async def context(
    request: Request, word: str, offset: int | None = None, k: K = 10, model: ModelQuery = None
) -> Response:
    """The words expected around a word, or at one `offset` in a positional model. The score is a probability."""
    asked = await model_for(request, model)
    return await answer(request, "small", lambda: answers.ranked(asked.context(word, offset, k)))


@router.get("/shared-contexts", response_model=answers.RankedAnswer)
@QUERY
async def shared_contexts(request: Request, a: str, b: str, k: K = 10, model: ModelQuery = None) -> Response:
    """Why two words are close: the contexts that both expect more often than words in general do."""
    asked = await model_for(request, model)
    return await answer(request, "small", lambda: answers.ranked(asked.shared_contexts(a, b, k)))


@router.get("/words", response_model=answers.WordsAnswer)
@QUERY
async def words(
    request: Request,
    prefix: str = "",
    limit: K = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
    model: ModelQuery = None,
) -> Response:
    """The vocabulary with counts, the most frequent first."""
    asked = await model_for(request, model, {"new_items": False})
    return await answer(request, "small", lambda: answers.words(asked.view, prefix, limit, offset))


@router.get("/map", response_model=WordMap)
@QUERY
async def map_of_words(
    request: Request, limit: Annotated[int, Query(ge=1, le=50_000)] = 10_000, model: ModelQuery = None
) -> Response:
    """A place on a plane, and a cluster, for each of the most frequent words."""
    stored = await services(request).models.get(model)
    found = await while_connected(request, services(request).once(word_map, stored.view, limit))
    return await answer(request, "small", lambda: found)
