"""A whole version as one `.wordkin` file: a zip, not compressed, of its manifest and its `.npy` arrays.

Each array starts on a cache line, so it is used straight from a memory map.
"""

import io
import json
import mmap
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
from wordkin.store.version_folder import check_manifest, npy_pieces
from wordkin.text.packing import require_file
from wordkin.version import Version

SUFFIX = ".wordkin"
_INDEX = "wordkin.json"  # the first member, by which the file is known
_LINE = 64  # bytes
_LOCAL_HEADER, _ZIP64_FIELD, _PADDING_FIELD = 30, 20, 0xD935  # two sizes, and the id that Android's zipalign uses
_ALWAYS_VERIFIED = 1 << 26  # bytes of an array; reading a larger one in full would undo the memory map


def write_whole(version: Version, file: IO[bytes]) -> Iterator[None]:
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


def is_whole(path: Path) -> bool:
    require_file(path)
    with path.open("rb") as file:
        head = file.read(_LOCAL_HEADER + len(_INDEX))
    return head.startswith(b"PK\x03\x04") and head.endswith(_INDEX.encode())


def read_whole(path: Path, name: str, *, verify: bool = False) -> tuple[str, Manifest, dict[str, Array]]:
    """What a `Version` is made of. With `verify`, the largest arrays' checksums are tested too."""
    if not is_whole(path):
        raise BadInput(f"{name} is not a file that `model.save` wrote. For other tools' vectors, use `import_vectors`.")
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            index, memory = json.loads(archive.read(_INDEX)), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()[1:]}
        arrays = {part: _array(memoryview(memory), entry, verify) for part, entry in entries.items()}
        check_manifest(index["manifest"], name)
        check_shapes(index["manifest"], arrays)
    except (zipfile.BadZipFile, struct.error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"{name} is cut short or damaged: {error}.") from None
    return str(index["ref"]), index["manifest"], arrays


def _array(memory: memoryview, entry: zipfile.ZipInfo, verify: bool) -> Array:
    start = entry.header_offset + _LOCAL_HEADER
    start += sum(struct.unpack("<HH", memory[start - 4 : start]))  # the lengths of its name and its extra fields
    data = memory[start : start + entry.file_size]
    if (verify or len(data) <= _ALWAYS_VERIFIED) and crc32(data) != entry.CRC:
        raise ValueError(f"{entry.filename} does not match its checksum")
    header = io.BytesIO(data[:4096])
    np.lib.format.read_magic(header)
    shape, _, kind = np.lib.format.read_array_header_1_0(header)
    return np.frombuffer(data[header.tell() :], kind).reshape(shape)


def check_shapes(manifest: Manifest, arrays: Mapping[str, Array]) -> None:
    """The kernels don't check their indices, so arrays from outside the store must fit. Raises ValueError or KeyError."""
    words, dim = arrays["vectors"].shape
    blocks, features, ngrams = (
        -(-words // BLOCK),
        *(len(arrays.get(f"{name}.index", ())) for name in ("features", "ngrams")),
    )
    expected: dict[str, tuple[str, tuple[int | None, ...]]] = {
        "vectors": ("<f4", (manifest["words"], manifest["dim"])),
        "counts": ("<i8", (words,)),
        "imported_counts": ("<f4", (words,)),
        "contexts": ("<f4", (None, words, dim)),
        "centre": ("<f4", (dim,)),
        "context_bias": ("<f4", (words,)),
        "tree": ("<i4", (2 * words - 1,)),
        "recent": ("<f4", (words,)),
        "ngram_vectors": ("<f4", (ngrams, dim)),
        "feature_vectors": ("<f4", (features, dim)),
        "followers.totals": ("<f4", (words,)),
        "search.scales": ("<f8", (words,)),
        "search.centre": ("<f4", (dim,)),
        "search.codes": ("|u1", (blocks, -(-dim // GROUP), BLOCK, 4)),
        "search.bounds": ("<f4", (blocks, 2, BLOCK)),
        "words.index": ("<u8", (words,)),
        "words.starts": ("<i8", (words + 1,)),
    }
    for name in {name.removesuffix(".npy") for name in manifest["files"]} | arrays.keys():
        array = arrays[name]
        kind, shape = expected.get(name, (array.dtype.str, array.shape))
        _require(array.dtype.str == kind and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
    for name, size, values in (("followers", words, "counts"), ("examples", features, "weights")):
        if f"{name}.starts" in arrays:
            starts, rows = arrays[f"{name}.starts"], arrays[f"{name}.rows"]
            _require(len(starts) == size + 1 and (np.diff(starts, prepend=0) >= 0).all(), name)
            _require(starts[-1] == len(rows) == len(arrays[f"{name}.{values}"]), name)
            _require(rows.min(initial=0) >= 0 and rows.max(initial=0) < words, name)
    if "tree" in arrays:
        links = arrays["tree"]
        _require(np.array_equal(np.sort(links), np.arange(-1, 2 * words - 2)), "tree")
        _require(
            (links[1 : words - 1] >> 1 < np.arange(1, words - 1)).all() and (np.diff(links[: words - 1]) > 0).all(),
            "tree",
        )


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the other arrays")
