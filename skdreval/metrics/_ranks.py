"""Ranks of distances, with the one tie rule of all measures.

A row's nearest other row has rank 1. In the embedding, equal distances are ranked by row order. In
the data they are ranked as in the embedding: where the data do not say which row is nearer, the
embedding cannot be wrong. So the identity scores 1, and ties in the data do not make row order matter.
"""

from typing import Any

import numpy as np

from skdreval._base.jit import inlined, kernel


@inlined
def _count_below(keys: np.ndarray, limit: float) -> tuple[int, int]:
    below = equal = 0
    for j in range(len(keys)):
        below += keys[j] < limit
        equal += keys[j] == limit
    return below, equal


def ranks_of(keys: np.ndarray, tie_keys: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Rank some `columns` of each row by counting, with no sort. The row's own key must be the lowest."""
    ranks, ties = np.zeros(columns.shape, np.int64), np.zeros(columns.shape, np.int64)
    _count_ranks(keys, tie_keys, columns, ranks, ties)
    return ranks


@kernel
def _count_ranks(keys: Any, tie_keys: Any, columns: Any, ranks: Any, ties: Any) -> None:
    stretch = 4096  # Stays in the cache for all the columns.
    for i in range(len(keys)):
        row, tie_row = keys[i], tie_keys[i]
        for start in range(0, len(row), stretch):
            part = row[start : start + stretch]
            for c in range(columns.shape[1]):
                below, equal = _count_below(part, row[columns[i, c]])
                ranks[i, c] += below
                ties[i, c] += equal
        for c in range(columns.shape[1]):
            if ties[i, c] > 1:
                column, ahead = columns[i, c], 0
                key, tie_key = row[column], tie_row[column]
                for j in range(len(row)):
                    first = (tie_row[j] < tie_key) | ((tie_row[j] == tie_key) & (j < column))
                    ahead += (row[j] == key) & first
                ranks[i, c] += ahead


@inlined
def _tagged(bits: int, top: int, tag: int, tag_bits: int) -> Any:
    """Pack a key's bits and a tag in one integer that sorts by both. Sorting beats argsort many times over.

    The key keeps 256 octaves below `top`, the bits of the largest key, and as many digits as fit.
    """
    kept = np.uint64(max(bits, max(top - (1 << 60) + 1, 0)) - max(top - (1 << 60) + 1, 0))
    return ((kept << np.uint64(4)) >> np.uint64(tag_bits) << np.uint64(tag_bits)) | np.uint64(tag)


@kernel
def _tag_with_position(bits: np.ndarray, top: int, tag_bits: int) -> None:
    for i in range(len(bits)):
        bits[i] = _tagged(bits[i], top, i, tag_bits)


def _sorted_with_positions(keys: np.ndarray, tag_bits: int) -> np.ndarray:
    """Overwrite `keys`, none negative, by the sorted integers that pack each with its position."""
    _tag_with_position(keys.view(np.int64), _top(keys), tag_bits)
    packed = keys.view(np.uint64)
    packed.sort()
    return packed


def _top(keys: np.ndarray) -> int:
    return int(keys.max().view(np.int64)) | (2**52 - 1)


def embedded_ranks(original: np.ndarray, embedded: np.ndarray, own: int) -> np.ndarray:
    """Give the other rows' ranks from row `own` in the embedding, in the order of their ranks in the data."""
    original, embedded = np.delete(original, own), np.delete(embedded, own)
    tag_bits = len(original).bit_length()
    mask = np.uint64(2**tag_bits - 1)
    by_embedding = (_sorted_with_positions(embedded, tag_bits) & mask).view(np.int64)
    return (_sorted_with_positions(original[by_embedding], tag_bits) & mask).view(np.int64) + 1


@inlined
def _end_of_tie(packed: np.ndarray, start: int, tag_bits: int) -> int:
    end = start + 1
    while end < len(packed) and (packed[end] ^ packed[start]) >> np.uint64(tag_bits) == 0:
        end += 1
    return end


@kernel
def _swap_in_ranks(packed: np.ndarray, other_bits: np.ndarray, top: int, tag_bits: int) -> float:
    """Turn sorted (key, position) into (other key, doubled mid-rank). Give the ranks' sum of squares."""
    n, mask, start, squares = len(packed), np.uint64((1 << tag_bits) - 1), 0, 0.0
    while start < n:
        end = _end_of_tie(packed, start, tag_bits)
        for i in range(start, end):
            packed[i] = _tagged(other_bits[packed[i] & mask], top, start + end, tag_bits)
        squares += (end - start) * float(start + end - n) ** 2
        start = end
    return squares


@kernel
def _rank_products(packed: np.ndarray, tag_bits: int) -> tuple[float, float]:
    n, mask, start, products, squares = len(packed), np.uint64((1 << tag_bits) - 1), 0, 0.0, 0.0
    while start < n:
        end, others = _end_of_tie(packed, start, tag_bits), 0
        for i in range(start, end):
            others += int(np.int64(packed[i] & mask)) - n
        products += float(start + end - n) * others
        squares += (end - start) * float(start + end - n) ** 2
        start = end
    return products, squares


def rank_moments(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Give the covariance and the two variances of the mid-ranks, scaled by the count. Overwrites `a`."""
    tag_bits = (2 * len(a)).bit_length()
    packed = _sorted_with_positions(a, tag_bits)
    a_squares = _swap_in_ranks(packed, b.view(np.int64), _top(b), tag_bits)
    packed.sort()
    products, b_squares = _rank_products(packed, tag_bits)
    return np.array([products, a_squares, b_squares]) / float(len(a)) ** 3
