"""Reused memory is never shared by two arrays that are alive."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from skdreval._runtime.buffers import MOST_BYTES_PER_THREAD, empty_block, held_bytes, release_buffers

SHAPE = (40, 500)


@pytest.fixture(autouse=True)
def no_buffers():
    release_buffers()


@pytest.mark.parametrize("shape", [0, (0, 3), 7, np.int64(20_000), SHAPE, (np.int64(40), 500), 2**26])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, bool])
def test_a_block_is_like_an_empty_array(shape, dtype):
    block = empty_block(shape, dtype)
    expected = np.empty(shape, dtype)
    assert (block.shape, block.dtype) == (expected.shape, expected.dtype)
    assert block.flags.carray


def test_the_memory_of_a_dropped_block_is_used_again():
    address = empty_block(SHAPE).ctypes.data
    held = held_bytes()
    assert empty_block((41, 499)).ctypes.data == address
    assert held_bytes() == held > 0


@pytest.mark.parametrize(
    "view",
    [
        lambda block: block,
        lambda block: block.T[::2][1:],
        lambda block: block.ravel().view(np.int64),
        memoryview,
        numba.njit(lambda block: block[1:]),
    ],
    ids=["itself", "slices", "other type", "memoryview", "from a kernel"],
)
def test_any_view_keeps_the_memory(view):
    kept = view(empty_block(SHAPE))
    assert not np.shares_memory(kept, empty_block(SHAPE))


def test_blocks_keep_their_values_whatever_comes_and_goes():
    def work(seed):
        rng = np.random.default_rng(seed)
        alive = {}
        for number in range(200):
            block = empty_block(rng.integers(8000, 70_000))
            block[:] = number
            alive[rng.integers(6)] = number, block[1:]
            assert all((block == value).all() for value, block in alive.values())
        return [block for _, block in alive.values()]

    with ThreadPoolExecutor(2) as pool:
        blocks = list(itertools.chain(*pool.map(work, range(4))))
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(blocks, 2))


def test_a_thread_holds_a_bounded_amount():
    blocks = [empty_block(2**20) for _ in range(12)]
    for number, block in enumerate(blocks):
        block[0] = number
    assert 0 < held_bytes() <= MOST_BYTES_PER_THREAD
    release_buffers()
    assert held_bytes() == 0
    assert [block[0] for block in blocks] == list(range(12))
