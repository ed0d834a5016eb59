"""What reading a corpus found."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    rows: int = 0  # lines of text, lists of tokens, or rows of a table
    left_out: Counter[str] = field(default_factory=Counter)  # by reason, which completes "3 rows that ..."
    same_time: int = 0  # events that have the time of the one before them in their session
