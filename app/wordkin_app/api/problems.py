"""Errors as RFC 9457 problem documents."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NotRequired

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from typing_extensions import TypedDict

from wordkin import errors
from wordkin.config import describe
from wordkin.queries.answers import dumps

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (errors.WordkinError, RequestValidationError, HTTPException, ClientDisconnect, OSError, MemoryError)
_STATUSES: dict[type, int] = {
    errors.TooLarge: 413,
    errors.BadInput: 422,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Busy: 429,
    errors.Unavailable: 503,
    errors.DiskFull: 507,
}


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    error: NotRequired[dict[str, str | None]]
    texts: NotRequired[list[int]]
    model: NotRequired[str]
    columns: NotRequired[list[str]]
    unknown: NotRequired[list[errors.Unknown]]


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    detail = detail.encode(errors="replace").decode()
    document = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(dumps({**document, **more}), status, headers, MEDIA_TYPE)


def from_error(error: Exception, path: str = "") -> Response:
    status, code, detail, headers = _explain(error)
    more = errors.details(error)
    if path.startswith("/v1/"):  # OpenAI's clients look for this, and expect a 400
        status, place = 400 if status == 422 else status, re.match(r"(\w+)[\w.]*: ", detail)
        param = "input" if "texts" in more else "model" if status == 404 else place and place[1]
        kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
        more["error"] = {
            "message": detail.encode(errors="replace").decode(),
            "type": kind,
            "param": param,
            "code": code,
        }
    return problem(status, code, detail, headers, **more)


def _explain(error: Exception) -> tuple[int, str, str, Mapping[str, str] | None]:
    if isinstance(error, errors.WordkinError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        return status, error.code, str(error), {"Retry-After": "5"} if status in (429, 503) else None
    if isinstance(error, RequestValidationError):
        return 422, errors.BadInput.code, describe(error.errors()), None
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, errors.WordkinError):  # FastAPI wraps what reading the body raises
            return _explain(error.__cause__)
        return error.status_code, HTTPStatus(error.status_code).name.lower(), f"{error.detail}.", error.headers
    if isinstance(error, ClientDisconnect):
        return 400, "disconnected", "The client went away before it had sent the whole body.", None
    return _explain(errors.from_system(error))
