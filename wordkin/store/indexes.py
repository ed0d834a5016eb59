"""Approximate indexes. A version never changes, so its index lies beside it, under the checksum of the codes that it sorts."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordkin.arrays import Array
from wordkin.errors import Advice, Conflict, Damaged
from wordkin.manifest import FORMAT, IndexFacts, Manifest
from wordkin.store.changes import publishing, put_in_place, staging_folder
from wordkin.store.registry import Store, parse_ref
from wordkin.store.version_folder import facts_of, map_files, read_listing, write_folder
from wordkin.version import Version

if TYPE_CHECKING:
    from wordkin.search.approximate import ApproximateIndex

# ruff: noqa: PLC0415 (Numba)

_ARRAYS = "centres", "rows", "starts", "codes", "bounds"


class Indexed(IndexFacts):
    model: str
    bytes: int


def _folder(store: Store, version: Version) -> Path:
    """A version that is being published has no `files` yet."""
    files = version.manifest.get("files") or {"search.codes.npy": facts_of(version.arrays["search.codes"])}
    return store.index_folder(parse_ref(version.ref)[0], Manifest(files=files))


def has_index(store: Store, version: Version) -> bool:
    return _folder(store, version).exists()


def build_index(store: Store, ref: str) -> Indexed:
    version = store.load(ref)
    arrays, facts = make_index(version)
    with publishing(store, parse_ref(ref)[0]):
        store.resolve(version.ref)  # it may have been deleted meanwhile
        save_index(store, version, arrays, facts)
    return Indexed(model=version.ref, **facts, bytes=sum(array.nbytes for array in arrays.values()))


def make_index(version: Version) -> tuple[dict[str, Array], IndexFacts]:
    from wordkin.search.approximate import build

    floor = version.manifest.get("floor")
    return build(version.arrays, floor_rows=version.words_seen(floor["most"]) if floor else None)


def save_index(store: Store, version: Version, arrays: Mapping[str, Array], facts: IndexFacts) -> None:
    """Call inside `publishing`."""
    with staging_folder(store, parse_ref(version.ref)[0]) as staging:
        write_folder(staging, {"format": FORMAT, **facts}, arrays)
        put_in_place(staging, _folder(store, version))


def open_index(store: Store, version: Version) -> "ApproximateIndex":
    from wordkin.search.approximate import ApproximateIndex

    manifest, arrays = read_index(store, version)
    return ApproximateIndex(version.arrays, arrays, manifest["probes"])


def read_index(store: Store, version: Version, verify: bool = False) -> tuple[Any, dict[str, Array]]:
    """Its manifest and its arrays."""
    folder, advice = _folder(store, version), Advice(action="build_index", model=version.ref)
    if not folder.exists():
        raise Conflict(f"{version.ref} has no approximate index.", option="approximate", advice=advice)
    with suppress(Damaged):
        manifest = read_listing(folder, version.ref, _ARRAYS)
        if len(manifest["files"]) == len(_ARRAYS) and type(manifest.get("probes")) is int:
            return manifest, map_files(folder, manifest["files"], version.ref, verify)
    raise Damaged(f"The approximate index of {version.ref} is damaged.", advice=advice)
