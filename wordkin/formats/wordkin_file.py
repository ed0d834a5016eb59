"""A whole version as one `.wordkin` file: a zip, not compressed, of its manifest and its `.npy` arrays.

Each array starts on a cache line, so it is used straight from a memory map.
"""

import json
import os
import struct
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO
from zlib import crc32

import numpy as np

from wordkin.arrays import Array
from wordkin.errors import BadInput
from wordkin.manifest import Manifest
from wordkin.search.codes import BLOCK, GROUP
from wordkin.store.version_folder import check_format, is_whole, npy_pieces, parse_npy
from wordkin.system.checksums import Seal, fingerprint
from wordkin.system.disk import map_file
from wordkin.text.packing import require_file, unpacking
from wordkin.version import ARRAYS, KEY_TABLES, Version

SUFFIX = ".wordkin"
_INDEX = "wordkin.json"  # the first member, by which the file is known
_LINE = 64  # bytes
_LOCAL_HEADER, _ZIP64_FIELD, _PADDING_FIELD = 30, 20, 0xD935  # two sizes, and the id that Android's zipalign uses
_WORTH_A_SEAL = 1 << 26  # bytes; a smaller file is tested at every load


def write_wordkin_file(version: Version, file: IO[bytes]) -> Iterator[None]:
    """Pauses after each piece, so that the caller can pass it on."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps({"ref": version.ref, "manifest": version.manifest}))
        for name, array in version.arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            padding = -(file.tell() + _LOCAL_HEADER + len(entry.filename) + _ZIP64_FIELD + 4) % _LINE
            entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=True) as member:
                for piece in npy_pieces(array):
                    member.write(piece)
                    yield
    yield


def is_wordkin_file(path: Path) -> bool:
    require_file(path)
    with path.open("rb") as file:
        head = file.read(_LOCAL_HEADER + len(_INDEX))
    return head.startswith(b"PK\x03\x04") and head.endswith(_INDEX.encode())


def read_wordkin_file(path: Path, name: str) -> Version:
    """Every byte is tested, unless this very file has passed before. Its seal lies in the user's cache folder."""
    if not is_wordkin_file(path):
        raise BadInput(f"{name} is not a file that `model.save` wrote. For other tools' vectors, use `import_vectors`.")
    with path.open("rb") as file:
        status, memory = os.fstat(file.fileno()), map_file(file)
        with unpacking(name), zipfile.ZipFile(file) as archive:
            index, entries = json.loads(archive.read(_INDEX)), archive.infolist()[1:]
            manifest: Manifest = index["manifest"]
            check_format(manifest, name)
            if strangers := {entry.filename for entry in entries} - {f"{array}.npy" for array in ARRAYS}:
                raise BadInput(f"{name} holds {min(strangers)[:80]!r}, which is no part of a model.")
            if not is_whole(manifest) or sorted(manifest["files"]) != sorted(entry.filename for entry in entries):
                raise ValueError("it does not hold what its manifest lists")
            members = {entry: _member(memory, entry) for entry in entries}

            def arrays() -> dict[str, Array]:
                return {entry.filename.removesuffix(".npy"): parse_npy(data) for entry, data in members.items()}

            def test() -> None:
                for entry, data in members.items():
                    if crc32(data) != entry.CRC:
                        raise ValueError(f"{entry.filename} does not match its checksum")
                _check_shapes(manifest, arrays())

            if status.st_size < _WORTH_A_SEAL:
                test()
            else:
                _seal(status).ensure(fingerprint({"": status}), test)
            return Version(str(index["ref"]), manifest, arrays())


def _seal(file: os.stat_result) -> Seal:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Seal(cache / "wordkin" / "verified" / f"{file.st_dev}-{file.st_ino}.json")


def _member(memory: memoryview, entry: zipfile.ZipInfo) -> memoryview:
    start = entry.header_offset + _LOCAL_HEADER
    start += sum(struct.unpack("<HH", memory[start - 4 : start]))  # the lengths of its name and its extra fields
    return memory[start : start + entry.file_size]


def _check_shapes(manifest: Manifest, arrays: Mapping[str, Array]) -> None:
    """The kernels don't check their indices, so arrays from outside the store must fit together."""
    words, dim = manifest["words"], manifest["dim"]
    lengths = {"words": words, "dim": dim, "nodes": 2 * words - 1}
    lengths |= {"blocks": -(-words // BLOCK), "groups": -(-dim // GROUP), "lanes": BLOCK, "bytes": 4, "bounds": 2}
    for name, array in arrays.items():
        kind, shape = ARRAYS[name]
        _require(array.dtype.str == kind and array.ndim == len(shape), name)
        for length, found in zip(shape, array.shape, strict=True):
            found -= length.endswith(" + 1")
            _require(lengths.setdefault(length.removesuffix(" + 1"), found) == found, name)
    for table in KEY_TABLES:
        if table in lengths and not (table == "ngrams" and "hashed_ngrams" in manifest):
            _require(np.array_equal(arrays[f"{table}.starts"], np.flatnonzero(arrays[f"{table}.text"] == 0) + 1), table)
            _require((arrays[f"{table}.index"] & np.uint64(0xFFFFFFFF) < lengths[table]).all(), table)
            str(arrays[f"{table}.text"].data, "utf-8")
    for name in ("followers", "examples"):
        if name in lengths:
            starts, rows = arrays[f"{name}.starts"], arrays[f"{name}.rows"]
            _require((np.diff(starts, prepend=0) >= 0).all() and starts[-1] == len(rows), name)
            _require(rows.min(initial=0) >= 0 and rows.max(initial=0) < words, name)
    if "tree" in arrays:
        inner = arrays["tree"][: words - 1]
        _require(np.array_equal(np.sort(arrays["tree"]), np.arange(-1, 2 * words - 2)), "tree")
        _require((inner[1:] >> 1 < np.arange(1, words - 1)).all() and (np.diff(inner) > 0).all(), "tree")


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the other arrays")
