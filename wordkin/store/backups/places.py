"""Where a backup lies. A folder and a bucket offer the same few operations, on keys such as `news/3/vectors.npy`."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock

from wordkin.errors import BadInput, Damaged
from wordkin.store.changes import model_lock, publishing, put_in_place, staging_folder
from wordkin.store.registry import Store
from wordkin.system.buckets import Bucket
from wordkin.system.checksums import Seal
from wordkin.system.disk import open_unlinked, replacing
from wordkin.system.urls import BUCKET_SCHEMES, local_path, scheme_of, without_secrets

Files = Mapping[str, Iterable[bytes]]  # each one's content, by its name
Location = str | os.PathLike[str] | Store


class FolderPlace:
    """Versions lie where a store has them, so this serves for a backup and for the store that is backed up."""

    def __init__(self, store: Store) -> None:
        self.store, self.url = store, str(store.root)

    def _path(self, key: str) -> Path:
        if any((self.store.root / folder).is_symlink() for folder in Path(key).parents[:-1]):
            raise Damaged(f"{self.url}/{key} lies behind a symbolic link, and none is followed.")
        return self.store.root / key

    def read(self, key: str) -> Iterator[bytes]:
        with open_unlinked(self._path(key)) as file:
            while chunk := file.read(1 << 22):
                yield chunk

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        (path := self._path(key)).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.writelines(chunks)

    def create(self, key: str, content: bytes) -> bool:
        """Call inside `one_writer`."""
        if self._path(key).exists():
            return False
        self.write(key, [content])
        return True

    def names(self, folder: str, after: str = "") -> list[str]:
        path = self._path(folder)
        return [name for name in os.listdir(path) if name > after] if path.is_dir() else []

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def folder_key(self, key: str, crc32: int) -> str:
        return key

    def write_folder(self, key: str, files: Files) -> None:
        """It arrives by one rename. No file is written over, since a process that has it mapped would crash."""
        name = key.partition("/")[0]
        with publishing(self.store, name), staging_folder(self.store, name) as staging:
            staging.mkdir()
            for file, chunks in files.items():
                with replacing(staging / file, mode=0o444) as copy:
                    copy.writelines(chunks)
            with model_lock(self.store, name):
                put_in_place(staging, self._path(key))

    def remove_folder(self, key: str) -> None:
        Seal.beside(self._path(key)).remove()
        with suppress(FileNotFoundError):
            shutil.rmtree(self._path(key))

    def one_writer(self) -> AbstractContextManager[object]:
        self.store.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.store.root / ".backup.lock")


class BucketPlace(Bucket):
    """A bucket has no locks and no renames, so what differs never shares a key."""

    def folder_key(self, key: str, crc32: int) -> str:
        """A writer that is about to be refused may have another version under the same number."""
        return f"{key}-{crc32:08x}"

    def write_folder(self, key: str, files: Files) -> None:
        for file, chunks in files.items():
            self.write(f"{key}/{file}", chunks)

    def remove_folder(self, key: str) -> None:
        for file in self.names(key):
            self.remove(f"{key}/{file}")

    def one_writer(self) -> AbstractContextManager[object]:
        return nullcontext()


Place = FolderPlace | BucketPlace


def open_place(location: Location, apart_from: Store | None = None) -> Place:
    scheme = scheme_of(location)
    if scheme in BUCKET_SCHEMES:
        return BucketPlace(str(location))
    if scheme not in (None, "file"):
        url = without_secrets(str(location))
        raise BadInput(f"{url} can't hold a backup. Give a folder, or a URL that starts with s3://, gs:// or az://.")
    store = location if isinstance(location, Store) else Store(local_path(str(location)) if scheme else Path(location))
    if apart_from:
        one, other = store.root.resolve(), apart_from.root.resolve()
        if one.is_relative_to(other) or other.is_relative_to(one):
            raise BadInput("A backup's folder must lie outside the store.")
    return FolderPlace(store)
