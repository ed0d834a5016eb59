"""One version of a model, as plain data. `queries.view` makes it something to ask."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import neg
from typing import Any

from wordkin.arrays import Array, Floats, Ints, read_only
from wordkin.manifest import Manifest, is_of_log
from wordkin.text.keys import Keys
from wordkin.text.tokenizer import Tokenizer

# Every array that a version may have, with its type and its shape. Lengths of one name are equal.
ARRAYS: dict[str, tuple[str, tuple[str, ...]]] = {
    "vectors": ("<f4", ("words", "dim")),
    "counts": ("<i8", ("words",)),
    "imported_counts": ("<f4", ("words",)),
    "contexts": ("<f4", ("offsets", "words", "dim")),
    "context_bias": ("<f4", ("words",)),
    "centre": ("<f4", ("dim",)),
    "whitening": ("<f4", ("dim", "dim")),
    "tree": ("<i4", ("nodes",)),
    "recent": ("<f4", ("words",)),
    "idle_days": ("<f4", ("words",)),
    "loyalty": ("<f4", ("words",)),
    "signatures": ("<u8", ("words",)),
    "ngram_vectors": ("<f4", ("ngrams", "dim")),
    "feature_vectors": ("<f4", ("features", "dim")),
    "followers.starts": ("<i8", ("words + 1",)),
    "followers.rows": ("<i4", ("followers",)),
    "followers.counts": ("<f4", ("followers",)),
    "followers.totals": ("<f4", ("words",)),
    "examples.starts": ("<i8", ("features + 1",)),
    "examples.rows": ("<i4", ("examples",)),
    "examples.weights": ("<f4", ("examples",)),
    "search.scales": ("<f8", ("words",)),
    "search.centre": ("<f4", ("dim",)),
    "search.codes": ("|u1", ("blocks", "groups", "lanes", "bytes")),
    "search.bounds": ("<f4", ("blocks", "bounds", "lanes")),
}
KEY_TABLES = "words", "ngrams", "features"
for _table in KEY_TABLES:
    ARRAYS[f"{_table}.text"] = "|u1", (f"{_table} text",)
    ARRAYS[f"{_table}.starts"] = "<i8", (f"{_table} + 1",)
    ARRAYS[f"{_table}.index"] = "<u8", (_table,)


class Version:
    """It never changes, so any number of threads can read one."""

    def __init__(self, ref: str, manifest: Manifest, arrays: Mapping[str, Array]) -> None:
        self.ref, self.manifest, self.arrays = ref, manifest, read_only(arrays)
        self.matrix: Floats = self.arrays["vectors"]
        self.counts: Ints | None = self.arrays.get("counts")  # highest first
        self.dim: int = self.matrix.shape[1]
        self.vocabulary = Keys("words", self.arrays)
        self.tokenizer = Tokenizer(**manifest["tokenizer"])
        self.is_imported = "imported" in manifest  # and so has no corpus, no options and no W'
        self.is_session_model = "blend" in manifest  # whose W' is its W
        self.is_log = is_of_log(manifest)
        self.feature_columns: list[str] = manifest.get("config", {}).get("feature_columns", [])

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the arrays themselves, so the process that gets it needs no store."""
        return type(self), (self.ref, self.manifest, self.arrays)

    def __len__(self) -> int:
        return len(self.matrix)

    def unit_vectors(self, rows: Ints | Sequence[int] | slice) -> Floats:
        """In float64."""
        return self.matrix[rows] * self.arrays["search.scales"][rows, None]

    def words_seen(self, times: int) -> int:
        """How many were seen that often or more. They are its first rows."""
        assert self.counts is not None
        return bisect_right(self.counts.data, -times, key=neg)

    @cached_property
    def retired(self) -> Array | None:
        """For each row, whether it has been idle for longer than the version's own `active_days`."""
        days = self.manifest.get("active_days")
        return self.arrays["idle_days"] > days if days and "idle_days" in self.arrays else None

    @cached_property
    def total_count(self) -> int:
        return 0 if self.counts is None else int(self.counts.sum())

    @property
    def trained_tokens(self) -> int:
        """The tokens that it has learnt from, with those of the versions that it continues. 0 for an import."""
        if self.is_imported:
            return 0
        # Format 1 has no `inherited_tokens`, but its counts include the parent's.
        return max(self.manifest["corpus"]["tokens"] + self.manifest.get("inherited_tokens", 0), self.total_count)
