"""Approximate indexes. A version never changes, so its index lies beside it, under the checksum of the codes that it sorts."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from wordkin.arrays import Array, read_only
from wordkin.errors import Conflict, Damaged
from wordkin.manifest import FileFacts, IndexFacts
from wordkin.search.clusters import Clusters
from wordkin.store.changes import STAGING, publishing
from wordkin.store.registry import Store, parse_ref
from wordkin.store.version_folder import facts_of, map_files, write_version
from wordkin.system.disk import to_disk
from wordkin.system.pace import slow_work
from wordkin.version import Version


class Indexed(IndexFacts):
    model: str
    bytes: int


def _folder(store: Store, version: Version) -> Path:
    codes: FileFacts = version.manifest.get("files", {}).get("search.codes.npy") or facts_of(
        version.arrays["search.codes"]
    )
    return store.index_folder(parse_ref(version.ref)[0], codes)


def has_index(store: Store, version: Version) -> bool:
    return _folder(store, version).exists()


def build_index(store: Store, ref: str) -> Indexed:
    version = store.load(ref)
    built = make_index(version)
    with publishing(store, parse_ref(ref)[0]):
        store.resolve(version.ref)  # it may have been deleted meanwhile
        save_index(store, version, *built)
    return Indexed(model=version.ref, **built[1], bytes=sum(array.nbytes for array in built[0].values()))


def make_index(version: Version) -> tuple[dict[str, Array], IndexFacts]:
    from wordkin.search import clustering  # noqa: PLC0415 (Numba, 180 ms)

    return clustering.build(version.index, version.arrays)


def save_index(store: Store, version: Version, arrays: Mapping[str, Array], facts: IndexFacts) -> None:
    """Call inside `publishing`."""
    folder = _folder(store, version)
    staging = folder.parent.with_name(STAGING)
    shutil.rmtree(staging, ignore_errors=True)
    try:
        write_version(staging, cast(Any, dict(facts)), arrays)
        folder.parent.mkdir(exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        staging.rename(folder)
        to_disk(folder.parent)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def copy_index(source: Store, target: Store, version: Version) -> None:
    if has_index(source, version) and not has_index(target, version):
        with publishing(target, parse_ref(version.ref)[0]):
            save_index(target, version, *_read(source, version))


def open_index(store: Store, version: Version) -> Clusters:
    """The version keeps it from then on."""
    if version.clusters is None:
        slow_work()
        arrays, facts = _read(store, version)
        version.clusters = Clusters(read_only(arrays), facts["probes"])
    return version.clusters


def _read(store: Store, version: Version) -> tuple[dict[str, Array], IndexFacts]:
    folder, again = _folder(store, version), f"`wordkin index {version.ref}` builds"
    if not folder.exists():
        raise Conflict(f"{version.ref} has no approximate index. {again} one.")
    try:
        facts = json.loads((folder / "manifest.json").read_bytes())
        return map_files(folder, facts.pop("files"), version.ref), facts
    except (OSError, ValueError, LookupError, Damaged):
        raise Damaged(f"The approximate index of {version.ref} is damaged. {again} it again.") from None
