"""What requests and answers share. A search's parameters are made from `SearchOptions`."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_origin

from fastapi import Query, Response
from pydantic import ConfigDict, Field, create_model

from wordkin.config import StrictModel
from wordkin.options import SEARCH_OPTIONS, Option, SearchOptions, search_options
from wordkin.queries.answers import dumps
from wordkin_app.api.receiving import parse_json

MAX_BATCH = MAX_K = 10_000
_MODEL = "`name`, `name@3` or `name@alias`. Left out, the default model."
ModelQuery = Annotated[str | None, Query(description=_MODEL)]
ModelField = Annotated[str | None, Field(description=_MODEL)]
Words = Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH)]
FILE: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
FILE_BODY = {"requestBody": {"required": True, **FILE}}
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
_AS_JSON = [name for name, option in SEARCH_OPTIONS.items() if get_origin(option.kind) is dict]  # in an address


class Body(StrictModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # an id may be sent as a number

    model: ModelField = None


class WordsBody(Body):
    words: Words


def _annotation(option: Option, kind: Any, declare: Callable[..., Any]) -> Any:
    bounds = {"ge": 0, "le": option.limit} if kind is int else {"max_length": option.limit}
    return Annotated[kind if option.default is not None else kind | None, declare(description=option.help, **bounds)]


if TYPE_CHECKING:
    _WithSearchOptions = Body
else:
    _WithSearchOptions = create_model(
        "SearchOptions",
        __base__=Body,
        **{name: (_annotation(option, option.kind, Field), option.default) for name, option in SEARCH_OPTIONS.items()},
    )


class SearchBody(_WithSearchOptions):
    k: int = Field(10, ge=1, le=MAX_K)

    @property
    def options(self) -> SearchOptions:
        return search_options(vars(self))


def with_search_parameters(endpoint: Endpoint) -> Endpoint:
    """Declares the search options as query parameters, which the endpoint takes as `**parameters`."""
    signature = inspect.signature(endpoint)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind is not parameter.VAR_KEYWORD]
    for name, option in SEARCH_OPTIONS.items():
        annotation = _annotation(option, str if name in _AS_JSON else option.kind, Query)
        own.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)
        )
    endpoint.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    return endpoint


def options_in_address(parameters: Mapping[str, Any]) -> SearchOptions:
    options: Any = search_options(parameters)
    for name in _AS_JSON:
        if name in options:
            options[name] = parse_json(options[name], f"`{name}`")
    return options


def reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Documents are typed where they are built, so they skip FastAPI's second validation."""
    return Response(dumps(document), status, headers, "application/json")
