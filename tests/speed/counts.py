"""Sparse counts like those of texts or of single cells, of any size."""

import numpy as np
from scipy import sparse

_TOPICS = 100
_GROUPS = 25


def sparse_counts(n, d, *, length=300, seed=0):
    """Give `n` rows of about `length` counts in `d` columns, from a topic model, and each row's group.

    The columns' frequencies follow Zipf's law. Each topic raises a fiftieth of them. A group favours a few
    topics, and each of its rows mixes those in its own way. Groups and rows differ in size.
    """
    rng = np.random.default_rng(seed)
    frequencies = rng.permutation(1 / (np.arange(d) + 10))
    topics = frequencies * np.where(rng.random((_TOPICS, d)) < 0.02, rng.lognormal(3.5, 1, (_TOPICS, d)), 1)
    topics /= topics.sum(axis=1, keepdims=True)
    favoured = rng.dirichlet(np.full(_TOPICS, 0.05), _GROUPS)
    groups = rng.choice(_GROUPS, n, p=rng.dirichlet(np.full(_GROUPS, 3)))
    mixtures = rng.gamma(5 * favoured[groups] + 0.005)
    lengths = length * rng.lognormal(-0.125, 0.5, (n, 1))
    draws = rng.poisson(lengths * mixtures / mixtures.sum(axis=1, keepdims=True))
    rows = np.concatenate([np.repeat(np.arange(n, dtype=np.int32), counts) for counts in draws.T])
    columns = [rng.choice(d, counts.sum(), p=topic) for counts, topic in zip(draws.T, topics, strict=True)]
    entries = np.ones(len(rows), np.float32), (rows, np.concatenate(columns, dtype=np.int32))
    return sparse.csr_array(entries, (n, d)), groups
