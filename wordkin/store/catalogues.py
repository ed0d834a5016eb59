"""A model's catalogue in a store: what the three interfaces call to load, change and read it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import TypedDict

from wordkin.catalogue import JOURNAL, REMOVED, Item, Visible, no_catalogue, only_visible
from wordkin.errors import BadInput, NotFound, system_errors
from wordkin.manifest import Note
from wordkin.options import TableOptions
from wordkin.store.registry import Store
from wordkin.tables.frames import is_frame

if TYPE_CHECKING:
    from wordkin.catalogue.journal import Journal
    from wordkin.catalogue.snapshot import Catalogue

# ruff: noqa: PLC0415 (Arrow, which a model with no catalogue never needs)


class CatalogueSummary(TypedDict):
    """`fields` has each one's kind, or null while it has no values."""

    model: str
    items: int
    fields: dict[str, str | None]


class Loaded(CatalogueSummary):
    left_out: dict[str, int]  # rows, by reason
    notes: list[Note]
    message: str


class StoredCatalogue:
    """Keep one for each model: it remembers what it has read."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name, self._folder = store, name, store.catalogue_folder(name)
        self._journal_path = str(self._folder / JOURNAL)
        self._journal: Journal | None = None

    @property
    def journal(self) -> "Journal":
        if not self._journal:
            from wordkin.catalogue.journal import Journal

            self._journal = Journal(self._folder)
        return self._journal

    @property
    def exists(self) -> bool:
        return os.path.exists(self._journal_path)

    @property
    def was_removed(self) -> bool:
        """On purpose. Format 2 left no mark, but for a folder that holds only its lock."""
        files = os.listdir(self._folder) if self._folder.is_dir() else []
        return JOURNAL not in files and (REMOVED in files or files == [".lock"])

    def read(self, verify: bool = False) -> "Catalogue | None":
        return self.journal.read(verify) if self._journal or self.exists else None

    def is_still(self, catalogue: "Catalogue | None") -> bool:
        """Whether `read` would give that again. It takes microseconds."""
        return not self.exists if catalogue is None else self.journal.unchanged() is catalogue

    def forget_replaced(self) -> "Catalogue | None":
        return self._journal.forget_replaced() if self._journal else None

    def require(self) -> "Catalogue":
        if (catalogue := self.read()) is None:
            raise no_catalogue(NotFound, self.name)
        return catalogue

    def summary(self, visible: Visible = None) -> CatalogueSummary:
        catalogue = self.require()
        return CatalogueSummary(
            model=self.name, items=len(catalogue), fields=dict(only_visible(catalogue.kinds, visible))
        )

    def item(self, key: str, visible: Visible = None) -> Item:
        catalogue = self.require()
        if (fields := catalogue.get(key, only_visible(catalogue.kinds, visible))) is None:
            raise NotFound(f"The catalogue of {self.name} has no item {key[:80]!r}.")
        return Item(key=key, fields=fields)

    def change(self, items: Mapping[Any, Mapping[str, Any] | None]) -> None:
        """A name that the store doesn't have is refused, as it is most likely mistyped."""
        if not (self.exists or self.store.versions(self.name)):
            others = f" The store has: {', '.join(names)}." if (names := self.store.names_in_use()) else ""
            raise no_catalogue(NotFound, self.name, f"There is no model or catalogue named {self.name!r}.{others}")
        with system_errors():
            self.journal.change(items)

    def remove(self) -> None:
        if not self.exists:
            raise no_catalogue(NotFound, self.name)
        self.journal.remove()

    def replace(self, table: Any, key_column: str | None, options: TableOptions, name: str | None = None) -> Loaded:
        """`table` is a path or a data frame. `name` is what errors call the file."""
        from wordkin.catalogue.cells import stray_cell
        from wordkin.catalogue.reading import read_file, read_frame
        from wordkin.catalogue.snapshot import Catalogue

        with system_errors():
            if is_frame(table):
                items = read_frame(table, key_column)
            elif isinstance(table, str | os.PathLike):
                items = read_file(Path(table), name or os.fspath(table), key_column, options)
            else:
                raise BadInput(f"A catalogue is a file's path or a data frame, and not {table!r:.60}.")
            self.journal.replace(items.table)
        kinds, size = Catalogue(items.table).kinds, len(items.table)
        notes = [
            Note(code="not_numbers", message=f"{field} is text, and not numbers, because it has {stray!r:.40}.")
            for field in kinds
            if (stray := stray_cell(items.table.column(field))) is not None
        ]
        for reason, count in items.left_out.items():
            notes.append(Note(code="left_out", message=f"Left out the rows that {reason} ({count:,})."))
        listed = ", ".join(f"{field} ({kind or 'empty'})" for field, kind in kinds.items()) or "none"
        opening = f"The catalogue of {self.name} has {size:,} items. Its fields: {listed}."
        return Loaded(
            model=self.name,
            items=size,
            fields=dict(kinds),
            left_out=dict(items.left_out),
            notes=notes,
            message=" ".join([opening, *(note["message"] for note in notes)]),
        )
