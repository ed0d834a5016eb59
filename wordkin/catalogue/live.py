"""What the three interfaces call: a model's catalogue as it is now, and a version that answers with it."""

import os
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from typing_extensions import TypedDict

from wordkin.errors import BadInput, NotFound
from wordkin.options import TableOptions
from wordkin.queries.filters import Filters
from wordkin.store.registry import ITEMS, JOURNAL, Store
from wordkin.system.pace import slow_work
from wordkin.tables.frames import is_frame
from wordkin.text.lexicon import as_key
from wordkin.version import Version, as_list

if TYPE_CHECKING:
    from wordkin.catalogue.journal import CatalogueFiles
    from wordkin.catalogue.kinds import Kinds
    from wordkin.catalogue.snapshot import Catalogue
    from wordkin.catalogue.view import CatalogueView

# ruff: noqa: PLC0415 (Arrow, 40 ms, which a model with no catalogue never needs)

Visible = Collection[str] | None  # the fields that a caller may see; None is all of them


class CatalogueSummary(TypedDict):
    """`fields` has each one's kind, or null while it has no values."""

    model: str
    items: int
    fields: dict[str, str | None]


class Loaded(CatalogueSummary):
    left_out: dict[str, int]  # rows, by reason
    message: str


class Item(TypedDict):
    key: str
    fields: dict[str, Any]


class ItemOptions(NamedTuple):
    """What a search asks of the catalogue."""

    where: Mapping[str, Any] | None = None
    fields: Iterable[str] | None = None
    new_items: bool = True
    visible: Visible = None


class Search(NamedTuple):
    """A version and filters that the functions of `queries` can take, and the fields to show."""

    version: Version
    filters: Filters
    view: "CatalogueView | None" = None
    names: Sequence[str] = ()

    def fields(self, words: Sequence[str]) -> list[dict[str, Any]]:
        """An item that the catalogue lacks has no values."""
        found = self.view.fields(words, self.names) if self.view else [None] * len(words)
        return [fields or dict.fromkeys(self.names) for fields in found]

    def describe(self, answer: Any) -> Any:
        """Gives an answer's results their `fields`, and marks those that are new items, in place."""
        if self.names or self.version.lexicon.new_keys:
            results = [one for entry in answer["results"] for one in ([entry] if type(entry) is dict else entry or ())]
            words = [result["word"] for result in results]
            for result, fields in zip(results, self.fields(words), strict=True) if self.names else ():
                result["fields"] = fields
            for result in results:
                if self.version.lexicon.is_new(result["word"]):
                    result["composed"] = True
        return answer


