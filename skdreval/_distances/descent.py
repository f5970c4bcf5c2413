"""Approximate neighbours: random projection trees, then neighbour descent (Dong, Charikar and Li, 2011).

In a round each row reads the last round's graph and writes only its own list. So the kernels are serial,
blocks of rows can go to any number of threads, and the result is the same.
"""

import numba
import numpy as np

from skdreval._runtime.threads import map_threads
from skdreval._simd.jit import inlined, kernel

# For each row, from near to far: its neighbours, their keys, and whether each came in the last round.
_Graph = tuple[np.ndarray, np.ndarray, np.ndarray]

_TREES = 8
_MOST_ROUNDS = 20
_LEAST_CHANGE = 0.005  # The share of neighbours that a round must replace to be worth another.
_ROWS_PER_TASK = 2048


def descend(points: np.ndarray, width: int) -> np.ndarray:
    """Give about the `width` nearest other rows of each row, from near to far. There must be more rows."""
    n = len(points)
    rng = np.random.default_rng(0)
    leaf_size = 2 * width + 2  # Halves of more hold a full list for each of their rows.
    # In a tree's order, rows that are compared lie near each other in memory.
    order, _ = _grow_tree(points, leaf_size, rng.random(2 * n))
    points = points[order]
    indices = np.full((n, width), -1, np.int32)
    keys = np.full((n, width), np.inf, points.dtype)
    is_new = np.ones((n, width), bool)
    graph = (indices, keys, is_new)
    for _ in range(_TREES):
        tree = _grow_tree(points, leaf_size, rng.random(2 * n))
        _search_tree(points, tree, graph)
    for _ in range(_MOST_ROUNDS):
        if _improve(points, graph) < _LEAST_CHANGE:
            break
    neighbors = np.empty((n, width), np.int32)
    neighbors[order] = order[indices]
    return neighbors


