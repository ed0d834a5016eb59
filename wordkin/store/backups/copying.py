"""Copies versions, indexes and catalogues between a store and a backup. Every byte is tested on its way."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zlib import crc32

from wordkin.errors import Conflict, Damaged, NotFound
from wordkin.manifest import Manifest
from wordkin.store.backups.commits import SavedCatalogue, SavedFile, SavedModel, SavedVersion
from wordkin.store.backups.places import Files, FolderPlace, Place
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.indexes import read_index
from wordkin.store.registry import API_KEY, Store
from wordkin.store.version_folder import MANIFEST, read_manifest
from wordkin.system.disk import read_unlinked, replacing

if TYPE_CHECKING:
    from wordkin.catalogue.journal import StoredJournal
    from wordkin.catalogue.snapshot import Catalogue


@contextmanager
def noting(faults: list[str]) -> Iterator[None]:
    """One damaged part doesn't stop the rest. A bucket that can't be reached does."""
    try:
        yield
    except (Damaged, Conflict, NotFound) as error:
        faults.append(error.message)


def checked(place: Place, file: SavedFile) -> Iterator[bytes]:
    """Its content, which raises before its end unless it is right."""
    size = crc = 0
    try:
        for chunk in _part_of(place, file) if file.start else place.read(file.key):
            size, crc = size + len(chunk), crc32(chunk, crc)
            if size > file.bytes:
                break
            yield chunk
    except OSError as error:
        cause = "is missing" if isinstance(error, FileNotFoundError) else f"can't be read ({error.strerror})"
        raise Damaged(f"{place.url}/{file.key} {cause}.") from None
    if (size, crc) != (file.bytes, file.crc32):
        raise Damaged(f"{place.url}/{file.key} is damaged: it does not match its checksum.")


def _part_of(place: Place, file: SavedFile) -> list[bytes]:
    return [b"".join(place.read(file.key))[file.start : file.start + file.bytes]]


def folder_files(place: Place, manifest: SavedFile) -> Files:
    """The manifest comes last, so where it has arrived, all have."""
    text = b"".join(checked(place, manifest))
    try:
        listed = {
            name: SavedFile(key=f"{manifest.folder}/{name}", **facts)
            for name, facts in json.loads(text)["files"].items()
        }
        if not all(re.fullmatch(r"\w[\w.]*\.npy", name) for name in listed):
            raise ValueError("it names a file that is not its own")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Damaged(f"{place.url}/{manifest.key} is damaged: it is not a whole manifest.") from None
    return {name: checked(place, file) for name, file in listed.items()} | {MANIFEST: [text]}


def check_saved(place: Place, file: SavedFile, *, with_folder: bool = True) -> None:
    """Reads a file to its end, and with a manifest the rest of its folder."""
    is_folder = with_folder and file.key.endswith(f"/{MANIFEST}")
    for chunks in folder_files(place, file).values() if is_folder else [checked(place, file)]:
        for _ in chunks:
            pass


def is_saved(place: Place, file: SavedFile, *, with_folder: bool = True) -> bool:
    with suppress(Damaged):
        check_saved(place, file, with_folder=with_folder)
        return True
    return False


def arrays_checksum(manifest: Manifest) -> int:
    return crc32(json.dumps(manifest["files"], sort_keys=True).encode())


def describe_version(store: Store, name: str, number: int) -> SavedVersion:
    """With the keys that it has in the store."""

    def manifest_in(folder: Path) -> SavedFile:
        return SavedFile.of(str((folder / MANIFEST).relative_to(store.root)), read_unlinked(folder / MANIFEST))

    folder, index = store.folder(name) / str(number), None
    manifest = read_manifest(folder, f"{name}@{number}")
    with suppress(OSError):
        index = manifest_in(store.index_folder(name, manifest))
    return SavedVersion(manifest=manifest_in(folder), arrays=arrays_checksum(manifest), index=index)


def check_same_model(store: Store, name: str, saved: SavedModel, loser: str) -> None:
    """`loser` is where the version lies that the copy would replace."""
    for number, manifest in store.manifests(name):
        if number in saved.versions and saved.versions[number].arrays != arrays_checksum(manifest):
            raise Conflict(f"{loser} has another {name}@{number}, which would be lost. Move that model away first.")


def fetch_version(place: Place, saved: SavedVersion, store: Store, ref: str) -> None:
    """No alias moves."""
    FolderPlace(store).write_folder(ref.replace("@", "/"), folder_files(place, saved.manifest))


def fetch_index(place: Place, saved: SavedVersion, store: Store, ref: str) -> None:
    """Where the backup has one, and the store has none that is sound."""
    if not saved.index:
        return
    version = store.load(ref)
    try:
        read_index(store, version, verify=True)
    except (Conflict, Damaged):
        folder = store.index_folder(ref.partition("@")[0], version.manifest)
        FolderPlace(store).write_folder(str(folder.relative_to(store.root)), folder_files(place, saved.index))


def shared_pieces(pieces: list[SavedFile], changes: bytes) -> list[SavedFile]:
    """The first of a backup's pieces, as far as a journal's `changes` start with them."""
    start = 0
    for count, piece in enumerate(pieces):
        if not piece.matches(memoryview(changes)[start : start + piece.bytes]):
            return pieces[:count]
        start += piece.bytes
    return pieces


def size_of(pieces: list[SavedFile]) -> int:
    return sum(piece.bytes for piece in pieces)


def holds_catalogue(journal: "StoredJournal | None", saved: SavedCatalogue | None) -> bool:
    """Whether both have the same table and the same changes, or neither exists."""
    if not (journal and saved):
        return not (journal or saved)
    return (
        (journal.table, journal.crc32) == (Path(saved.table.key).name, saved.table.crc32)
        and len(journal.changes) == size_of(saved.changes)
        and shared_pieces(saved.changes, journal.changes) == saved.changes
    )


def sound_journal(catalogue: StoredCatalogue, verify: bool = False) -> "StoredJournal | None":
    with suppress(Damaged):
        return catalogue.journal.stored(verify) if catalogue.exists else None
    return None


def table_writer(place: Place, saved: SavedCatalogue) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with replacing(path, mode=0o444) as file:
            file.writelines(checked(place, saved.table))

    return write


def fetch_catalogue(place: Place, saved: SavedCatalogue, catalogue: StoredCatalogue, *, is_mirror: bool) -> None:
    """Takes from the backup only what the store's catalogue lacks. A mirror is one that nothing else changes."""
    own = journal.changes if (journal := sound_journal(catalogue)) else b""
    shared = shared_pieces(saved.changes, own)
    rest = (chunk for piece in saved.changes[len(shared) :] for chunk in checked(place, piece))
    changes = b"".join([own[: size_of(shared)], *rest])
    catalogue.journal.install(saved.header.encode(), changes, table_writer(place, saved), is_mirror=is_mirror)


def mirror_catalogue(place: Place, saved: SavedModel, catalogue: StoredCatalogue) -> None:
    if saved.catalogue:
        fetch_catalogue(place, saved.catalogue, catalogue, is_mirror=True)
    elif catalogue.exists:
        catalogue.journal.remove()


@contextmanager
def opened_catalogue(place: Place, name: str, saved: SavedCatalogue) -> Iterator["Catalogue"]:
    with TemporaryDirectory() as folder:
        fetch_catalogue(place, saved, catalogue := StoredCatalogue(Store(folder), name), is_mirror=True)
        yield catalogue.require()


def copy_key(source: Store, target: Store) -> None:
    """The key that a server generated, unless the target has one. It takes stores, so a bucket never gets it."""
    if not (target.root / API_KEY).exists():
        with suppress(FileNotFoundError, PermissionError):
            key = read_unlinked(source.root / API_KEY)
            with replacing(target.root / API_KEY, mode=0o600) as copy:
                copy.write(key)
