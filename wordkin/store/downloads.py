"""Files that are given by URL, on the command line and in Python. No route calls this: a server opens no client's URL."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote, urlsplit

from wordkin.errors import BadInput, Unavailable, WordkinError, system_errors
from wordkin.system.urls import BUCKET_SCHEMES, local_path, scheme_of, without_secrets

# ruff: noqa: PLC0415 (the clients and the bar, which a path doesn't need)


@contextmanager
def downloaded(given: Any, *, progress: bool = True) -> Iterator[Any]:
    """Gives it back with a temporary file's path in place of a URL, alone or in a list. Errors still name the URL."""
    is_list = isinstance(given, list | tuple)
    items = given if is_list else [given]
    if not items or not isinstance(items[0], str | Path) or not any(map(scheme_of, items)):
        yield given
        return
    with TemporaryDirectory(prefix="wordkin-") as folder:
        with system_errors():
            paths = [
                str(_download(item, Path(folder, str(place)), progress)) if scheme_of(item) else item
                for place, item in enumerate(items)
            ]
        try:
            yield paths if is_list else paths[0]
        except WordkinError as error:
            for item, path in zip(items, paths, strict=True):
                if scheme_of(item):
                    error.message = error.message.replace(path, without_secrets(item).rstrip("/"))
            raise


def _download(url: str, folder: Path, progress: bool) -> Path:
    scheme = scheme_of(url)
    if scheme == "file":
        return local_path(url)
    if scheme in ("http", "https"):
        return _from_web(url, folder, progress)
    if scheme in BUCKET_SCHEMES:
        return _from_bucket(url, folder, progress)
    raise BadInput(f"{without_secrets(url)} can't be read. A URL starts with https://, s3://, gs:// or az://.")


def _from_web(url: str, folder: Path, progress: bool) -> Path:
    import httpx2

    shown = without_secrets(url)
    try:
        # Unless it is asked not to, a server may compress the file, and its size is then unknown.
        with httpx2.stream(
            "GET", url, headers={"Accept-Encoding": "identity"}, follow_redirects=True, timeout=60
        ) as response:
            if not response.is_success:
                kind = Unavailable if response.is_server_error else BadInput
                raise kind(f"{shown} answered {response.status_code} {response.reason_phrase}.")
            if response.headers.get("content-type", "").startswith("text/html") and not re.search(r"\.html?$", shown):
                raise BadInput(f"{shown} is a web page, and not a file. Give the address that its download link has.")
            path = folder / _file_name(unquote(urlsplit(url).path))
            _save(response.iter_bytes(), path, int(response.headers.get("content-length", 0)), progress)
            return path
    except httpx2.InvalidURL as error:
        raise BadInput(f"{shown} is not a valid URL: {error}.") from None
    except httpx2.HTTPError as error:
        raise Unavailable(f"{shown} can't be downloaded: {str(error).rstrip('.') or 'it timed out'}.") from None


def _from_bucket(url: str, folder: Path, progress: bool) -> Path:
    """A URL that ends in a slash is a folder."""
    from wordkin.system.buckets import Bucket

    parts = urlsplit(url)
    bucket, key = Bucket(f"{parts.scheme}://{parts.netloc}"), unquote(parts.path).lstrip("/")
    if not key:
        raise BadInput(f"{bucket.url} is a whole bucket. Name a file in it, or a folder with a slash at its end.")
    if key.endswith("/"):
        files = {key + name: folder / name for name in bucket.names(key.rstrip("/")) if ".." not in name.split("/")}
    else:
        files = {key: folder / _file_name(key)}
    # Some tools put an empty object at the name of each folder.
    folders = {parent for path in files.values() for parent in path.parents}
    try:
        for name, path in files.items():
            if path not in folders:
                _save(bucket.read(name), path, bucket.size(name), progress)
    except FileNotFoundError:
        files = {}
    if not files:
        raise BadInput(f"{without_secrets(url)} does not exist. A folder's URL ends in a slash.")
    return folder if key.endswith("/") else files[key]


def _file_name(path: str) -> str:
    """Its suffixes may tell its format."""
    return re.sub(r"[^\w.-]", "_", path.rpartition("/")[2])[-60:].lstrip(".") or "download"


def _save(chunks: Iterable[bytes], path: Path, size: int, progress: bool) -> None:
    from wordkin.store.progress_bar import bar

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, bar(f"downloading {path.name}") if progress else nullcontext() as show:
        for chunk in chunks:
            file.write(chunk)
            if show:
                show(file.tell() / size if size else 0, detail=f"{file.tell() / 1e6:,.0f} MB")
