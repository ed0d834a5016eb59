"""Wordkin's kind of route, which holds each request to the policy that the route declares."""

import asyncio
import inspect
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.utils import request_params_to_args
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from wordkin.config import bad_input
from wordkin.errors import BadInput, Conflict
from wordkin_app.api.access import Permission
from wordkin_app.api.lanes import LaneName, while_connected
from wordkin_app.api.problems import MEDIA_TYPE
from wordkin_app.api.receiving import SMALL_BODY, Body, parse_json

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
_REMEMBERED_QUERY = 200  # bytes; `k=5&model=news` comes again and again, and a long list of words doesn't


class Policy(NamedTuple):
    """A decorator for an endpoint, under its route's."""

    permission: Permission = Permission.ADMIN
    body_limit: Literal["max_body", "max_upload"] = "max_body"  # the setting that bounds its body
    quiet: bool = False  # its requests are logged only at debug level
    # Called without FastAPI's dependency machinery, which costs more than a lookup does. It is for an async endpoint
    # that takes the request, text from the path, query parameters and one body, and that returns a Response.
    direct: bool = False
    lane: LaneName = "store"  # where an endpoint runs that is not async

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        endpoint.policy = self  # type: ignore[attr-defined]
        return endpoint


QUERY = Policy(Permission.READ, direct=True)
UPLOAD = Policy(body_limit="max_upload", lane="uploads")
JOBS = Policy(lane="jobs")


class _AnyKey(PathConvertor):
    regex = "(?s:.*)"  # slashes and line ends too


register_url_convertor("key", _AnyKey())


class _JsonRequest(Request):
    async def json(self) -> Any:
        return parse_json(await self.body())


def _in_lane(endpoint: Callable[..., Any], lane: LaneName) -> Callable[..., Any]:
    @wraps(endpoint)
    async def on_thread(request: Request, **arguments: Any) -> Any:
        request.scope["wordkin.loop"] = asyncio.get_running_loop()  # through which the thread reads the body
        return await request.app.services.lanes[lane].run(lambda: endpoint(request, **arguments))

    on_thread.__signature__ = inspect.signature(endpoint)  # type: ignore[attr-defined]
    del on_thread.__wrapped__  # or FastAPI would see that it is not async
    return on_thread


class Route(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        self.policy: Policy = getattr(endpoint, "policy", Policy())
        is_async = inspect.iscoroutinefunction(endpoint)
        super().__init__(path, endpoint if is_async else _in_lane(endpoint, self.policy.lane), **options)
        self.app = AsyncExitStackMiddleware(self.app)  # which FastAPI's handler expects, and a direct call doesn't
        self._remembered_arguments = lru_cache(maxsize=256)(self._query_arguments)

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def with_orjson(request: Request) -> Response:
            # Parsed bodies are all JSON, whatever `curl -d` calls them. `Access` deals with other sites' forms.
            scope = request.scope
            scope["headers"] = [*(scope["wordkin.headers"] | {b"content-type": b"application/json"}).items()]
            return await handle(_JsonRequest(scope, request.receive))

        return with_orjson if self.body_field else handle

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        services, headers = scope["app"].services, scope["wordkin.headers"]
        if refusal := services.access.refusal(self.policy.permission, scope, headers):
            return await refusal(scope, receive, send)
        if scope["method"] == "GET":
            return await self._answer(scope, receive, send)
        is_change = self.policy.permission is Permission.ADMIN and scope["method"] in (self.methods or ())
        if is_change and services.is_read_only and self.policy.lane != "jobs":  # which say that there is no queue
            raise Conflict("This server is read-only. Make the change on its primary.")
        settings, setting, declared = services.settings, self.policy.body_limit, int(headers.get(b"content-length", 0))
        body = Body(
            receive, declared=declared, setting=setting, limit=getattr(settings, setting), timeout=settings.body_timeout
        )
        try:
            return await self._answer(scope, body, send)
        finally:
            body.release()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_own_method = scope["method"] in (self.methods or ())
        if self.policy.direct and is_own_method:
            response = await self._call_directly(Request(scope, receive))
            return await response(scope, receive, send)
        if self.include_in_schema and is_own_method:  # a page may be linked to with anything after its address
            self._check_names(QueryParams(scope["query_string"]))
        return await super().handle(scope, receive, send)

    def _check_names(self, query: QueryParams) -> None:
        fields = {field.alias: field for field in self.dependant.query_params}
        for name in query:
            if name not in fields:
                raise BadInput(
                    f"Unknown query parameter {name[:80]!r}. This route takes: {', '.join(fields) or 'none'}."
                )
            if len(query.getlist(name)) > 1 and not _takes_list(fields[name].field_info.annotation):
                raise BadInput(f"The query parameter {name!r} is given more than once.", option=name)

    def _query_arguments(self, query_string: bytes) -> dict[str, Any]:
        """FastAPI still reads them, so each default and each limit stands only on the route."""
        self._check_names(query := QueryParams(query_string))
        arguments, errors = request_params_to_args(self.dependant.query_params, query)
        if errors:
            raise RequestValidationError(errors)
        return arguments

    async def _call_directly(self, request: Request) -> Response:
        query_string = request.scope["query_string"]
        parse = self._remembered_arguments if len(query_string) <= _REMEMBERED_QUERY else self._query_arguments
        arguments = parse(query_string) | request.path_params
        if field := self.body_field:
            text = await request.body()
            if len(text) <= SMALL_BODY:
                arguments[field.name] = self._validated(field, text)
            else:
                lane = request.app.services.lanes["heavy"]
                arguments[field.name] = await while_connected(request, lane.run(lambda: self._validated(field, text)))
        return await self.endpoint(request, **arguments)

    def _validated(self, field: Any, text: bytes) -> Any:
        body, errors = field.validate(parse_json(text, is_corpus=self.policy.lane == "jobs"), loc=("body",))
        if errors:
            raise bad_input(errors)
        return body


def _takes_list(annotation: Any) -> bool:
    return any(get_origin(kind) is list for kind in (annotation, *get_args(annotation)))


def new_router(tag: str) -> APIRouter:
    schema = {"$ref": "#/components/schemas/Problem"}
    failure = {"description": "A problem document.", "content": {MEDIA_TYPE: {"schema": schema}}}
    return APIRouter(tags=[tag], route_class=Route, responses={"4XX": failure, "5XX": failure})