def _search_tree(points: np.ndarray, tree: np.ndarray, graph: _Graph) -> None:
    """Offer each row the other rows of its leaf."""
    order, is_start = tree
    bounds = np.append(np.flatnonzero(is_start), len(order))
    step = max(1, _ROWS_PER_TASK * len(bounds) // len(order))
    tasks = [bounds[first : first + step + 1] for first in range(0, len(bounds) - 1, step)]
    map_threads(lambda leaves: _search_leaves(points, order, leaves, graph), tasks)


def _improve(points: np.ndarray, graph: _Graph) -> float:
    """Offer each row its neighbours' neighbours, and give the share of them that is new."""
    indices, keys, is_new = graph
    n = len(points)
    links = _links(indices, keys, is_new)
    is_new[:] = False

    def visit(first: int) -> None:
        _visit(points, links, graph, first, min(first + _ROWS_PER_TASK, n))

    map_threads(visit, range(0, n, _ROWS_PER_TASK))
    return float(is_new.mean())


@numba.njit(forceinline=True, fastmath={"reassoc", "contract"})  # Only a sum in any order can use vectors.
def _key(points: np.ndarray, i: int, j: int) -> float:
    first = np.uint64(i)
    second = np.uint64(j)
    total = points.dtype.type(0)
    for column in range(np.uint64(points.shape[1])):
        gap = points[first, column] - points[second, column]
        total += gap * gap
    return total


@inlined
def _insert(indices: np.ndarray, keys: np.ndarray, is_new: np.ndarray, i: int, j: int, key: float) -> None:
    """Put `j` into the sorted list of `i`, in place of its last."""
    place = indices.shape[1] - 1
    while place > 0 and keys[i, place - 1] > key:
        indices[i, place] = indices[i, place - 1]
        keys[i, place] = keys[i, place - 1]
        is_new[i, place] = is_new[i, place - 1]
        place -= 1
    indices[i, place] = j
    keys[i, place] = key
    is_new[i, place] = True


@kernel
def _grow_tree(points: np.ndarray, leaf_size: int, draws: np.ndarray) -> np.ndarray:
    """Halve the rows along lines through two of them. Give their order, and under it 1 where a leaf starts."""
    n = len(points)
    tree = np.zeros((2, n), np.int32)
    order = tree[0]
    for i in range(n):
        order[i] = i
    spans = [(0, n)]
    drawn = 0
    while spans:
        start, stop = spans.pop()
        size = stop - start
        if size <= leaf_size:
            tree[1, start] = 1
            continue
        rows = order[start:stop].copy()
        first = int(draws[drawn] * size)
        second = (first + 1 + int(draws[drawn + 1] * (size - 1))) % size
        drawn += 2
        sides = np.empty(size)
        for i in range(size):
            sides[i] = _key(points, rows[i], rows[first]) - _key(points, rows[i], rows[second])
        for i, place in enumerate(np.argsort(sides, kind="mergesort")):
            order[start + i] = rows[place]
        spans.append((start, start + size // 2))
        spans.append((start + size // 2, stop))
    return tree


@kernel
def _search_leaves(points: np.ndarray, order: np.ndarray, bounds: np.ndarray, graph: _Graph) -> None:
    indices, keys, is_new = graph
    seen_by = np.full(len(points) + 1, -1, np.int32)  # The last is for the -1 of an empty place.
    for leaf in range(len(bounds) - 1):
        rows = order[bounds[leaf] : bounds[leaf + 1]]
        for i in rows:
            seen_by[i] = i
            for j in indices[i]:
                seen_by[j] = i
            for j in rows:
                if seen_by[j] != i:
                    key = _key(points, i, j)
                    if key < keys[i, -1]:
                        _insert(indices, keys, is_new, i, j, key)


@kernel
def _links(indices: np.ndarray, keys: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """List each row's neighbours, and as many rows that have it as theirs, then -1.

    A link is `2 * row + is_new`, so that one read gives both.
    """
    n, width = indices.shape
    links = np.full((n, 2 * width), -1, np.int32)
    counts = np.full(n, width)
    for place in range(width):  # The nearest are served first.
        for i in range(n):
            j = indices[i, place]
            links[i, place] = 2 * j + is_new[i, place]
            is_mutual = keys[i, place] < keys[j, -1]
            if counts[j] < 2 * width and not is_mutual:
                links[j, counts[j]] = 2 * i + is_new[i, place]
                counts[j] += 1
    return links


@kernel
def _visit(points: np.ndarray, links: np.ndarray, graph: _Graph, first: int, stop: int) -> None:
    """Offer each of these rows the rows that are one or two links away.

    A candidate is always written, but counted only if unseen, which needs no branch.
    """
    indices, keys, is_new = graph
    seen_by = np.full(len(points), -1, np.int32)
    candidates = np.empty(links.shape[1] * (links.shape[1] + 1) + 1, np.int32)
    for i in range(first, stop):
        seen_by[i] = i
        for j in indices[i]:
            seen_by[j] = i
        count = 0
        for link in links[i]:
            if link < 0:
                break
            neighbor = link >> 1
            candidates[count] = neighbor
            count += seen_by[neighbor] != i
            seen_by[neighbor] = i
            for onward in links[neighbor]:
                if onward < 0:
                    break
                either_is_new = (link | onward) & 1
                if either_is_new:  # Two old links were followed in an earlier round.
                    candidate = onward >> 1
                    candidates[count] = candidate
                    count += seen_by[candidate] != i
                    seen_by[candidate] = i
        for j in candidates[:count]:
            key = _key(points, i, j)
            if key < keys[i, -1]:
                _insert(indices, keys, is_new, i, j, key)


@kernel
def listed_keys(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Give each row's squared distances to the rows in its list."""
    keys = np.empty(indices.shape)
    for i in range(len(indices)):
        for place in range(indices.shape[1]):
            keys[i, place] = _key(points, i, indices[i, place])
    return keys
