"""Which commits a store descends from. Only a store that descends from a backup's latest commit may add to it."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from wordkin.errors import Conflict
from wordkin.store.backups.commits import Commit
from wordkin.store.backups.copying import check_same_model
from wordkin.store.registry import Store
from wordkin.system.disk import read_unlinked, replacing

LINEAGE = ".backups"  # the store's folder that has a file for each of its backups


class Lineage(BaseModel):
    # Ids by number. A commit is noted before it is created, so a writer that is killed in between still descends from it.
    commits: dict[int, str] = {}
    is_whole: bool = True  # False where the store was restored in part, so a version that it lacks was not deleted

    @classmethod
    def read(cls, store: Store, series: str) -> "Lineage":
        with suppress(OSError, ValueError):
            return cls.model_validate_json(read_unlinked(_path(store, series)))
        return cls()

    def write(self, store: Store, series: str) -> None:
        (store.root / LINEAGE).mkdir(parents=True, exist_ok=True)
        with replacing(_path(store, series)) as file:
            file.write(self.model_dump_json().encode())


def _path(store: Store, series: str) -> Path:
    return store.root / LINEAGE / f"{series}.json"


def descends(store: Store, commit: Commit, latest: int) -> bool:
    """`commit` is the newest that is sound. Where the `latest` is damaged, only its number can tell whose it was."""
    known = Lineage.read(store, commit.series).commits
    if commit.number < latest:
        return latest in known
    return known.get(latest) == commit.id or (commit.is_anonymous and _continues(store, commit))


def _continues(store: Store, commit: Commit) -> bool:
    """With no record to go by: the store shares a model with it, and has gone at least as far in each that they share."""
    shared = commit.models.keys() & set(store.names_in_use())
    for name in shared:
        try:
            check_same_model(store, name, commit.models[name], loser="")
        except Conflict:
            return False
        if max([store.state(name).highest, *store.versions(name)]) < commit.models[name].state.highest:
            return False
    return bool(shared)
