"""Vectors, neighbours, analogies and the other questions that one version answers."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from pydantic import Field, model_validator

from wordkin.catalogue.live import ItemOptions, Search
from wordkin.config import StrictModel
from wordkin.errors import TooLarge
from wordkin.formats.readers import MAX_DIM
from wordkin.queries import answers
from wordkin.queries.analogies import Method, Term, parse_terms
from wordkin.queries.filters import Filters
from wordkin.queries.recommend import known_rows
from wordkin.queries.word_map import Layout, layout
from wordkin.store.indexes import open_index
from wordkin.version import Version, as_list
from wordkin_app.api import costs
from wordkin_app.api.bodies import (
    MAX_BATCH,
    NEW_ITEMS,
    WHERE,
    Body,
    FieldNames,
    FieldsQuery,
    ModelQuery,
    NewItemsQuery,
    WhereQuery,
    Words,
    WordsBody,
    computed,
    item_options,
    reply,
    reply_when_built,
)
from wordkin_app.api.lanes import while_connected
from wordkin_app.api.routing import QUERY, new_router
from wordkin_app.api.services import services

router = new_router("queries")

MAX_K = 10_000
MAX_RESULTS = 1_000_000
MAX_FILTER = 1_000_000
MAX_TERMS = 100
_APPROXIMATE = "Search by the version's approximate index."

K = Annotated[int, Query(ge=1, le=MAX_K, description="How many results.")]


class SearchBody(Body):
    k: int = Field(10, ge=1, le=MAX_K)
    allow: list[str] | None = Field(None, max_length=MAX_FILTER, description="Only these words may answer.")
    deny: list[str] | None = Field(None, max_length=MAX_FILTER, description="These words may not.")
    min_count: int | None = Field(None, ge=0, le=2**53, description="Nor may words that the corpus had less often.")
    where: dict[str, Any] | None = Field(None, description=WHERE)
    fields: FieldNames = None
    approximate: bool = Field(False, description=_APPROXIMATE)
    new_items: bool = Field(True, description=NEW_ITEMS)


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


class RecommendBody(SearchBody):
    """One session's `items`, the oldest first, or a batch of `sessions`."""

    items: Words | None = None
    sessions: list[Words] | None = Field(None, min_length=1, max_length=MAX_BATCH)
    repeats: bool = Field(False, description="Whether a session's own items may be recommended.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.items is None) == (self.sessions is None):
            raise ValueError("Give either `items` or `sessions`.")
        return self


class SimilarityBody(Body):
    a: str | Words
    b: str | Words


def _is_plain(search: Search) -> bool:
    return all(part is None for part in search.filters)


async def _version(request: Request, ref: str | None) -> Version:
    """With the items that have joined its catalogue since it was trained."""
    version = await services(request).versions.get(ref)
    if not version.feature_columns:
        return version
    return await computed(request, lambda: services(request).catalogue(version.ref).extended(version), "quick")


async def _search(
    request: Request, ref: str | None, filters: Filters, options: ItemOptions, approximate: bool
) -> Search:
    given = services(request)
    version = await given.versions.get(ref)
    if not (approximate or version.feature_columns or options.fields) and options.where is None:
        return Search(version, filters)

    def prepare() -> Search:
        clusters = open_index(given.settings.store, version) if approximate else None
        return given.catalogue(version.ref).search(version, filters._replace(clusters=clusters), options)

    return await computed(request, prepare, "quick")


async def _search_of(request: Request, body: SearchBody, model: str | None) -> Search:
    options = item_options(request, body.where, body.fields, body.new_items)
    return await _search(
        request, body.model or model, Filters(body.allow, body.deny, body.min_count), options, body.approximate
    )


def _check_results(version: Version, queries: int, k: int) -> None:
    if queries * min(k, len(version)) > MAX_RESULTS:
        raise TooLarge(f"The batch times k is over {MAX_RESULTS:,} results, the limit. Split the batch.")


async def _batched(request: Request, search: Search, words: Sequence[str], k: int) -> Response | None:
    """The answer to a plain analogy of three stored words, from a pass that other requests may share."""
    version = search.version
    rows = [row for row in version.lexicon.rows(words) if row is not None]
    if len(rows) < 3:
        return None
    return reply(
        search.describe(answers.ranked(version, (), await services(request).batcher.analogy(version, rows, k)))
    )


@router.get("/vector/{word:key}", response_model=answers.VectorAnswer)
@QUERY
async def vector(request: Request, word: str, model: ModelQuery = None) -> Response:
    """A word's row of W, not normalised."""
    version = await _version(request, model)
    return await reply_when_built(request, lambda: answers.vector(version, word), "quick")


@router.get("/neighbors/{word:key}", response_model=answers.RankedAnswer)
@QUERY
async def neighbors(
    request: Request,
    word: str,
    k: K = 10,
    allow: Annotated[list[str] | None, Query(description="Only these words may answer. Repeat it for each.")] = None,
    deny: Annotated[list[str] | None, Query(description="These words may not.")] = None,
    min_count: Annotated[int | None, Query(ge=0, le=2**53, description="Nor may rarer words.")] = None,
    where: WhereQuery = None,
    fields: FieldsQuery = None,
    new_items: NewItemsQuery = True,
    approximate: Annotated[bool, Query(description=_APPROXIMATE)] = False,
    model: ModelQuery = None,
) -> Response:
    """The nearest words by cosine, without the word itself."""
    search = await _search(
        request, model, Filters(allow, deny, min_count), item_options(request, where, fields, new_items), approximate
    )
    version, filters = search.version, search.filters
    cost = costs.of_search(search, k)
    if cost == "quick" and _is_plain(search) and (response := await _batched(request, search, [word] * 3, k)):
        return response
    return await reply_when_built(request, lambda: search.describe(answers.neighbors(version, word, k, filters)), cost)


@router.post("/analogy", response_model=answers.RankedAnswer)
@QUERY
async def analogy(request: Request, body: AnalogyBody, model: ModelQuery = None) -> Response:
    """The inputs are normalised first, and left out of the results."""
    search = await _search_of(request, body, model)
    version, filters = search.version, search.filters
    terms = parse_terms(body.a, body.b, body.c, positive=_plain(body.positive), negative=_plain(body.negative))
    cost = costs.of_search(search, body.k, len(terms.words) // 3 or 1 if body.method == "mul" else 1)
    can_share = cost == "quick" and body.a is not None and body.method == "add" and _is_plain(search)
    if can_share and (response := await _batched(request, search, terms.words, body.k)):
        return response
    return await reply_when_built(
        request, lambda: search.describe(answers.analogy(version, terms, body.k, body.method, filters)), cost
    )


def _plain(terms: Iterable[Term | Weighted]) -> list[Term]:
    return [(term.word, term.weight) if isinstance(term, Weighted) else term for term in terms]


@router.post("/recommend", response_model=answers.Recommendation | answers.Recommendations)
@QUERY
async def recommend(request: Request, body: RecommendBody, model: ModelQuery = None) -> Response:
    """The items that are likeliest to come next. Unknown items are passed over; with none known, the popular ones."""
    search = await _search_of(request, body, model)
    version, filters = search.version, search.filters
    k, repeats, items = body.k, body.repeats, body.items
    sessions = body.sessions or [items or []]
    _check_results(version, len(sessions), k)
    is_scan = version.is_session_model or version.is_imported  # word2vec reads all of W', which has no codes
    cost = costs.of_search(search, k, len(sessions), terms=sum(map(len, sessions)), is_scan=is_scan)
    if items is None:
        return await reply_when_built(
            request,
            lambda: search.describe(answers.recommend_batch(version, sessions, k, filters, repeats=repeats)),
            cost,
        )
    if cost == "quick" and _is_plain(search) and (rows := known_rows(version, items)):
        found = await services(request).batcher.recommend(version, rows, k, repeats)
        return reply(search.describe(answers.recommendation(version, items, found)))
    return await reply_when_built(
        request, lambda: search.describe(answers.recommend(version, items, k, filters, repeats=repeats)), cost
    )


@router.post("/vectors", response_model=answers.VectorsAnswer)
@QUERY
async def vectors(request: Request, body: WordsBody, model: ModelQuery = None) -> Response:
    """In order. An unknown word has null in its place, and is explained in `unknown`."""
    version = await _version(request, body.model or model)
    cost = costs.of_lookups(version, len(body.words))
    return await reply_when_built(request, lambda: answers.vectors(version, body.words), cost)


@router.post("/neighbors", response_model=answers.BatchAnswer)
@QUERY
async def neighbors_batch(request: Request, body: NeighborsBody, model: ModelQuery = None) -> Response:
    """Results for each word or vector. The filters apply before the cut."""
    search = await _search_of(request, body, model)
    version, filters = search.version, search.filters
    queries = body.words or body.vectors or []
    _check_results(version, len(queries), body.k)
    cost = costs.of_search(search, body.k, len(queries))
    return await reply_when_built(
        request, lambda: search.describe(answers.neighbors_batch(version, queries, body.k, filters)), cost
    )


@router.post("/similarity", response_model=answers.SimilarityAnswer)
@QUERY
async def similarity(request: Request, body: SimilarityBody, model: ModelQuery = None) -> Response:
    """The cosine of two words, or of the means of two lists."""
    version = await _version(request, body.model or model)
    a, b = as_list(body.a), as_list(body.b)
    cost = costs.of_lookups(version, len(a) + len(b))
    return await reply_when_built(request, lambda: answers.similarity(version, a, b), cost)


@router.post("/odd-one-out", response_model=answers.OddAnswer)
@QUERY
async def odd_one_out(request: Request, body: WordsBody, model: ModelQuery = None) -> Response:
    """The word that is farthest from the mean, and each word's cosine with that mean."""
    version = await _version(request, body.model or model)
    cost = costs.of_lookups(version, len(body.words))
    return await reply_when_built(request, lambda: answers.odd_one_out(version, body.words), cost)


@router.get("/context/{word:key}", response_model=answers.RankedAnswer)
@QUERY
async def context(
    request: Request, word: str, offset: int | None = None, k: K = 10, model: ModelQuery = None
) -> Response:
    """The words expected around a word, or at one `offset` in a positional model. The score is a probability."""
    version = await _version(request, model)
    return await reply_when_built(request, lambda: answers.context(version, word, offset, k), "small")


@router.get("/shared-contexts", response_model=answers.RankedAnswer)
@QUERY
async def shared_contexts(request: Request, a: str, b: str, k: K = 10, model: ModelQuery = None) -> Response:
    """Why two words are close: the contexts that both expect more often than words in general do."""
    version = await _version(request, model)
    return await reply_when_built(request, lambda: answers.shared_contexts(version, a, b, k), "small")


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
    version = await services(request).versions.get(model)
    return await reply_when_built(request, lambda: answers.words(version, prefix, limit, offset), "small")


@router.get("/map", response_model=Layout)
@QUERY
async def word_map(
    request: Request, limit: Annotated[int, Query(ge=1, le=50_000)] = 10_000, model: ModelQuery = None
) -> Response:
    """A place on a plane, and a cluster, for each of the most frequent words."""
    version = await services(request).versions.get(model)
    found = await while_connected(request, services(request).once(layout, version, limit))
    return await reply_when_built(request, lambda: found, "small")
