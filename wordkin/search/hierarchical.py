"""The binary tree of a hierarchical softmax, and the words' probabilities from the scores of its nodes.

A tree over V words has V - 1 nodes, numbered level by level from the root. It is stored as `links`: for each node and
then for each word, `2 * its parent + its side`. A node's score is the log odds of its side 1. The root's link is -1.
"""

from collections.abc import Iterator

import numpy as np

from wordkin.arrays import Floats, Ints


def levels(links: Ints) -> Iterator[slice]:
    """The nodes of each level under the root."""
    nodes, start = links[: len(links) // 2], 1
    while start < len(nodes):
        stop = int(nodes.searchsorted(2 * start))
        yield slice(start, stop)
        start = stop


def log_probabilities(links: Ints, scores: Floats) -> Floats:
    """Of each word. `scores` may have a further place after the nodes'."""
    nodes = len(links) // 2
    if not nodes:
        return np.zeros(1, np.float32)
    reached = np.empty((nodes, 2), np.float32)  # the log chance of each side of each node
    reached[:, 0] = -np.maximum(scores[:nodes], 0) - np.log1p(np.exp(-np.abs(scores[:nodes])))
    reached[:, 1] = reached[:, 0] + scores[:nodes]
    for level in levels(links):
        reached[level] += reached.take(links[level])[:, None]
    return reached.take(links[nodes:])
