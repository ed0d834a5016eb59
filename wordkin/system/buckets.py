"""Objects in S3, Google Cloud Storage and Azure, with the credentials that each cloud's variables or its machine give."""

import configparser
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import chain
from typing import Any

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import from_url

from wordkin.errors import BadInput, Unavailable, WordkinError
from wordkin.system.urls import without_secrets

_PART = 16 << 20  # bytes; S3 takes 10,000 parts
_RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=15)}
# A large object may take any time, as long as it keeps moving.
_TIMEOUTS = {"connect_timeout": "5s", "read_timeout": "60s", "timeout": "24h"}
_ENDPOINTS = "AWS_ENDPOINT_URL", "AWS_ENDPOINT", "AZURE_STORAGE_ENDPOINT"


class Bucket:
    """Keys are relative to its URL. A missing object raises FileNotFoundError, and any other failure Unavailable."""

    def __init__(self, url: str) -> None:
        self.url = without_secrets(url).rstrip("/")
        is_plain_http = any(os.environ.get(name, "").startswith("http://") for name in _ENDPOINTS)
        options: Any = _TIMEOUTS | ({"allow_http": True} if is_plain_http else {})
        config: Any = _aws_profile() if url.startswith("s3") else None
        try:
            self._objects = from_url(url, config=config, client_options=options, retry_config=_RETRIES)
        except (BaseError, ValueError) as error:
            raise BadInput(f"{self.url} can't be opened: {_cause(error)}.") from None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except (PermissionDeniedError, UnauthenticatedError) as error:
            raise Unavailable(f"{self.url} refuses these credentials: {_cause(error)}.") from None
        except (BaseError, OSError) as error:
            raise Unavailable(f"{self.url} can't be reached: {_cause(error)}.") from None

    def size(self, key: str) -> int:
        with self._errors():
            return obstore.head(self._objects, key)["size"]

    def read(self, key: str) -> Iterator[bytes]:
        with self._errors():
            yield from map(bytes, obstore.get(self._objects, key).stream(min_chunk_size=1 << 20))

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        """The object appears whole, or not at all if `chunks` raises."""
        failures: list[WordkinError] = []

        def watched() -> Iterator[bytes]:
            try:
                yield from chunks
            except WordkinError as error:  # obstore would hide it in an error of its own
                failures.append(error)
                raise

        rest, start = watched(), bytearray()
        while len(start) < _PART and (chunk := next(rest, None)) is not None:
            start += chunk
        content = bytes(start) if len(start) < _PART else chain([bytes(start)], rest)
        try:
            with self._errors():
                obstore.put(self._objects, key, content, chunk_size=_PART, max_concurrency=2)
        finally:
            if failures:
                raise failures[0]

    def create(self, key: str, content: bytes) -> bool:
        """Writes it only if it is absent, in one step, and tells whether it did."""
        with self._errors(), suppress(AlreadyExistsError):
            obstore.put(self._objects, key, content, mode="create", use_multipart=False)
            return True
        return False

    def names(self, folder: str, after: str = "") -> list[str]:
        """Of the objects in `folder`, those that sort after `after`."""
        with self._errors():
            pages = obstore.list(self._objects, folder, offset=f"{folder}/{after}" if after else None, chunk_size=1000)
            return [entry["path"].removeprefix(f"{folder}/") for page in pages for entry in page]

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError), self._errors():
            obstore.delete(self._objects, key)


def _cause(error: Exception) -> str:
    """Its first line, without the XML of an answer or the queries of URLs, which may hold a signature."""
    return re.sub(r": <.*|\?\S+", "", str(error).partition("\n")[0])[:400].rstrip(". ")


def _aws_profile() -> dict[str, str]:
    """What `aws configure` saved, which obstore doesn't read. Variables overrule it."""
    name, saved = os.environ.get("AWS_PROFILE", "default"), configparser.ConfigParser(interpolation=None)
    files = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}
    with suppress(configparser.Error):
        saved.read(os.path.expanduser(os.environ.get(variable, path)) for variable, path in files.items())
    profile = {
        key: value for title in (f"profile {name}", name) if title in saved for key, value in saved[title].items()
    }
    wanted = []
    if not {"AWS_REGION", "AWS_DEFAULT_REGION"} & os.environ.keys():
        wanted += ["region"]
    if "AWS_ACCESS_KEY_ID" not in os.environ:
        wanted += ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"]
    return {key: profile[key] for key in wanted if key in profile}
