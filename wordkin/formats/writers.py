"""Writes a version in other tools' formats, as a stream of bytes."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput, Conflict, system_errors
from wordkin.formats import synonyms, wordkin_file
from wordkin.options import SearchOptions
from wordkin.queries.answers import dumps
from wordkin.queries.filters import Search
from wordkin.queries.view import View
from wordkin.system.disk import remove_abandoned, replacing
from wordkin.text.packing import compressing, compression_of
from wordkin.version import Version

FormatName = Literal[
    "word2vec-binary",
    "word2vec-text",
    "wordkin",
    "parquet",
    "projector",
    "synonyms",
    "synonyms-wide",
    "synonyms-table",
    "neighbors",
    "neighbors-csv",
    "recommendations",
    "recommendations-csv",
]


class _Drain(io.BytesIO):
    """For libraries that want a file to write to: what they write is passed on as it comes."""

    _before = 0

    def take(self) -> bytes:
        data = self.getvalue()
        self._before += len(data)
        super().seek(0)
        self.truncate()
        return data

    def tell(self) -> int:
        return self._before + super().tell()

    def seek(self, *_: int) -> int:
        raise io.UnsupportedOperation


def _chunks(version: Version, numbers: int = 1 << 18) -> Iterator[tuple[slice, list[str], Floats]]:
    size = max(1, numbers // version.dim)
    for start in range(0, len(version), size):
        rows = slice(start, start + size)
        yield rows, version.vocabulary.at(range(len(version))[rows]), version.matrix[rows]


def _as_text(vectors: Floats, separator: bytes) -> list[bytes]:
    """Each row, with the fewest digits that read back to the same float32."""
    return dumps(vectors)[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def _word2vec(version: Version, encode: Callable[[Floats], Iterable[bytes]]) -> Iterator[bytes]:
    yield f"{len(version)} {version.dim}\n".encode()
    for _, words, vectors in _chunks(version):
        yield b"".join([b"%s %s\n" % (word.encode(), row) for word, row in zip(words, encode(vectors), strict=True)])


def _parquet(version: Version) -> Iterator[bytes]:
    import pyarrow as pa  # noqa: PLC0415 (37 ms)
    import pyarrow.parquet as pq  # noqa: PLC0415 (17 ms more)

    schema = pa.schema({"word": pa.string(), "count": pa.int64(), "vector": pa.list_(pa.float32(), version.dim)})
    drain = _Drain()
    with pq.ParquetWriter(
        drain, schema.with_metadata({"model": version.ref}), use_dictionary=False, compression="none"
    ) as file:
        for rows, words, vectors in _chunks(version, 1 << 22):
            counts = pa.nulls(len(words)) if version.counts is None else version.counts[rows]
            file.write_table(
                pa.table(
                    [words, counts, pa.FixedSizeListArray.from_arrays(vectors.ravel(), version.dim)], schema=schema
                )
            )
            yield drain.take()
    yield drain.take()


def _projector_files(version: Version) -> dict[str, Iterator[bytes]]:
    def metadata() -> Iterator[bytes]:
        # The Projector takes a first row as a header only where there are two columns. It passes over blank lines,
        # so a key that is only a space needs a second column too.
        numbers, heading = version.counts, "count"
        if numbers is None and not all(key.replace("\ufeff", "").strip() for key in version.vocabulary.all):
            numbers, heading = np.arange(len(version)), "row"
        yield b"" if numbers is None else f"word\t{heading}\n".encode()
        for rows, words, _ in _chunks(version):
            if numbers is not None:
                words = [f"{word}\t{number}" for word, number in zip(words, numbers[rows].tolist(), strict=True)]
            yield "\n".join([*words, ""]).encode()

    vectors = (b"\n".join([*_as_text(vectors, b"\t"), b""]) for _, _, vectors in _chunks(version))
    return {"vectors.tsv": vectors, "metadata.tsv": metadata()}


def _projector(version: Version) -> Iterator[bytes]:
    drain = _Drain()
    with zipfile.ZipFile(drain, "w") as archive:
        for name, pieces in _projector_files(version).items():
            with archive.open(name, "w", force_zip64=True) as file:
                for piece in pieces:
                    file.write(piece)
                    yield drain.take()
    yield drain.take()


def _whole(version: Version) -> Iterator[bytes]:
    drain = _Drain()
    return (drain.take() for _ in wordkin_file.write_wordkin_file(version, drain))


def _lists(search: Search, *, recommending: bool, as_csv: bool) -> Iterator[bytes]:
    from wordkin.formats.ranked_tables import RankedTable, nearest, shown_beside  # noqa: PLC0415 (Arrow)

    table = RankedTable(search, owner="word", item="neighbor", for_spreadsheets=as_csv)
    yield from table_pieces(table.schema, table.of_every_word(shown_beside if recommending else nearest), as_csv=as_csv)


def table_pieces(schema: Any, batches: Iterable[Any], *, as_csv: bool) -> Iterator[bytes]:
    """Arrow's batches as a file of CSV, or else of Parquet."""
    from pyarrow import csv, parquet  # noqa: PLC0415 (Arrow)

    drain = _Drain()
    with (csv.CSVWriter if as_csv else parquet.ParquetWriter)(drain, schema) as file:
        for batch in batches:
            file.write_batch(batch)
            yield drain.take()
    yield drain.take()


