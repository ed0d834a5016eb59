"""The folder of a version or of an index: `.npy` arrays, and a manifest that has their checksums and its own."""

import io
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from wordkin.arrays import Array
from wordkin.errors import Damaged
from wordkin.manifest import FORMAT, FileFacts, Manifest, TokenizerSettings
from wordkin.system.checksums import Fingerprint, Seal, checksum, fingerprint, parse_checked, with_checksum
from wordkin.system.disk import map_file, move_in, read_unlinked, replacing
from wordkin.text.tokenizer import RULES
from wordkin.version import ARRAYS

MANIFEST = "manifest.json"
_CHUNK = 1 << 22
_CHECKED_FROM = 3  # the first format whose manifest has a checksum


def write_folder(folder: Path, manifest: Any, arrays: Mapping[str, Array | Path]) -> None:
    """Gives `manifest` its `files`. A path is of a finished `.npy` file, which is moved in."""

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
    with replacing(folder / MANIFEST, mode=0o444) as file:
        file.write(with_checksum(json.dumps(manifest, indent=2, allow_nan=False).encode()))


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


def parse_npy(data: memoryview) -> Array:
    """The array itself and not a `memmap`, which joblib would send to its workers as a path. Raises ValueError."""
    header = io.BytesIO(data[:4096])
    np.lib.format.read_magic(header)
    shape, is_fortran, kind = np.lib.format.read_array_header_1_0(header)
    if is_fortran:
        raise ValueError("an array is in Fortran's order")
    return np.frombuffer(data[header.tell() :], kind).reshape(shape)


def map_array(path: Path) -> Array:
    with path.open("rb") as file:
        return parse_npy(map_file(file))


def read_listing(folder: Path, ref: str, arrays: Collection[str]) -> Any:
    """A manifest that lists only files that are there, at their sizes, and that are some of `arrays`."""
    try:
        text = read_unlinked(folder / MANIFEST)
        manifest = parse_checked(text, is_required=lambda found: _CHECKED_FROM <= found.get("format", 0) <= FORMAT)
        check_format(manifest, ref)
        for name, facts in manifest["files"].items():
            if name not in (f"{array}.npy" for array in arrays) or (folder / name).is_symlink():
                raise _damaged(ref, f"{name[:80]!r} is not a file of its own")
            if (size := (folder / name).stat().st_size) != facts["bytes"]:
                raise _damaged(ref, f"{name} has {size:,} bytes, and should have {facts['bytes']:,}")
            if not isinstance(facts["crc32"], int):
                raise TypeError
    except OSError as error:
        raise _damaged(ref, f"{Path(error.filename).name} can't be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _damaged(ref, f"{MANIFEST} is not a whole manifest") from None
    return manifest


def read_manifest(folder: Path, ref: str) -> Manifest:
    if not is_whole(manifest := read_listing(folder, ref, ARRAYS)):
        raise _damaged(ref, f"{MANIFEST} is not a whole manifest")
    return manifest


def check_format(manifest: Manifest, ref: str) -> None:
    if manifest.get("format", 0) > FORMAT:
        raise Damaged(f"{ref} has format {manifest['format']}, from a newer Wordkin. Upgrade to open it.")


def is_whole(manifest: Manifest) -> bool:
    """Whether it has what every version's has, with the right types."""
    needed = {f"{name}.npy" for name in ARRAYS if name.startswith(("vectors", "words.", "search."))}
    try:
        tokenizer = manifest["tokenizer"]
        return (
            manifest["format"] > 0
            and needed <= manifest["files"].keys()
            and tokenizer.keys() <= TokenizerSettings.__annotations__.keys()
            and tokenizer["name"] in ("words", "whitespace", "korean")
            and tokenizer.get("rules", 1) in range(1, RULES + 1)
            and isinstance(manifest["gate"]["checks"], list)
            and isinstance(manifest.get("config", {}), dict)
        )
    except (LookupError, TypeError, AttributeError):
        return False


def map_files(folder: Path, listed: Mapping[str, FileFacts], ref: str, verify: bool = False) -> dict[str, Array]:
    """Their checksums are tested unless these very files have passed before, and with `verify` in any case."""

    def test() -> None:
        for name, facts in listed.items():
            if checksum(folder / name) != facts["crc32"]:
                raise _damaged(ref, f"{name} does not match its checksum")

    Seal.beside(folder).ensure(folder_fingerprint(folder), test, again=verify)
    try:
        return {name.removesuffix(".npy"): map_array(folder / name) for name in listed}
    except ValueError:
        raise _damaged(ref, "one of its files is not an array") from None


def folder_fingerprint(folder: Path) -> Fingerprint:
    with os.scandir(folder) as entries:
        return fingerprint({entry.name: entry.stat(follow_symlinks=False) for entry in entries})


def _damaged(ref: str, cause: str) -> Damaged:
    return Damaged(f"{ref} is damaged: {cause}. Restore it from a backup, or use another version.")
