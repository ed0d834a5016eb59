"""word2vec's Huffman tree, in which a frequent word has a short path. `wordkin.search.hierarchical` says how it is stored."""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.system.simd import kernel


class Tree(NamedTuple):
    """The word `w` is reached by the turns `turns[starts[w] : starts[w + 1]]`, each `2 * a node + a side`."""

    links: Ints
    starts: Ints
    turns: Ints
    parent_nodes: Ints  # the number that each node of the parent's tree has now

    def spread_over_nodes(self, of_words: Array) -> Array:
        """For each row of W', the sum of a value over the words under its node."""
        return np.bincount(self.turns >> 1, np.repeat(of_words, np.diff(self.starts)), len(of_words))


def huffman_tree(counts: Array, parent_links: Ints | None = None, parent_rows: Ints | None = None) -> Tree:
    """A parent's tree stays whole, as one branch, so that its nodes keep their meaning."""
    words = len(counts)
    children = np.empty((words - 1, 2), np.int64)  # a word is its row, and the node `n` is `words + n`
    branches, weights, kept = np.arange(words), counts.astype(float), 0
    if parent_links is not None and parent_rows is not None and (kept := len(parent_rows) - 1):
        children.reshape(-1)[parent_links[1:]] = np.append(words + np.arange(1, kept), parent_rows)
        branches = np.append(np.delete(branches, parent_rows), words)
        weights = np.append(np.delete(weights, parent_rows), weights[parent_rows].sum())
    order = np.argsort(weights, kind="stable")
    root = _join_lightest(branches[order], weights[order], children, kept)
    links, numbers = _number_by_level(children, root)
    starts, turns = _paths(links)
    return Tree(links, starts, turns, parent_nodes=numbers[:kept])


@kernel
def _join_lightest(branches: Ints, weights: Floats, children: Ints, first: int) -> int:
    """Fills `children` from the node `first` on, and returns the root. `weights` rise, and so do the new nodes'."""
    words, joined = len(children) + 1, np.zeros(len(children))
    branch, node = 0, first
    for new in range(first, len(children)):
        for side in range(2):
            if branch < len(branches) and (node == new or weights[branch] <= joined[node]):
                children[new, side], weight, branch = branches[branch], weights[branch], branch + 1
            else:
                children[new, side], weight, node = words + node, joined[node], node + 1
            joined[new] += weight
    return len(children) - 1 if first < len(children) else 0


@kernel
def _number_by_level(children: Ints, root: int) -> tuple[Ints, Ints]:
    """The links, and each node's new number."""
    nodes = len(children)
    links, numbers = np.full(2 * nodes + 1, -1, np.int32), np.zeros(nodes, np.int64)
    queue, size = np.full(nodes, root), 1
    for number in range(nodes):
        numbers[queue[number]] = number
        for side in range(2):
            child = children[queue[number], side]
            if child <= nodes:
                links[nodes + child] = 2 * number + side
            else:
                links[size], queue[size], size = 2 * number + side, child - nodes - 1, size + 1
    return links, numbers


@kernel
def _paths(links: Ints) -> tuple[Ints, Ints]:
    nodes, depths = len(links) // 2, np.zeros(len(links), np.int32)
    for at in range(1, len(links)):
        depths[at] = depths[links[at] >> 1] + 1
    starts = np.zeros(nodes + 2, np.int32)
    starts[1:] = np.cumsum(depths[nodes:])
    turns = np.empty(starts[-1], np.int32)
    for word in range(nodes + 1):
        link = links[nodes + word]
        for at in range(starts[word + 1] - 1, starts[word] - 1, -1):
            turns[at], link = link, links[link >> 1]
    return starts, turns
