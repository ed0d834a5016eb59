"""How the aliases of a store and of a backup are brought together."""

from copy import deepcopy
from typing import Literal

from wordkin.errors import Damaged
from wordkin.store.state import State, now

Mode = Literal["backup", "repair", "rewind"]


def alias_moves(source: State, target: State, mode: Mode) -> dict[str, int | None]:
    """Where each of the target's aliases is to point, or None if it is to go."""
    if mode == "repair":
        # An alias that the target has no history of is missing, unless an earlier format deleted it and left no record.
        return {
            alias: number
            for alias, number in source.aliases.items()
            if alias not in target.history and (target.is_partial or source.history[alias][-1]["at"])
        }
    known = source.history if source.is_partial else {*source.history, *target.aliases}
    return {
        alias: source.aliases.get(alias) for alias in known if source.aliases.get(alias) != target.aliases.get(alias)
    }


def merged_state(name: str, source: State, target: State, mode: Mode, versions: set[int]) -> State:
    """What the target's state becomes. `versions` are those that it has."""
    state, moves = deepcopy(target), alias_moves(source, target, mode)
    if missing := set(filter(None, moves.values())) - versions:
        raise Damaged(f"The aliases of {name} stay as they were, because one names the missing {name}@{min(missing)}.")
    # A backup takes the store's history. A store keeps its own, and adds these moves to it.
    state.history = state.history | source.history if mode == "backup" else source.history | state.history
    for alias, number in moves.items():
        state.point(alias, number, now())
    for alias in state.history.keys() - state.aliases.keys():
        state.point(alias, None, at=None)
    state.highest, state.is_partial = max(state.highest, source.highest), False
    return state
