"""Ward's clustering of neighbouring superpixels into a tree of ever larger regions."""

from dataclasses import dataclass

import numpy as np

from sidelight.jit import compiled

FLOOR = 30
_NONE = 2**63 - 1


@dataclass(frozen=True)
class Tree:
    """A binary tree, or several if the image is cut in pieces. Children precede their parents.

    Attributes
    ----------
    parents : (m,) index of each node's parent; -1 for a root. The first nodes are the leaves.
    sizes : (m,) pixels in each node.
    means : (m, d) its mean features.
    costs : (m,) what merging it with its sibling added to the squared error; 0 for a root.
    """

    parents: np.ndarray
    sizes: np.ndarray
    means: np.ndarray
    costs: np.ndarray


def neighbours(labels: np.ndarray, count: int) -> np.ndarray:
    """The pairs (e, 2) of labels below `count` that touch, each pair once, lower label first."""
    codes = np.empty(2 * labels.size + 1, np.int64)
    found = _touching(labels, codes)
    found = _first_met(codes[:found], count, np.full(count + 1, -1))
    pairs = np.empty((found, 2), np.int64)
    return pairs[: _distinct_pairs(np.sort(codes[:found]), pairs)]


def ward_tree(looks: np.ndarray, content: np.ndarray, sizes: np.ndarray, pairs: np.ndarray) -> Tree:
    """Merge touching nodes, cheapest first.

        cost = n_a n_b / (n_a + n_b) · (|Δlooks|² + F) · (|Δcontent|² + 1)

    Content multiplies Ward's cost and is not added to it: deep features are coarse, and alone they
    would draw a halo around each object, where nothing can be seen. The floor F makes flat areas
    merge evenly. Each round merges every pair of nodes that are each other's cheapest neighbour,
    which needs no priority queue.

    Parameters
    ----------
    looks, content : (n, d) and (n, c), the leaves' mean features; c may be 0.
    sizes : (n,) their pixel counts.
    pairs : (e, 2) the leaves that touch.
    """
    leaves, split = looks.shape
    means = np.zeros((2 * leaves, split + content.shape[1]), np.float32)
    weights, costs = np.zeros((2, 2 * leaves), np.float32)
    means[:leaves, :split], means[:leaves, split:], weights[:leaves] = looks, content, sizes
    parents, pair_costs = np.full(2 * leaves, -1), np.full(len(pairs), -1, np.float32)
    cheapest, ends = np.full(2 * leaves, _NONE), pairs.astype(np.uint32)
    nodes = _merge(means, split, weights, ends, pair_costs, cheapest, parents, costs)
    return Tree(parents[:nodes], weights[:nodes], means[:nodes], costs[:nodes])


@compiled()
def _touching(labels: np.ndarray, codes: np.ndarray) -> int:
    """List the labels on either side of each border as low · 2³² + high, with no branch."""
    height, width = labels.shape
    found = 0
    for y in range(height):
        row, below = labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):
            here = row[x]
            for other in (row[np.uint64(min(x + 1, width - 1))], below[x]):
                codes[np.uint64(found)] = np.int64(min(here, other)) << 32 | max(here, other)
                found += other != here
    return found


@compiled()
def _first_met(codes: np.ndarray, count: int, latest: np.ndarray) -> int:
    """Move the codes of labels below `count` to the front, leaving out most repeats."""
    found = 0
    for code in codes:
        low, high = np.uint32(code >> 32), np.uint32(code)
        codes[np.uint64(found)] = code
        found += (high < count) & (latest[low] != high)
        latest[low] = high
    return found


@compiled()
def _distinct_pairs(codes: np.ndarray, pairs: np.ndarray) -> int:
    found = 0
    for i in range(len(codes)):
        if i == 0 or codes[i] != codes[i - 1]:
            pairs[found, 0], pairs[found, 1] = codes[i] >> 32, np.uint32(codes[i])
            found += 1
    return found


@compiled(fastmath={"reassoc"})
def _merge(
    means: np.ndarray,
    split: int,
    sizes: np.ndarray,
    pairs: np.ndarray,
    pair_costs: np.ndarray,
    cheapest: np.ndarray,
    parents: np.ndarray,
    costs: np.ndarray,
) -> int:
    """Fill in the tree and return its number of nodes. A negative pair cost is out of date.

    A node's `cheapest` has the bits of that pair's cost above its number, so that a minimum finds
    it. Such choices are made without a branch, since none could be predicted.
    """
    nodes, live, bits = len(means) // 2, len(pairs), pair_costs.view(np.int32)
    while live:
        for e in range(live):
            a, b = pairs[e, 0], pairs[e, 1]
            if pair_costs[e] < 0:
                looks, content = np.float32(FLOOR), np.float32(1)
                for c in range(means.shape[1]):
                    square = (means[a, c] - means[b, c]) * (means[a, c] - means[b, c])
                    looks += square if c < split else np.float32(0)
                    content += np.float32(0) if c < split else square
                pair_costs[e] = looks * content * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
            rank = np.int64(bits[e]) << 32 | e
            cheapest[a], cheapest[b] = min(cheapest[a], rank), min(cheapest[b], rank)
        for e in range(live):
            a, b, rank = pairs[e, 0], pairs[e, 1], np.int64(bits[e]) << 32 | e
            if (cheapest[a] ^ rank) | (cheapest[b] ^ rank) == 0:
                sizes[nodes] = sizes[a] + sizes[b]
                share = sizes[b] / sizes[nodes]
                for c in range(means.shape[1]):
                    means[nodes, c] = means[a, c] + share * (means[b, c] - means[a, c])
                parents[a] = parents[b] = nodes
                costs[a] = costs[b] = pair_costs[e]
                nodes += 1
        kept = 0
        for e in range(live):
            a, b = pairs[e, 0], pairs[e, 1]
            cheapest[a] = cheapest[b] = _NONE
            new_a, new_b = max(parents[a], np.int64(a)), max(parents[b], np.int64(b))
            pairs[kept, 0], pairs[kept, 1] = new_a, new_b
            bits[kept] = bits[e] | ((a - new_a) | (b - new_b)) & -(
                2**31
            )  # the sign, if either grew
            kept += new_a != new_b
        live = kept
    return nodes
