"""The direct call of a query's route, and the batching of searches, in an app of this process."""

import asyncio

import httpx2
import pytest
from fastapi import routing

from tests.app.test_queries import BOTH_WAYS
from tests.support import words_of
from wordkin.search.index import Index
from wordkin_app.api.access import Permission
from wordkin_app.api.factory import App
from wordkin_app.api.routing import Route
from wordkin_app.settings import Settings

QUERIES = [
    *(request for request in BOTH_WAYS.values() if request[0] != "/evaluate"),
    ("/neighbors/east?deny=near&deny=big&min_count=", None),
    ("/neighbors/east?k=0", None),
    ("/neighbors/nope?allow=big", None),
    ("/shared-contexts?a=east", None),
    ("/analogy", {"a": "east", "b": "near", "c": "big"}),
    ("/analogy", {"a": "east", "b": "near", "c": None}),
    ("/similarity?model=missing", {"a": "east", "b": "big"}),
    ("/similarity", {"a": "east", "b": {}, "c": 1}),
    ("/similarity", ["east"]),
    ("/v1/embeddings", {"input": "nope"}),
]


@pytest.fixture
def app(compass):
    return App(Settings())


def ask(app, requests):
    """All at once."""

    async def together():
        await app.services.models.get(None)
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post(p, json=body) if body else client.get(p) for p, body in requests))

    return [(response.status_code, response.json()) for response in asyncio.run(together())]


def test_a_direct_call_skips_fastapis_dependencies_and_answers_as_they_would(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(routing, "solve_dependencies", None)
        direct = ask(app, QUERIES)
    for route in app.routes:
        monkeypatch.setattr(route, "policy", route.policy._replace(direct=False))
    assert direct == ask(app, QUERIES) and {status for status, _ in direct} == {200, 400, 404, 422}


def test_searches_that_arrive_together_share_a_pass(app, monkeypatch):
    monkeypatch.setattr("wordkin_app.api.model_cache._CLOCK_GRAIN", 0)
    passes, nearest = [], Index.nearest
    ask(app, [])  # which loads the version, and searches it once
    monkeypatch.setattr(
        Index, "nearest", lambda self, rows, *rest: passes.append(len(rows)) or nearest(self, rows, *rest)
    )
    found = ask(app, [("/neighbors/east?k=1", None), ("/analogy", {"a": "east", "b": "near", "c": "big", "k": 1})] * 5)
    assert [words_of(answer["results"]) for _, answer in found] == [["near"], ["north"]] * 5
    assert sum(passes) == 10 and len(passes) <= 2


def test_every_route_is_held_to_a_policy_and_one_that_declares_none_is_for_admins(app):
    assert all(isinstance(route, Route) for route in app.routes)
    assert Route("/new", lambda: None).policy.permission is Permission.ADMIN
