"""Gets a request its model, judges the query's cost before any work is done, and does the work where that cost says."""

from collections.abc import Callable, Iterable, Sequence
from operator import length_hint
from typing import Any, Literal

from fastapi import Request, Response

from wordkin.model import PLAIN, Model
from wordkin.options import SearchOptions
from wordkin_app.api.bodies import reply
from wordkin_app.api.lanes import while_connected
from wordkin_app.api.services import services, visible_fields

Cost = Literal["quick", "small", "large"]  # up to about a millisecond, up to some tens of them, or more

# The most of each that is quick.
_NUMBERS_GATHERED, _NUMBERS_SCANNED, _RESULTS = 1 << 17, 1 << 24, 100
_ROWS_FILTERED, _CHANGES_FILTERED = 20_000, 200
_SMALL = 30  # times what is quick
_FEW_QUERIES = 8  # share one pass, so they are small on a model of any size


async def model_for(
    request: Request, ref: str | None, options: SearchOptions = PLAIN, *, with_catalogue: bool = False
) -> Model:
    """As this client may see it, and fixed at this moment. Whatever has to be read first is read on a thread."""
    given, visible = services(request), visible_fields(request)
    stored = await given.models.get(ref)
    if (model := stored.now_if_open(options, with_catalogue=with_catalogue, visible=visible)) is not None:
        return model
    return await given.lanes["queries"].run(lambda: stored.now(options, with_catalogue=with_catalogue, visible=visible))


async def answer(request: Request, cost: Cost, build: Callable[[], Any]) -> Response:
    """Quick work is done on the event loop, since a thread would cost more than the work."""
    if cost == "quick":
        return reply(build())
    if cost == "small":
        return await services(request).lanes["queries"].run(lambda: reply(build()))
    return await while_connected(request, services(request).lanes["heavy"].run(lambda: reply(build())))


def cost_of_lookups(model: Model, words: Sequence[str]) -> Cost:
    return _cost(len(words) * max(model.dim, 100) / _NUMBERS_GATHERED, model, words)


def cost_of_search(
    model: Model,
    options: SearchOptions,
    k: int,
    *,
    words: Sequence[str] = (),
    queries: int = 1,
    items: int = 1,
    is_scan: bool = True,
) -> Cost:
    """`words` are asked about, and `items` is the length of its sessions. Unless it `is_scan`, it reads a whole matrix."""
    view, scanned = model.view, queries * model.matrix.size / _NUMBERS_SCANNED * (1 if is_scan else _SMALL)
    sizes = [items / _RESULTS, queries * min(k, len(model)) * (1 + length_hint(options.get("fields")) // 10) / _RESULTS]
    if options:
        listed = length_hint(options.get("allow")) + length_hint(options.get("deny"))
        sizes.append(listed * model.dim / _NUMBERS_GATHERED)
        if options.get("where") and view.catalogue:
            rows, changes = view.catalogue.work_to_filter(options["where"], view.visible)
            sizes.append(min(_SMALL, max(rows / _ROWS_FILTERED, changes / _CHANGES_FILTERED)))
        elif view.share_scanned and is_scan and not listed:
            scanned *= min(1, 2 * view.share_scanned)
    return _cost(max(min(scanned, _SMALL) if queries <= _FEW_QUERIES else scanned, *sizes), model, words)


def _cost(size: float, model: Model, words: Iterable[str]) -> Cost:
    """`size` is 1 for the most that is quick. A word that has no row is composed, or gets close spellings, which is not."""
    if size <= 1 and None not in map(model.view.lexicon.row, words):
        return "quick"
    return "small" if size <= _SMALL else "large"
