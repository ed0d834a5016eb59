"""A whole version as one `.wordkin` file: a zip, not compressed, of its manifest and its `.npy` arrays.

Each array starts on a cache line, so it is used straight from a memory map.
"""

import io
import json
import mmap
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from zlib import crc32

import numpy as np

from wordkin.arrays import Array
from wordkin.errors import BadInput
from wordkin.store.files import check_manifest, npy_pieces
from wordkin.text.packing import require_file
from wordkin.versions.manifest import Manifest
from wordkin.versions.shapes import check_shapes
from wordkin.versions.version import Version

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
