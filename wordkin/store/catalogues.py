"""A model's catalogue in a store: what the three interfaces call to load, change and read it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import TypedDict

from wordkin.catalogue import JOURNAL, REMOVED, Item, SchemaOptions, Visible, no_catalogue, only_visible
from wordkin.errors import BadInput, Damaged, NotFound, system_errors
from wordkin.manifest import Note
from wordkin.options import TableOptions
from wordkin.store.outcome import Outcome
from wordkin.store.registry import Store
from wordkin.tables.frames import is_frame
from wordkin.tables.sql import QUERY, Query
from wordkin.tables.table import fold

if TYPE_CHECKING:
    from wordkin.catalogue.journal import Journal
    from wordkin.catalogue.reading import Items
    from wordkin.catalogue.snapshot import Catalogue

# ruff: noqa: PLC0415 (Arrow, which a model with no catalogue never needs)


class CatalogueSummary(TypedDict):
    """`fields` has each one's kind, or null while it has no values. The rest of its schema is null where unknown."""

    model: str
    items: int
    key_column: str | None
    title_column: str | None
    decimal: str | None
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
        return self._summary(self.require(), visible)

    def _summary(self, catalogue: "Catalogue", visible: Visible = None) -> CatalogueSummary:
        schema, fields = catalogue.schema, only_visible(catalogue.kinds, visible)
        return CatalogueSummary(
            model=self.name,
            items=len(catalogue),
            key_column=schema.key_column,
            title_column=schema.title_column if schema.title_column in fields else None,
            decimal=schema.decimal,
            fields=dict(fields),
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

    def replace(
        self,
        table: Any,
        schema: SchemaOptions,
        options: TableOptions,
        *,
        new_ids: bool = False,
        name: str | None = None,
    ) -> Loaded:
        """`table` is a path, a data frame or a query. `name` is what errors call the file."""
        from wordkin.catalogue.snapshot import Catalogue

        with system_errors():
            items = self._read_table(table, schema, options, name)
            if not new_ids and (mismatch := self._mismatch(Catalogue(items.table))):
                raise BadInput(
                    f"{mismatch} Check the key_column, and that no spreadsheet has dropped zeros. "
                    "If the model is moving to these ids, set `new_ids`.",
                    option="new_ids",
                )
            self.journal.replace(items.table)
        return self._loaded(items, "has")

    def preview(self, path: Path, schema: SchemaOptions, options: TableOptions, name: str) -> Loaded:
        """What `replace` would make of a file. Where the key is not plain it is None, and each row counts as an item."""
        from wordkin.catalogue.snapshot import Catalogue

        with system_errors():
            items = self._read_table(path, schema, options, name, needs_key=False)
        catalogue = Catalogue(items.table)
        if catalogue.schema.key_column and (mismatch := self._mismatch(catalogue)):
            items.notes.append(Note(code="keys_differ", message=mismatch))
        return self._loaded(items, "would have")

    def add_note_to(self, published: Outcome) -> None:
        """Where a new version doesn't have the keys of the catalogue that came before it."""
        with suppress(Damaged):
            if (catalogue := self.read()) is not None and (mismatch := self._mismatch(catalogue, published["model"])):
                message = f"{mismatch} Queries with `where` or `fields` fail until the catalogue is replaced."
                published["notes"].append(Note(code="keys_differ", message=message))
                published["message"] += f" {message}"

    def _mismatch(self, catalogue: "Catalogue", ref: str | None = None) -> str | None:
        """With that version, or else with any live one."""
        from wordkin.queries.joined_catalogue import mismatch_with

        try:
            version = self.store.load(ref or self.name)
        except (NotFound, Damaged):
            return None
        return mismatch_with(version, catalogue)

    def _read_table(
        self, table: Any, schema: SchemaOptions, options: TableOptions, name: str | None, *, needs_key: bool = True
    ) -> "Items":
        from wordkin.catalogue.reading import read_items
        from wordkin.catalogue.rows import is_usual_key
        from wordkin.catalogue.sheet import from_files, from_frame
        from wordkin.catalogue.snapshot import Catalogue, empty_table

        if isinstance(table, Query):
            with table.as_file(".json") as path:
                return self._read_table(path, schema, TableOptions(), QUERY)
        before = Catalogue(empty_table())
        with suppress(Damaged):  # loading it again is how a damaged one is mended
            before = before if (stored := self.read()) is None else stored
        key = schema.key_column or before.schema.key_column
        if is_frame(table):
            sheet = from_frame(table)
        elif isinstance(table, str | os.PathLike):
            sheet = from_files(
                Path(table),
                name or os.fspath(table),
                options,
                wanted=[key] if key else [],
                is_key=lambda column: is_usual_key(column) or fold(column) == fold(key or ""),
            )
        else:
            raise BadInput(f"A catalogue is a path or a data frame, and not {table!r:.60}.")
        return read_items(sheet, schema, before.schema, before.kinds, needs_key=needs_key)

    def _loaded(self, items: "Items", verb: str) -> Loaded:
        from wordkin.catalogue.snapshot import Catalogue

        summary = self._summary(Catalogue(items.table))
        schema = {"key": summary["key_column"], "title": summary["title_column"], "decimal mark": summary["decimal"]}
        sentences = [
            f"The catalogue of {self.name} {verb} {summary['items']:,} items.",
            *(f"Its {part} is {value!r}." for part, value in schema.items() if value not in (None, ".")),
            "Its fields: "
            + (", ".join(f"{field} ({kind or 'empty'})" for field, kind in summary["fields"].items()) or "none")
            + ".",
            *(note["message"] for note in items.notes),
        ]
        return Loaded(**summary, left_out=dict(items.left_out), notes=items.notes, message=" ".join(sentences))
