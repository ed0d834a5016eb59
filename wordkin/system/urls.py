"""Tells a URL from a path, without the cost of importing a client."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wordkin.errors import BadInput

BUCKET_SCHEMES = "s3", "s3a", "gs", "az", "azure", "abfs", "abfss"


def scheme_of(given: object) -> str | None:
    """None for anything but a URL."""
    found = re.match(r"([A-Za-z][A-Za-z0-9]+)://", given) if isinstance(given, str) else None
    return found[1].lower() if found else None


def without_secrets(url: str) -> str:
    """For messages and logs: a password or a query may be a credential."""
    return re.sub(r"(?<=://)[^/@]*:[^/@]*@|[?#].*", "", url)


def local_path(url: str) -> Path:
    """Of a `file://` URL."""
    parts = urlsplit(url)
    if parts.netloc not in ("", "localhost"):
        raise BadInput(f"{url} names another host. A path here has three slashes, as in file:///path.")
    return Path(unquote(parts.path))
