"""Who may do what. It runs before routing and refuses by default, so a new route is for admins until it is listed."""

import hmac
import re
from collections.abc import Mapping

from fastapi import Response
from starlette.types import Scope

from wordkin_app.api.problems import problem
from wordkin_app.settings import Settings, is_loopback

_PROBES = ("/health", "/ready")
_PAGES = re.compile(r"/|/docs|/openapi\.json|/static/.+")  # they hold no data, and they ask for the key themselves
_READS = {
    "GET": re.compile(
        r"/(vector|neighbors|context)/.*|/(words|shared-contexts|compare|metrics|models(/[^/]+)?)", re.DOTALL
    ),
    "POST": re.compile(r"/(vectors|neighbors|analogy|similarity|odd-one-out|evaluate|v1/embeddings)"),
}
_EXPORT = re.compile(r"/models/[^/]+/export")
_FORWARDED = {b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"}


class Access:
    def __init__(self, settings: Settings) -> None:
        self._admin = settings.admin_key().encode() if settings.needs_key else None
        self._reader = settings.read_key.get_secret_value().encode() if settings.read_key else None
        self._public_reads = settings.public_reads
        self._local_host = b""  # the last Host that passed

    def refusal(self, scope: Scope, headers: Mapping[bytes, bytes]) -> Response | None:
        method, path = scope["method"], scope["path"]
        if path in _PROBES:
            return None
        if self._admin is None:
            return self._local_only(scope, headers)
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        is_admin = hmac.compare_digest(key, self._admin)
        is_reader = self._reader is not None and hmac.compare_digest(key, self._reader)
        reads = method in _READS and _READS[method].fullmatch(path)
        if is_admin or (reads and (is_reader or self._public_reads)):
            return None
        if method == "GET" and (_PAGES.fullmatch(path) or (is_reader and _EXPORT.fullmatch(path))):
            return None
        if is_reader:
            return problem(403, "forbidden", "This key is read-only. `wordkin key` shows the admin key.")
        detail = "Send the header `Authorization: Bearer KEY`. On the server, `wordkin key` shows the key."
        return problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})

    def _local_only(self, scope: Scope, headers: Mapping[bytes, bytes]) -> Response | None:
        """With no key, only a program on this machine gets in: not a proxy's clients, and not another site's page."""
        host, client = headers.get(b"host", b"?"), (scope["client"] or ["?"])[0]
        if not _FORWARDED.isdisjoint(headers) or (client != "127.0.0.1" and not is_loopback(client)):
            cause = "This request came through a proxy or from another machine"
        elif host != self._local_host and not is_loopback(re.sub(r":\d+$", "", host.decode("latin-1"))):
            cause = "Its Host header is not localhost or a loopback address"
        elif headers.get(b"origin", b"http://" + host) != b"http://" + host or (
            headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and not _PAGES.fullmatch(scope["path"])
        ):
            cause = "This request came from another site's page"
        else:
            self._local_host = host
            return None
        return problem(403, "forbidden", f"{cause}, and the server has no key. To allow it, set WORDKIN_API_KEY.")
