"""Adds a commit to a backup, while the store is in use."""

from contextlib import AbstractContextManager, nullcontext, suppress
from zlib import crc32

from filelock import FileLock

from wordkin.errors import BadInput, Conflict, Damaged, NotFound
from wordkin.store.backups.commits import (
    STARTED,
    Commit,
    Retention,
    commit_key,
    commit_numbers,
    sound_commits,
)
from wordkin.store.backups.copying import (
    copy_key,
    mirror_catalogue,
)
from wordkin.store.backups.lineage import LINEAGE, Lineage, descends
from wordkin.store.backups.opening import as_commit, names_to_copy, require_models, was_started
from wordkin.store.backups.places import FolderPlace, Location, Place, open_place
from wordkin.store.backups.sending import Copied, Sender
from wordkin.store.backups.transfers import Transfers
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.changes import model_lock, save_state
from wordkin.store.registry import Store

LAID_OUT = ".laid-out"  # a folder's file that names the commit whose aliases and catalogues it has as a store
_EXPIRE_EVERY = 20  # commits


class Stranger(Conflict):
    """The store does not descend from the backup's latest commit."""


def back_up(store: Store, backup: Location, *, repair: bool = False, prune: bool = False) -> Copied:
    """What can't be copied stays in the backup as it was, and the rest is copied all the same.

    To `repair` reads back what the backup has, and sends again what is damaged. A folder is always repaired.
    To `prune` leaves out the versions that the store has deleted.
    """
    place = open_place(backup, apart_from=store)
    require_models(store)
    writer = Writer(store, place, repair=repair or isinstance(place, FolderPlace), prune=prune)
    if faults := writer.commit().faults:
        raise Damaged(f"Not everything was copied from {store.root}. {' '.join(faults)}")
    return writer.sender.done


class Writer:
    """A server keeps one, and calls `commit` after each change. Its large copies go on `in_background`."""

    def __init__(
        self, store: Store, place: Place, *, repair: bool = False, prune: bool = False, in_background: bool = False
    ) -> None:
        self._store, self._place, self._retention = store, place, Retention(place)
        self._transfers = Transfers() if in_background else Transfers(patience=None)
        self.sender = Sender(store, place, self._transfers, repair=repair, prune=prune)
        self._is_expiry_due = False

    @property
    def is_pending(self) -> bool:
        """Whether the last commit left something for a later one."""
        return self._transfers.has_deferred

    def commit(self) -> Commit:
        """Returns the latest commit, which is a new one only if something has changed."""
        with self._one_at_a_time(), self._place.one_writer():
            self._adopt_earlier_format()
            base, latest = self.base()
            if not names_to_copy(self._store):
                return base
            if not latest:
                self._start()
            lineage = Lineage.read(self._store, base.series)
            commit = self.sender.next_commit(base, latest + 1, is_whole=lineage.is_whole)
            if self.is_pending and not latest:
                return base  # a first commit is of the whole store
            if (commit.models, commit.faults, latest) == (base.models, base.faults, base.number):
                commit = base
            else:
                if not commit.is_anonymous:
                    lineage.commits = {latest: base.id, commit.number: commit.id}
                    lineage.write(self._store, commit.series)
                self._create(commit)
            self._tidy(commit)
            return commit

    def _one_at_a_time(self) -> AbstractContextManager[object]:
        """Of this store's writers to this place, so that a command can run beside a server."""
        if self._store.is_read_only:
            return nullcontext()
        (self._store.root / LINEAGE).mkdir(parents=True, exist_ok=True)
        return FileLock(self._store.root / LINEAGE / f"{crc32(self._place.url.encode()):08x}.lock")

    def base(self) -> tuple[Commit, int]:
        """The newest sound commit, and the latest number. Raises Stranger unless the store may add the next."""
        if not (numbers := commit_numbers(self._place)):
            return Commit(), 0
        if not (base := next(sound_commits(self._place, numbers), None)):
            raise Damaged(f"No commit of {self._place.url} can be read. Back up to another place.")
        if not descends(self._store, base, numbers[-1]):
            raise self._stranger(numbers[-1])
        return base, numbers[-1]

    def _stranger(self, latest: int) -> Stranger:
        return Stranger(
            f"{self._store.root} does not descend from commit {latest} of {self._place.url}, which another store wrote "
            "and which would be lost. Restore that backup first, rewinding to it, or back up to another place."
        )

    def _start(self) -> None:
        self._place.create(STARTED, b"")
        if self._place.create(STARTED, b""):
            self._place.remove(STARTED)
            raise BadInput(f"{self._place.url} ignores conditional writes, so two writers could ruin a backup there.")

    def _adopt_earlier_format(self) -> None:
        """A backup of format 2 becomes commit 1, before anything in it changes."""
        if not isinstance(place := self._place, FolderPlace) or commit_numbers(place) or was_started(place):
            return
        with suppress(Damaged, NotFound):  # it is empty, or was never finished
            found = as_commit(place.store)
            commit = Writer(place.store, place).sender.next_commit(found, number=1, is_whole=True)
            commit.is_anonymous = True
            if not descends(self._store, commit, latest=1):
                raise self._stranger(1)
            self._create(commit)

    def _create(self, commit: Commit) -> None:
        key, content = commit_key(commit.number), commit.encode()
        # An old commit's number is free again once it has expired. A retried request may meet its own first attempt.
        if commit_numbers(self._place, since=commit.number) or not (
            self._place.create(key, content) or b"".join(self._place.read(key)) == content
        ):
            raise self._stranger(commit.number)
        self._is_expiry_due |= commit.number % _EXPIRE_EVERY == 0

    def _tidy(self, commit: Commit) -> None:
        if isinstance(self._place, FolderPlace):
            _lay_out_as_store(self._place, commit)
            copy_key(self._store, self._place.store)
        if self._transfers.is_idle and not self.is_pending:
            self.sender.forget()
            if self._is_expiry_due:
                self._retention.remove_expired()
                self._is_expiry_due = False


def _lay_out_as_store(place: FolderPlace, commit: Commit) -> None:
    """Its versions are in their places already. With the aliases and the catalogues, the folder can be served."""
    for name, model in commit.models.items():
        with suppress(Damaged):  # which `verify` reports
            mirror_catalogue(place, model, StoredCatalogue(place.store, name))
        if model.versions:
            place.store.folder(name).mkdir(exist_ok=True)
            with model_lock(place.store, name):
                save_state(place.store, name, model.state)
    place.write(LAID_OUT, [commit.id.encode()])
