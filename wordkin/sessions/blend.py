"""How a session model scores an item: a weighted sum of a few features, whose weights a run fits on held-out sessions.

The first four are scanned for every item. The others are zero but for a few items, so the best items are among those
few and the scan's best. That holds only because `follows` has no negative weight.
"""

from typing_extensions import TypedDict

FEATURES = (
    "session",  # the cosine with the session's vector, in which older items fade
    "last",  # the cosine with its last item
    "popular",  # log of the item's count
    "recent",  # log of its count of late
    "follows",  # log of how often it has followed the session's items
    "repeat",  # 1 for an item of the session
    "repeat_last",  # 1 for its last item
    "repeat_recency",  # log of the sum of 1 / age over the item's places in the session
)
SESSION, LAST, POPULAR, RECENT, FOLLOWS, REPEAT, REPEAT_LAST, REPEAT_RECENCY = range(len(FEATURES))


class Blend(TypedDict):
    """Each item of a session weighs `fading` times the one after it. Unless `ordered`, all weigh alike."""

    ordered: bool
    fading: float
    weights: dict[str, float]
