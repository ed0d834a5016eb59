"""Bytes to text."""

import codecs
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import webencodings

from wordkin.errors import BadInput
from wordkin.text.packing import members


def decode(name: str, blocks: Iterable[bytes], encoding: str = "utf-8", errors: str = "strict") -> Iterator[str]:
    """Blocks of text, in which every line end is a line feed. A byte-order mark overrules `encoding`."""
    line, newlines = 1, io.IncrementalNewlineDecoder(None, translate=True)
    try:
        decoded, _ = webencodings.iter_decode(blocks, webencodings.Encoding(encoding, codecs.lookup(encoding)), errors)
        for text in map(newlines.decode, decoded):
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise BadInput(
                    f"{name}, line {line}: a NUL byte. This is not text, or `encoding` must name its kind, "
                    "such as utf-16-le.",
                    option="encoding",
                )
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if encoding in ("utf-16", "utf-32") and "BOM" in str(error):
            raise BadInput(
                f"{name} has no byte-order mark. Set `encoding` to {encoding}-le or {encoding}-be.", option="encoding"
            ) from None
        cause = str(error)
        if isinstance(error, UnicodeDecodeError):
            line += newlines.decode(error.object[: error.start].decode(error.encoding, "replace"), True).count("\n")
            cause = f"byte 0x{error.object[error.start]:02x} is not {error.encoding} text"
        raise BadInput(
            f"{name}, line {line}: {cause}. If the file is text, name its `encoding`, such as cp1252 or cp949.",
            option="encoding",
        ) from None
    yield newlines.decode("", True)


def read_text(path: Path, encoding: str = "utf-8") -> str:
    return "".join(block for member in members(path) for block in decode(member.name, member.blocks(), encoding))