class Format(NamedTuple):
    suffix: str
    forbidden: str  # characters that a key can't hold
    write: Callable[[Search], Iterator[bytes]]
    is_search: bool = False  # whether it takes a search's options


def _of_version(write: Callable[..., Iterator[bytes]], **options: Any) -> Callable[[Search], Iterator[bytes]]:
    return lambda search: write(search.view.version, **options)


def _of_lists(suffix: str, *, recommending: bool) -> Format:
    return Format(
        suffix, "", partial(_lists, recommending=recommending, as_csv=suffix.endswith(".csv")), is_search=True
    )


FORMATS: dict[str, Format] = {
    "word2vec-binary": Format(".bin", " \n", _of_version(_word2vec, encode=partial(map, np.ndarray.tobytes))),
    "word2vec-text": Format(".txt", " \t\n\r\v\f", _of_version(_word2vec, encode=partial(_as_text, separator=b" "))),
    "parquet": Format(".parquet", "", _of_version(_parquet)),
    "projector": Format(".zip", "\t\n\r", _of_version(_projector)),
    "wordkin": Format(wordkin_file.SUFFIX, "", _of_version(_whole)),
    "synonyms": Format(".synonyms.txt", "", _of_version(synonyms.rules, wide=False)),
    "synonyms-wide": Format(".synonyms-wide.txt", "", _of_version(synonyms.rules, wide=True)),
    "synonyms-table": Format(".synonyms.csv", "", _of_version(synonyms.table)),
    "neighbors": _of_lists(".neighbors.parquet", recommending=False),
    "neighbors-csv": _of_lists(".neighbors.csv", recommending=False),
    "recommendations": _of_lists(".recommendations.parquet", recommending=True),
    "recommendations-csv": _of_lists(".recommendations.csv", recommending=True),
}


def export(view: View, format: str, k: int, options: SearchOptions) -> Iterator[bytes]:
    """Refuses at once, and not part of the way through, if a key would not come back as it is."""
    if format not in FORMATS:
        raise BadInput(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.", option="format")
    if not FORMATS[format].is_search and (
        given := [name for name in options if name != "new_items" and options.get(name)]
    ):
        raise BadInput(f"`{given[0]}` is for the format `neighbors` or `recommendations`.", option=given[0])
    for character in FORMATS[format].forbidden:
        if (key := view.version.vocabulary.first_holding(character)) is not None:
            raise Conflict(
                f"The key {key!r} holds {character!r}, which {format} uses as a separator. Export to parquet."
            )
    return FORMATS[format].write(Search(view, k, options))


def format_for(path: Path, format: str | None) -> str:
    """With no `format`, the file's name decides. One with no suffix, such as /dev/stdout, is word2vec's binary."""
    plain = (path.stem if compression_of(path) else path.name).lower()
    by_name = {".vec": "word2vec-text"} | {kind.suffix: name for name, kind in FORMATS.items()}
    format = format or next((by_name[end] for end in reversed(by_name) if f".{plain}".endswith(end)), None)
    if not format and (suffix := Path(plain).suffix):
        endings = ", ".join(end for end in by_name if end.count(".") == 1)
        raise BadInput(
            f"No format has the suffix {suffix}. End the name in one of {endings}, or name a format: {', '.join(FORMATS)}.",
            option="format",
        )
    return f"{format}-csv" if f"{format}-csv" in FORMATS and plain.endswith(".csv") else format or "word2vec-binary"


def export_to_path(view: View, path: Path, format: str | None, k: int, options: SearchOptions) -> list[str]:
    """The Projector's files go into a folder, unless `path` is a zip."""
    format = format_for(path, format)
    files = {path: export(view, format, k, options)}
    if format == "projector" and path.suffix != ".zip":
        with system_errors():
            path.mkdir(exist_ok=True)
        files = {path / name: pieces for name, pieces in _projector_files(view.version).items()}
    for target, pieces in files.items():
        write_pieces(target, pieces)
    return list(map(str, files))


def write_pieces(path: Path, pieces: Iterator[bytes]) -> None:
    """A pipe or a device, such as /dev/stdout, is written to and never replaced. Synonyms with no rules give a warning."""
    with system_errors():
        remove_abandoned(path.resolve().parent)
        opened = path.open("wb") if path.exists() and not path.is_file() else replacing(path.resolve(), sync=False)
        with opened as file, compressing(file, compression_of(path)) as sink:
            sink.write(first := next(pieces, b""))
            sink.writelines(pieces)
    if first.startswith(synonyms.NONE_FOUND.encode()):
        warnings.warn(first[2:].decode().strip(), stacklevel=4)
