"""A model's `state.json`: where its aliases point, and where they have pointed."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from typing_extensions import TypedDict

from wordkin.manifest import Manifest
from wordkin.system.checksums import parse_checked, with_checksum

STATE, LIVE = "state.json", "live"
ALIAS = r"[A-Za-z][A-Za-z0-9._-]{0,63}"
_MOVES_KEPT = 1000  # of each alias


class Move(TypedDict):
    """`version` is null where the alias was removed. `at` is null where no time was recorded."""

    version: int | None
    at: str | None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class State:
    highest: int = 0  # no number up to this is used again
    aliases: dict[str, int] = field(default_factory=dict)
    history: dict[str, list[Move]] = field(default_factory=dict)
    is_partial: bool = False  # it was written in the place of a lost one, so an alias may be missing by accident

    @classmethod
    def parse(cls, text: bytes, has_version: Callable[[int], bool]) -> Self:
        """Raises ValueError. The version that is `arriving` is live from the moment that its folder exists."""
        try:
            stored = parse_checked(text, is_required=lambda found: "history" in found)
            state = cls(stored["highest"], stored["aliases"], stored.get("history", {}), "is_partial" in stored)
            numbers = [*state.aliases.values(), stored.get("arriving", 1), state.highest + 1]
            is_sound = all(type(number) is int and number > 0 for number in numbers)
            is_sound &= all(re.fullmatch(ALIAS, alias) for alias in state.aliases)
        except (LookupError, TypeError, AttributeError, RecursionError):
            is_sound = False
        if not is_sound:
            raise ValueError("it is not a state")
        if "arriving" in stored and has_version(stored["arriving"]):
            state.aliases[LIVE] = stored["arriving"]
            if "history" in stored:
                state.point(LIVE, stored["arriving"], at=None)
        return state

    def encode(self, arriving: int | None = None) -> bytes:
        stored: dict[str, Any] = asdict(self) | ({"arriving": arriving} if arriving else {})
        if not self.is_partial:
            del stored["is_partial"]
        return with_checksum(json.dumps(stored, indent=2).encode())

    def point(self, alias: str, version: int | None, at: str | None) -> None:
        """With no version, it removes the alias."""
        if version is None:
            self.aliases.pop(alias, None)
        else:
            self.aliases[alias] = version
        moves = self.history.get(alias, [])
        if not moves or moves[-1]["version"] != version:
            self.history[alias] = [*moves[1 - _MOVES_KEPT :], Move(version=version, at=at)]

    def reconstruct_history(self, manifests: Iterable[tuple[int, Manifest]]) -> None:
        """Each version's gate tells what was live when it was published, and its manifest whether it went live itself."""
        aliases = dict(self.aliases)
        for number, manifest in sorted(manifests, key=lambda pair: pair[0]):
            if (against := str(manifest["gate"].get("against")).partition("@")[2]).isdigit():
                self.point(LIVE, int(against), at=None)
            if manifest.get("went_live"):
                self.point(LIVE, number, at=None)
        for alias in {*aliases, *self.history}:
            self.point(alias, aliases.get(alias), at=None)

    @property
    def live_versions(self) -> list[int]:
        """Those that have been live, in the order that they were."""
        return [move["version"] for move in self.history.get(LIVE, ()) if move["version"]]

    def was_rolled_back(self, number: int) -> bool:
        """Whether an older version has been made live since this one last was."""
        newest_first = self.live_versions[::-1]
        return number in newest_first and min(newest_first[: newest_first.index(number) + 1]) < number
