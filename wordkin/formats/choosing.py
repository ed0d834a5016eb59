"""Finds the vectors in a file, an archive or a folder, and opens them with their reader."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from wordkin.errors import BadInput
from wordkin.formats.readers import open_vectors
from wordkin.formats.vector_file import VectorFile
from wordkin.options import ImportOptions, TableOptions
from wordkin.tables.reader import open_table, text_of
from wordkin.tables.table import Table
from wordkin.text.packing import Member, members

# ruff: noqa: PLC0415 (Numba and Arrow are slow to import, and most files need neither)

_FASTTEXT = rb"\xba\x16O/"
_PROJECTOR_NAMES = ("vectors.tsv", "tensors.tsv")
_WRITE_THEM = "Write its words and their vectors in word2vec's text format, and import that."
_OTHER_TOOLS = {  # by a file that their folders have
    "key2row": f"a spaCy pipeline. {_WRITE_THEM}",
    "model.safetensors": f"a Hugging Face model, with safetensors. {_WRITE_THEM}",
    "pytorch_model.bin": f"a Hugging Face model. {_WRITE_THEM}",
    "saved_model.pb": f"a TensorFlow model. {_WRITE_THEM}",
}


@contextmanager
def open_chosen(
    path: Path, name: str | None, options: ImportOptions, workspace: Path
) -> Iterator[tuple[Member, VectorFile]]:
    place, metadata = _choose_member(path, name or str(path), options)
    with closing(members(path, name)) as found:
        member = next(islice(found, place, None))
        if metadata is not None:
            yield member, _open_projector(member, metadata)
        elif member.starts_with(_FASTTEXT):
            from wordkin.formats.fasttext import open_fasttext

            yield member, open_fasttext(member, workspace)
        else:
            yield member, open_vectors(member, options)


def _choose_member(path: Path, name: str, options: ImportOptions) -> tuple[int, str | None]:
    """Its place among the file's members: the one that was named, or else the only one that holds vectors.

    For the Projector's pair of files, also the text of the one that has the keys.
    """
    labels, holding_vectors, of_fasttext = [], [], []
    metadata = other_tool = None
    for place, member in enumerate(members(path, name)):
        labels.append(label := member.name.removeprefix(f"{name}/"))
        file_name = PurePosixPath(label).name
        if member.name == name or options.member in (label, file_name):
            return place, None
        if options.member is not None:
            continue
        if file_name in _OTHER_TOOLS:
            other_tool = _OTHER_TOOLS[file_name]
        elif file_name == "metadata.tsv":
            metadata = "".join(text_of(member, options.encoding))
        elif member.starts_with(_FASTTEXT):
            of_fasttext.append(place)
        else:
            with suppress(BadInput):
                holding_vectors += [place] if next(open_vectors(member, options).rows).keys else []
    projected = [place for place, label in enumerate(labels) if PurePosixPath(label).name in _PROJECTOR_NAMES]
    if metadata is not None and len(projected) == 1:
        return projected[0], metadata
    # fastText writes a .vec beside each model, which is the same words without the n-grams.
    stems = {PurePosixPath(labels[place]).with_suffix("") for place in of_fasttext}
    places = of_fasttext + [at for at in holding_vectors if PurePosixPath(labels[at]).with_suffix("") not in stems]
    if other_tool and not places:
        raise BadInput(f"{name} is {other_tool}")
    if len(places) == 1 or (len(labels) == 1 and options.member is None):
        return places[0] if places else 0, None
    if places:
        listed = ", ".join(labels[place] for place in places[:20])
        raise BadInput(
            f"{name} holds {len(places)} vector files: {listed}. Name one as the `member` to import.", option="member"
        )
    lack = f"no file {options.member!r}" if options.member else "no vector file"
    raise BadInput(f"{name} holds {lack}. It has: {', '.join(labels[:20]) or 'nothing'}.")


def _open_projector(member: Member, metadata: str) -> VectorFile:
    from wordkin.formats.vector_tables import open_projector

    if not isinstance(table := open_table(member, TableOptions(delimiter="\t")), Table):
        raise BadInput(f"{member.name} has no usable rows.")
    return open_projector(table, metadata)
