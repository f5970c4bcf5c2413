"""How often two rows fall in one cluster, without a rows x rows matrix.

P = ZZ' / runs, for the sparse one-hot matrix Z of all the runs' clusters. Rows with the same label
in every run are interchangeable, so each such *pattern* is held once.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._simd.jit import kernel

NOISE = -1
ABSENT = -2  # From a run that did not draw the row, or in which it has no neighbour.
NOISE_RULES = ("exclude", "cluster")


class Coassociation:
    def __init__(self, votes: np.ndarray, counts: np.ndarray) -> None:
        """Take each pattern's cluster in each run (patterns, runs), and its number of rows."""
        self.votes = votes
        self.counts = counts
        present = votes != ABSENT
        self.n_present = present.sum(axis=1)
        self.diagonal = (votes >= 0).sum(axis=1) / np.maximum(self.n_present, 1)
        # When rows miss runs, each pair has a divisor of its own and P no longer factors.
        self.factors = bool((present.all(axis=1) | ~present.any(axis=1)).all())

    @classmethod
    def of(cls, run_labels: np.ndarray, noise: str) -> tuple["Coassociation", np.ndarray]:
        """Give the co-association of the patterns, and each row's pattern."""
        votes = np.array(run_labels.T, np.int32, order="C")
        if noise == "cluster":
            votes[votes >= NOISE] += 1
        whole_rows = votes.view(np.dtype((np.void, votes[0].nbytes))).ravel()
        _, first, pattern_of, counts = np.unique(whole_rows, True, True, True)
        return cls(votes[first], counts), pattern_of

    def take(self, patterns: np.ndarray) -> "Coassociation":
        return Coassociation(self.votes[patterns], self.counts[patterns])

    @cached_property
    def _one_hot(self) -> sparse.csr_array:
        offsets = np.cumsum([0, *np.maximum(self.votes.max(axis=0) + 1, 0)])
        clustered = self.votes >= 0
        columns = (self.votes + offsets[:-1])[clustered]
        starts = np.cumsum(np.append(0, clustered.sum(axis=1)))
        return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(self.votes), offsets[-1]))

    @cached_property
    def matrix(self) -> np.ndarray:
        return shares(self.votes)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        if not self.factors:
            return self.matrix @ vectors
        return self._one_hot @ (self._one_hot.T @ vectors) / self.votes.shape[1]

    def pooled_times(self, members: sparse.csr_array) -> sparse.csr_array:
        """As `times`, on sparse counts of rows. If rows miss runs, the pairs of a sum share one divisor."""
        together = (self._one_hot @ (self._one_hot.T @ members)).tocoo()
        patterns, columns = together.coords
        if self.factors:
            return sparse.csr_array(together / self.votes.shape[1])
        divisors = np.zeros(together.nnz)
        for present in (self.votes != ABSENT).T:
            divisors += present[patterns] * (present @ members)[columns]
        sums = together.data / divisors * members.sum(axis=0)[columns]
        return sparse.csr_array((sums, together.coords), together.shape)

    def components(self) -> list[np.ndarray]:
        """Give the sets of patterns that no run links to each other."""
        links = sparse.block_array([[None, self._one_hot], [self._one_hot.T, None]])
        component_of = connected_components(links, directed=False)[1][: len(self.votes)]
        order = np.argsort(component_of, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(component_of[order])) + 1)


@kernel
def shares(votes: np.ndarray) -> np.ndarray:
    """Give, for each two rows, the share of the runs with both in which they have one cluster."""
    n, n_runs = votes.shape
    matrix = np.empty((n, n))
    by_run = np.ascontiguousarray(votes.T)
    together = np.empty(n, np.int32)
    present = np.empty(n, np.int32)
    for i in range(n):
        together[:] = 0
        present[:] = 0
        for run in range(n_runs):
            own = votes[i, run]
            others = by_run[run]
            if own != ABSENT:
                for j in range(n):
                    together[j] += (others[j] == own) & (own >= 0)
                    present[j] += others[j] != ABSENT
        for j in range(n):
            matrix[i, j] = together[j] / max(present[j], 1)
    return matrix
