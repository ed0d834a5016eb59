"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NotRequired

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from typing_extensions import TypedDict

from wordkin import errors
from wordkin.config import bad_input
from wordkin.queries.answers import dumps
from wordkin_app.advice import OVER_HTTP

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (errors.WordkinError, RequestValidationError, HTTPException, ClientDisconnect, OSError, MemoryError)
_STATUSES: dict[type, int] = {
    errors.TooLarge: 413,
    errors.BadInput: 422,
    errors.NotFound: 404,
    errors.Refused: 403,
    errors.Conflict: 409,
    errors.Busy: 429,
    errors.Unavailable: 503,
    errors.DiskFull: 507,
}


class Problem(TypedDict):
    """`detail` is `message`, and then any `advice` as a request. `option` names the one that is at fault."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    message: NotRequired[str]
    option: NotRequired[str]
    advice: NotRequired[errors.Advice]
    error: NotRequired[dict[str, str | None]]
    texts: NotRequired[list[int]]
    model: NotRequired[str]
    columns: NotRequired[list[str]]
    unknown: NotRequired[list[errors.Unknown]]


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    document = Problem(
        type="about:blank", title=HTTPStatus(status).phrase, status=status, code=code, detail=_encodable(detail)
    )
    return Response(dumps({**document, **more}), status, headers, MEDIA_TYPE)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def from_error(error: Exception, path: str = "") -> Response:
    error, headers = _plain(error), None
    if isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        facts: dict[str, Any] = {"code": HTTPStatus(status).name.lower(), "message": f"{error.detail}."}
        if allowed := (headers or {}).get("Allow"):
            facts["message"] += f" Use {allowed}, as /docs describes."
    else:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        facts, headers = errors.as_document(error), {"Retry-After": "5"} if status in (429, 503) else None
    facts["message"] = _encodable(facts["message"])
    code, detail = facts.pop("code"), errors.worded(facts["message"], facts.get("advice"), OVER_HTTP)
    if path.startswith("/v1/"):  # OpenAI's clients look for this, and expect a 400
        kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
        param = "model" if status == 404 else facts.get("option")
        status, facts["error"] = (
            400 if status == 422 else status,
            {"message": detail, "type": kind, "param": param, "code": code},
        )
    return problem(status, code, detail, headers, **facts)


def _plain(error: Exception) -> errors.WordkinError | HTTPException:
    if isinstance(error, HTTPException) and isinstance(error.__cause__, errors.WordkinError):
        return error.__cause__  # FastAPI wraps what reading the body raises
    if isinstance(error, errors.WordkinError | HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        return bad_input(error.errors())
    if isinstance(error, ClientDisconnect):
        return HTTPException(400, "The client went away before it had sent the whole body")
    return errors.from_system(error)
