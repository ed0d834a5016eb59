"""An item's features: its categories, and the words of its titles. Each has a vector, as a word's n-grams do."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import Any

from wordkin.text.tokenizer import Tokenizer

_MOST_FEATURES = 24  # of an item, so that a long description doesn't slow training or drown the other fields
_LONGEST = 2000  # characters of a value that are read
# A version's features never change their meaning, so these rules are fixed.
_WORDS = Tokenizer(rules=2)


def features_of(fields: Mapping[str, Any]) -> list[str]:
    """As `title=mug`, `tags=Home & Garden`, `price=2.5` and `price~3`. The fields take turns, up to the limit."""
    by_field = [_of_field(name, value) for name, value in fields.items() if value is not None]
    in_turns = filter(None, chain.from_iterable(zip_longest(*by_field)))
    return list(islice(dict.fromkeys(in_turns), _MOST_FEATURES))


def _of_field(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(f"{name}={_spelled(element)}" for element in value[:_MOST_FEATURES] if element is not None)
    return _of_value(name, value)


@lru_cache(maxsize=4096, typed=True)
def _of_value(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(f"{name}={word}" for word in _WORDS.split(_spelled(value)))
    if isinstance(value, bool) or value <= 0:
        return (f"{name}={_spelled(value)}",)
    # A number may be a category's id or a size, so it counts both as itself and as its half of an octave.
    return f"{name}={_spelled(value)}", f"{name}~{math.floor(2 * math.log2(value))}"


def _spelled(value: Any) -> str:
    if isinstance(value, str):
        return value[:_LONGEST].replace("\0", " ")
    return str(value) if isinstance(value, bool) else f"{value:.15g}"
