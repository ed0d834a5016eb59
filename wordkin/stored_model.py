"""A model in a store, whose answers follow its catalogue as that changes, and which may have an approximate index."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from wordkin.catalogue import Visible
from wordkin.model import PLAIN, Model
from wordkin.options import SearchOptions
from wordkin.queries.filters import needs_catalogue
from wordkin.queries.view import View
from wordkin.store import changes
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.indexes import Indexed, build_index, open_index
from wordkin.store.registry import Store, parse_ref
from wordkin.store.state import LIVE
from wordkin.version import Version

if TYPE_CHECKING:
    from wordkin.catalogue.snapshot import Catalogue
    from wordkin.search.approximate import ApproximateIndex


class _Moment(NamedTuple):
    catalogue: "Catalogue | None"
    view: View


class StoredModel(Model):
    """Its own `view` is of the version alone. It opens the catalogue and the index when a query first needs them."""

    def __init__(self, version: Version, store: Store, catalogue: StoredCatalogue | None = None) -> None:
        """Versions of one model may share its `catalogue`, so that it is read once."""
        super().__init__(version)
        self._store, self._catalogue = store, catalogue or StoredCatalogue(store, parse_ref(version.ref)[0])
        self._latest = _Moment(None, self.view)
        self._approximate: ApproximateIndex | None = None
        self._lock = threading.Lock()  # so that a new table is opened and joined only once

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredModel, (self.version, self._store)

    def warm(self) -> None:
        """Does now what its first query would wait for."""
        self.index.warm()
        if self.version.is_session_model:
            self.view.ranker.warm()

    def build_index(self) -> Indexed:
        self._approximate = None
        return build_index(self._store, self.ref)

    def promote(self, alias: str = LIVE) -> None:
        changes.promote(self._store, self.ref, alias)

    def now(self, options: SearchOptions = PLAIN, *, with_catalogue: bool = False, visible: Visible = None) -> Model:
        """The model as it is at this moment, for queries with these options. All of its answers agree with each other."""
        return _fixed(self._view(options, with_catalogue=with_catalogue), visible)

    def now_if_open(self, options: SearchOptions, *, with_catalogue: bool, visible: Visible) -> Model | None:
        """As `now`, or None where that would have to read the catalogue's changes or open the index."""
        view = self.view
        if with_catalogue or self._follows_catalogue(options):
            catalogue, view = self._latest
            if not self._catalogue.is_still(catalogue):
                return None
        if options.get("approximate") and not self._approximate:
            return None
        return _fixed(self._with_options(view, options), visible)

    def release_replaced(self) -> None:
        """Lets go of a catalogue's table that has been replaced, without opening the new one."""
        with self._lock:
            held, current = self._latest.catalogue, self._catalogue.forget_replaced()
            if held is not None and (current is None or current.table is not held.table):
                self._latest = _Moment(None, self.view)

    def _follows_catalogue(self, options: SearchOptions) -> bool:
        has_new_items = self.version.feature_columns and options.get("new_items", True)
        return bool(has_new_items or (options and needs_catalogue(options)))

    def _view(self, options: SearchOptions = PLAIN, *, with_catalogue: bool = False) -> View:
        view = self._caught_up() if with_catalogue or self._follows_catalogue(options) else self.view
        return self._with_options(view, options) if options else view

    def _with_options(self, view: View, options: SearchOptions) -> View:
        if not options.get("new_items", True):
            view = replace(self.view, catalogue=view.catalogue)
        if options.get("approximate"):
            index = self._approximate = self._approximate or open_index(self._store, self.version)
            view = view.with_index(index)
        return view

    def _caught_up(self) -> View:
        with self._lock:
            catalogue, (held, view) = self._catalogue.read(), self._latest
            if catalogue is not held:
                self._latest = _Moment(catalogue, self.view if catalogue is None else self._joined(catalogue, view))
            return self._latest.view

    def _joined(self, catalogue: "Catalogue", before: View) -> View:
        from wordkin.queries.joined_catalogue import JoinedCatalogue  # noqa: PLC0415 (Arrow)

        joined = before.catalogue
        if not joined or joined.catalogue.table is not catalogue.table:
            joined = JoinedCatalogue(self.version, self.view.lexicon, catalogue.table)
        return self.view.with_catalogue(joined.updated(catalogue))


def _fixed(view: View, visible: Visible) -> Model:
    return Model(view if visible is None else replace(view, visible=visible))
