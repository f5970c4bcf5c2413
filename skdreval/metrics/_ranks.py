"""The ranks of all distances, by sorting: for the R_NX curve and for Spearman's correlation."""

import numpy as np

from skdreval._simd.jit import inlined, kernel

# Where a row stands as k grows: not yet among the k nearest, tied with the k-th, or surely among them.
_BEYOND = 0
_TIED = 1
_WITHIN = 2


@inlined
def _tagged(bits: int, top: int, tag: int, tag_bits: int) -> np.uint64:
    """Pack a key's bits and a tag in one integer that sorts by both. Sorting beats argsort many times over.

    The key keeps 256 octaves below `top`, the bits of the largest key, and as many digits as fit.
    """
    lowest = max(top - (1 << 60) + 1, 0)
    above_lowest = np.uint64(max(bits, lowest) - lowest)
    digits = (above_lowest << np.uint64(4)) >> np.uint64(tag_bits)
    return (digits << np.uint64(tag_bits)) | np.uint64(tag)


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


@inlined
def _end_of_tie(packed: np.ndarray, start: int, tag_bits: int) -> int:
    end = start + 1
    while end < len(packed) and (packed[end] ^ packed[start]) >> np.uint64(tag_bits) == 0:
        end += 1
    return end


def rnx_curve(original: np.ndarray, embedded: np.ndarray, own: int) -> np.ndarray:
    """Give R_NX of row `own` at each k from 1 to n - 2, from its keys to all rows in either space."""
    original = np.delete(original, own)
    embedded = np.delete(embedded, own)
    if original[0] == original[-1] and original.min() == original.max():
        return np.full(len(original) - 1, float(embedded.min() == embedded.max()))
    tag_bits = len(original).bit_length()
    by_embedding = _sorted_with_positions(embedded, tag_bits)
    embedded_order = (by_embedding & np.uint64(2**tag_bits - 1)).view(np.int64)
    by_data = _sorted_with_positions(original[embedded_order], tag_bits)
    curve = np.zeros(len(original))
    if _has_ties(by_data, tag_bits) or _has_ties(by_embedding, tag_bits):
        _fill_tied_curve(by_data, by_embedding, tag_bits, curve)
    else:
        _fill_untied_curve(by_data, tag_bits, curve)
    return curve[:-1]


@kernel
def _has_ties(packed: np.ndarray, tag_bits: int) -> bool:
    ties = 0
    for i in range(len(packed) - 1):
        ties += (packed[i] ^ packed[i + 1]) >> np.uint64(tag_bits) == 0
    return ties > 0


@inlined
def _gain_over_chance(shared: float, best: float, k: int, n: int) -> float:
    """Put a number of shared neighbours on a scale from chance, 0, to the best that the data allow, 1."""
    return (shared * n - k * k) / (best * n - k * k)


@kernel
def _fill_untied_curve(by_data: np.ndarray, tag_bits: int, curve: np.ndarray) -> None:
    """The tags of `by_data` are places in the embedding's order."""
    n = len(by_data)
    mask = np.uint64((1 << tag_bits) - 1)
    entering = np.zeros(n, np.int32)
    for place in range(n):
        entering[max(np.uint64(place), by_data[place] & mask)] += 1
    shared = 0
    for place in range(n - 1):
        shared += entering[place]
        curve[place] = _gain_over_chance(shared, place + 1, place + 1, n)


@inlined
def _advance(states: np.ndarray, counts: np.ndarray, row: int, side: int) -> None:
    counts[states[row, 0], states[row, 1]] -= 1
    states[row, side] += 1
    counts[states[row, 0], states[row, 1]] += 1


@kernel
def _fill_tied_curve(by_data: np.ndarray, by_embedding: np.ndarray, tag_bits: int, curve: np.ndarray) -> None:
    """Let k grow, and keep count of the rows in each pair of states, in the data and in the embedding."""
    n = len(by_data)
    mask = np.uint64((1 << tag_bits) - 1)
    states = np.full((n, 2), _BEYOND, np.uint8)
    counts = np.zeros((3, 3), np.int64)
    data_start = data_end = embedded_start = embedded_end = 0
    for k in range(1, n):
        if k > data_end:
            next_end = _end_of_tie(by_data, data_end, tag_bits)
            for place in range(data_start, next_end):  # The last tie is now within, and the next one is tied.
                _advance(states, counts, by_data[place] & mask, 0)
            data_start = data_end
            data_end = next_end
        if k > embedded_end:
            next_end = _end_of_tie(by_embedding, embedded_end, tag_bits)
            for place in range(embedded_start, next_end):
                _advance(states, counts, place, 1)
            embedded_start = embedded_end
            embedded_end = next_end
        data_share = (k - data_start) / (data_end - data_start)
        embedded_share = (k - embedded_start) / (embedded_end - embedded_start)
        shared = counts[_WITHIN, _WITHIN] + data_share * embedded_share * counts[_TIED, _TIED]
        shared += data_share * counts[_TIED, _WITHIN] + embedded_share * counts[_WITHIN, _TIED]
        best = data_start + data_share * data_share * (data_end - data_start)
        if data_end - data_start < n:  # Keys too small to be told apart can leave one tie.
            curve[k - 1] = _gain_over_chance(shared, best, k, n)


@kernel
def _swap_in_ranks(packed: np.ndarray, other_bits: np.ndarray, top: int, tag_bits: int) -> float:
    """Turn sorted (key, position) into (other key, doubled mid-rank). Give the ranks' sum of squares."""
    n = len(packed)
    mask = np.uint64((1 << tag_bits) - 1)
    start = 0
    squares = 0.0
    while start < n:
        end = _end_of_tie(packed, start, tag_bits)
        for i in range(start, end):
            packed[i] = _tagged(other_bits[packed[i] & mask], top, start + end, tag_bits)
        squares += (end - start) * float(start + end - n) ** 2
        start = end
    return squares


@kernel
def _rank_products(packed: np.ndarray, tag_bits: int) -> tuple[float, float]:
    n = len(packed)
    mask = np.uint64((1 << tag_bits) - 1)
    start = 0
    products = 0.0
    squares = 0.0
    while start < n:
        end = _end_of_tie(packed, start, tag_bits)
        others = 0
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
