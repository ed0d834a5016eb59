"""One version's folder: a manifest and `.npy` arrays.

A seal remembers which files have had their checksums tested, so that a large version still loads at once. It names each
file's inode and change time. No copy keeps those and no write leaves them, so a version that was restored, moved or
touched is tested again. A seal is only ever a short cut: without one, a load tests everything.
"""

import io
import json
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from wordkin.arrays import Array
from wordkin.errors import Damaged
from wordkin.manifest import FORMAT, FileFacts, Manifest, TokenizerSettings
from wordkin.system.disk import move_in, replacing
from wordkin.text.tokenizer import RULES

_CHUNK = 1 << 22


def write_version(folder: Path, manifest: Manifest, arrays: Mapping[str, Array | Path]) -> None:
    """A path is of a finished `.npy` file, which is moved in."""

    def write(name: str) -> tuple[str, FileFacts]:
        array, path = arrays[name], folder / f"{name}.npy"
        if isinstance(array, Path):
            move_in(array, path)
            return path.name, FileFacts(bytes=path.stat().st_size, crc32=checksum(path))
        with replacing(path, mode=0o444) as file:
            return path.name, facts_of(array, file.write)

    folder.mkdir()
    with futures.ThreadPoolExecutor(4) as pool:  # most of the time goes in waiting for the disk
        manifest["files"] = dict(pool.map(write, arrays))
    with replacing(folder / "manifest.json", mode=0o444) as file:
        file.write(json.dumps(manifest, indent=2, allow_nan=False).encode())


def facts_of(array: Array, write: Callable[[Any], object] = len) -> FileFacts:
    """Of its `.npy` file, each piece of which is also given to `write`."""
    facts = FileFacts(bytes=0, crc32=0)
    for piece in npy_pieces(array):
        write(piece)
        facts = FileFacts(bytes=facts["bytes"] + memoryview(piece).nbytes, crc32=crc32(piece, facts["crc32"]))
    return facts


def npy_header(descr: str, shape: tuple[int, ...]) -> bytes:
    """Its length doesn't depend on the number of rows."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
    return header.getvalue()


def npy_pieces(array: Array) -> Iterator[bytes | memoryview]:
    """The `.npy` file in pieces. `np.save` would not say that the disk is full, only that it wrote too little."""
    yield npy_header(array.dtype.str, array.shape)
    rows = max(1, _CHUNK // max(1, array[:1].nbytes))
    for start in range(0, len(array), rows):
        yield np.ascontiguousarray(array[start : start + rows]).data


def map_array(path: Path) -> Array:
    """Not as a `memmap`, which joblib would send to its workers as a path that may not exist there.

    It is copied on write. torch ignores NumPy's read-only flag, and a write to a read-only map would kill the process.
    """
    return np.asarray(np.load(path, mmap_mode="c", allow_pickle=False).data)


def checksum(path: Path) -> int:
    return crc32(np.memmap(path, mode="r").data)


def read_manifest(folder: Path, ref: str) -> Manifest:
    try:
        manifest: Manifest = json.loads((folder / "manifest.json").read_bytes())
        check_manifest(manifest, ref)
        for name, facts in manifest["files"].items():
            if Path(name).name != name or (folder / name).is_symlink():
                raise _damaged(ref, f"{name} lies outside its folder")
            if (size := (folder / name).stat().st_size) != facts["bytes"]:
                raise _damaged(ref, f"{name} has {size:,} bytes, and should have {facts['bytes']:,}")
    except OSError as error:
        raise _damaged(ref, f"{Path(error.filename).name} can't be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _damaged(ref, "manifest.json is not a whole manifest") from None
    return manifest


def check_manifest(manifest: Manifest, ref: str) -> None:
    if manifest["format"] > FORMAT:
        raise Damaged(f"{ref} has format {manifest['format']}, from a newer Wordkin. Upgrade to open it.")
    if not _is_whole(manifest):
        raise ValueError("its manifest is not whole")


def _is_whole(manifest: Manifest) -> bool:
    """Whether it has what every version's has, with the right types."""
    arrays = {"vectors", "words.text", "words.starts", "words.index"}
    arrays |= {f"search.{name}" for name in ("scales", "centre", "codes", "bounds")}
    tokenizer = manifest["tokenizer"]
    return (
        {f"{name}.npy" for name in arrays} <= manifest["files"].keys()
        and all(isinstance(facts["crc32"], int) for facts in manifest["files"].values())
        and tokenizer.keys() <= TokenizerSettings.__annotations__.keys()
        and tokenizer["name"] in ("words", "whitespace", "korean")
        and tokenizer.get("rules", 1) in range(1, RULES + 1)
        and isinstance(manifest["gate"]["checks"], list)
        and isinstance(manifest.get("config", {}), dict)
    )


def read_version(folder: Path, ref: str, verify: bool = False) -> tuple[Manifest, dict[str, Array]]:
    """Maps the arrays. Their checksums are tested unless these very files have passed before."""
    manifest = read_manifest(folder, ref)
    return manifest, map_files(folder, manifest["files"], ref, verify)


def map_files(folder: Path, listed: Mapping[str, FileFacts], ref: str, verify: bool = False) -> dict[str, Array]:
    arrays, files = {}, fingerprint(folder)
    verify = verify or not is_sealed(folder, files)
    for name, facts in listed.items():
        path = folder / name
        if verify and checksum(path) != facts["crc32"]:
            remove_seal(folder)
            raise _damaged(ref, f"{name} does not match its checksum")
        try:
            arrays[path.stem] = map_array(path)
        except ValueError:
            raise _damaged(ref, f"{name} is not an array") from None
    if verify:
        write_seal(folder, files)
    return arrays


def _damaged(ref: str, cause: str) -> Damaged:
    return Damaged(f"{ref} is damaged: {cause}. Restore its folder, or use another version.")


Fingerprint = dict[str, list[int]]


def fingerprint(folder: Path) -> Fingerprint:
    with os.scandir(folder) as entries:
        statuses = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
    return {name: [file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns] for name, file in statuses.items()}


def _path(folder: Path) -> Path:
    """Outside the version's folder, which never changes."""
    return folder.with_name(".verified") / f"{folder.name}.json"


def is_sealed(folder: Path, files: Fingerprint) -> bool:
    with suppress(OSError, ValueError):
        return bool(json.loads(_path(folder).read_bytes()) == files)
    return False


def write_seal(folder: Path, files: Fingerprint) -> None:
    with suppress(OSError):  # the store may be read-only
        _path(folder).parent.mkdir(exist_ok=True)
        with replacing(_path(folder), sync=False) as file:
            file.write(json.dumps(files).encode())


def remove_seal(folder: Path) -> None:
    with suppress(OSError):
        _path(folder).unlink()
