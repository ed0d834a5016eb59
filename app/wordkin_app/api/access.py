"""Who may do what. Each route declares its permission, and one that declares none is for admins."""

import hmac
import os
import re
import sys
from collections.abc import Mapping
from enum import Enum, auto

from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.types import Scope

from wordkin.catalogue import Visible
from wordkin_app.api.problems import from_error
from wordkin_app.api.socket_owner import client_uid
from wordkin_app.settings import Settings, is_loopback

_FORWARDED = {b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"}


class Permission(Enum):
    PROBE = auto()  # anyone, from anywhere
    PAGE = auto()  # needs no key: it holds no data, and asks for the key itself
    READ = auto()  # the read key, or anyone where reads are public
    EXPORT = auto()  # the read key
    ADMIN = auto()


_OWNERS_ONLY = Permission.EXPORT, Permission.ADMIN


class Access:
    def __init__(self, settings: Settings) -> None:
        self._admin = settings.admin_key().encode() if settings.needs_key else None
        self._reader = settings.read_key.get_secret_value().encode() if settings.read_key else None
        self._public_reads = settings.public_reads
        self._public_fields = {name.strip() for name in settings.public_fields.split(",")}
        self._local_host = b""  # the last Host that passed

    def refusal(self, needed: Permission, scope: Scope, headers: Mapping[bytes, bytes]) -> Response | None:
        if needed is Permission.PROBE:
            return None
        if self._admin is None:
            return self._local_only(needed, scope, headers)
        if needed is Permission.PAGE or (needed is Permission.READ and self._public_reads):
            return None
        key = _key(headers)
        if hmac.compare_digest(key, self._admin):
            return None
        if self._reader is not None and hmac.compare_digest(key, self._reader):
            if needed is not Permission.ADMIN:
                return None
            return _refusal(403, "This key is read-only. `wordkin key` shows the admin key.", scope)
        detail = "Send the header `Authorization: Bearer KEY`. On the server, `wordkin key` shows the key."
        return _refusal(401, detail, scope)

    def visible_fields(self, headers: Mapping[bytes, bytes]) -> Visible:
        """Of a catalogue, for a request that has been let in."""
        if not self._public_reads:
            return None
        has_key = any(known and hmac.compare_digest(_key(headers), known) for known in (self._admin, self._reader))
        return None if has_key else self._public_fields

    def _local_only(self, needed: Permission, scope: Scope, headers: Mapping[bytes, bytes]) -> Response | None:
        """With no key, only a program on this machine gets in: not a proxy's clients, and not another site's page.

        A proxy need not mark its requests, so whatever is more than a query also has to be the owner's.
        """
        host, client = headers.get(b"host", b"?"), (scope["client"] or ["?"])[0]
        if not _FORWARDED.isdisjoint(headers) or (client != "127.0.0.1" and not is_loopback(client)):
            cause = "This request came through a proxy or from another machine"
        elif host != self._local_host and not is_loopback(re.sub(r":\d+$", "", host.decode("latin-1"))):
            cause = "Its Host header is not localhost or a loopback address"
        elif headers.get(b"origin", b"http://" + host) != b"http://" + host or (
            headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and needed is not Permission.PAGE
        ):
            cause = "This request came from another site's page"
        elif needed in _OWNERS_ONLY and (doubt := _doubt_about_owner(scope)):
            cause = doubt
        else:
            self._local_host = host
            return None
        return _refusal(403, f"{cause}, and the server has no key. To allow it, set WORDKIN_API_KEY.", scope)


def _doubt_about_owner(scope: Scope) -> str | None:
    """Why this request may not be from the account that runs the server, or from root."""
    if scope["http_version"] != "1.1":
        return f"This request is in HTTP/{scope['http_version']}, as a proxy's are"
    if sys.platform != "linux":
        return None
    uid = client_uid(scope["client"], scope["server"])
    if uid is None:
        return "The account that sent this request can't be found"
    return None if uid in (0, os.geteuid()) else "This request came from another account than the server's"


def _key(headers: Mapping[bytes, bytes]) -> bytes:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else b""


def _refusal(status: int, detail: str, scope: Scope) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return from_error(HTTPException(status, detail.removesuffix("."), headers), scope["path"])