class LiveCatalogue:
    """Keep one for each model: it remembers what it has read, and which rows passed the latest filters."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name, self._folder = store, name, store.folder(name) / ITEMS
        self._journal = str(self._folder / JOURNAL)
        self._views: WeakKeyDictionary[Version, CatalogueView] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.store, self.name)

    @cached_property
    def files(self) -> "CatalogueFiles":
        slow_work()
        from wordkin.catalogue.journal import CatalogueFiles

        return CatalogueFiles(self._folder)

    def read(self, verify: bool = False) -> "Catalogue | None":
        if "files" not in vars(self) and not os.path.exists(self._journal):
            return None
        catalogue = self.files.read()
        if verify:
            self.files.verify()
        return catalogue

    def release_replaced(self) -> None:
        """Lets go of any table that has been replaced, without opening the new one."""
        with self._lock:
            current = None if "files" not in vars(self) or self.files.forget_replaced() else self.files.read()
            for version, view in list(self._views.items()):
                if current is None or view.catalogue.table is not current.table:
                    del self._views[version]

    def require(self) -> "Catalogue":
        if (catalogue := self.read()) is None:
            raise NotFound(self._how_to_load)
        return catalogue

    @property
    def _how_to_load(self) -> str:
        return f"{self.name} has no catalogue. Load one with `wordkin items FILE`, or PUT /models/{self.name}/items."

    def view(self, version: Version) -> "CatalogueView | None":
        if not self._lock.acquire(blocking=False):  # so that a new table is opened and joined only once
            slow_work()
            self._lock.acquire()
        try:
            if (catalogue := self.read()) is None:
                self._views.pop(version, None)
                return None
            view = self._views.get(version)
            if not view or view.catalogue.table is not catalogue.table:
                from wordkin.catalogue.view import CatalogueView

                view = self._views[version] = CatalogueView(version.twin(), catalogue)
            view = self._views[version] = view.updated(catalogue)
            return view
        finally:
            self._lock.release()

    def extended(self, version: Version) -> Version:
        """With the items that have joined the catalogue since it was trained."""
        return view.extended if version.feature_columns and (view := self.view(version)) else version

    def search(self, version: Version, filters: Filters, options: ItemOptions) -> Search:
        where, names = options.where, () if options.fields is None else list(dict.fromkeys(as_list(options.fields)))
        if where in (None, {}) and not names:
            return Search(self.extended(version) if options.new_items else version, filters)
        if not (view := self.view(version)):
            raise BadInput(f"`where` and `fields` need a catalogue. {self._how_to_load}")
        from wordkin.catalogue.where import check_field, parse_where

        kinds = _visible_kinds(view.catalogue, options.visible)
        for name in names:
            check_field(name, kinds)
        if where not in (None, {}):
            filters = filters._replace(passing=view.passing(parse_where(where, kinds)))
        return Search(view.extended if options.new_items else version, filters, view, names)

    def fields(
        self, version: Version, words: Sequence[Any], names: Iterable[str] | None, visible: Visible = None
    ) -> list[dict[str, Any] | None]:
        """With no `names`, every field."""
        from wordkin.catalogue.where import check_field

        if not (view := self.view(version)):
            raise NotFound(self._how_to_load)
        kinds = _visible_kinds(view.catalogue, visible)
        names = list(kinds) if names is None else as_list(names)
        for name in names:
            check_field(name, kinds)
        return view.fields(map(as_key, words), names)

    def find(self, version: Version, text: str, limit: int, visible: Visible = None) -> list[Item]:
        """The items that have a vector and whose text has every word of `text`, the most frequent first."""
        from wordkin.catalogue.where import mentioning

        if not (view := self.view(version)):
            raise NotFound(self._how_to_load)
        kinds = _visible_kinds(view.catalogue, visible)
        rows = view.passing(where).passing()[:limit].tolist() if (where := mentioning(text, kinds)) else []
        keys = view.extended.lexicon.keys_at(rows)
        return [
            Item(key=key, fields=fields or {}) for key, fields in zip(keys, view.fields(keys, list(kinds)), strict=True)
        ]

    def remove(self) -> None:
        if not os.path.exists(self._journal):
            raise NotFound(self._how_to_load)
        self.files.remove()

    def summary(self, visible: Visible = None) -> CatalogueSummary:
        catalogue = self.require()
        return CatalogueSummary(model=self.name, items=len(catalogue), fields=dict(_visible_kinds(catalogue, visible)))

    def item(self, key: str, visible: Visible = None) -> Item:
        catalogue = self.require()
        if (fields := catalogue.get(key, _visible_kinds(catalogue, visible))) is None:
            raise NotFound(f"The catalogue of {self.name} has no item {key[:80]!r}.")
        return Item(key=key, fields=fields)

    def replace(self, table: Any, key_column: str | None, options: TableOptions, name: str | None = None) -> Loaded:
        """`table` is a path or a data frame. `name` is what errors call the file."""
        from wordkin.catalogue.cells import stray_cell
        from wordkin.catalogue.reading import read_file, read_frame
        from wordkin.catalogue.snapshot import Catalogue

        if is_frame(table):
            items = read_frame(table, key_column)
        elif isinstance(table, str | os.PathLike):
            items = read_file(Path(table), name or os.fspath(table), key_column, options)
        else:
            raise BadInput(f"A catalogue is a file's path or a data frame, and not {table!r:.60}.")
        stored = items.table
        self.files.replace(stored)
        kinds = Catalogue(stored).kinds
        listed = ", ".join(f"{field} ({kind or 'empty'})" for field, kind in kinds.items()) or "none"
        message = f"The catalogue of {self.name} has {len(stored):,} items. Its fields: {listed}."
        for field in kinds:
            if (stray := stray_cell(stored.column(field))) is not None:
                message += f" {field} is text, and not numbers, because it has {stray!r:.40}."
        message += "".join(f" Left out the rows that {reason} ({count:,})." for reason, count in items.left_out.items())
        return Loaded(
            model=self.name, items=len(stored), fields=dict(kinds), left_out=dict(items.left_out), message=message
        )


def _visible_kinds(catalogue: "Catalogue", visible: Visible) -> "Kinds":
    return (
        catalogue.kinds
        if visible is None
        else {name: kind for name, kind in catalogue.kinds.items() if name in visible}
    )
