"""Probabilistic sparse matrix factorisation (Dueck, Morris and Frey, 2005)."""

import numpy as np
from scipy.special import entr, softmax

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps
from skdreval._validation.parameters import check_count
from skdreval._validation.seeds import RandomState


class PSMF(Factorization):
    """Each row is a positive mix of at most `max_factors` of the factors, plus noise of its own level.

    A row has slots, each of which picks a factor and a weight, and uses its first r slots. Mean-field
    inference updates, in turn, the slots, r, the noise and the Gaussian factors, which may be negative.
    W is each row's most probable choice, so most of it is 0.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        max_factors: int = 3,
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.max_factors = max_factors
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _start(self, X: np.ndarray, n_components: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Take rows that lie far apart as factors. Nearly equal ones would leave most factors unpicked."""
        from sklearn.cluster import kmeans_plusplus

        directions = X / np.sqrt(np.square(X).mean(axis=1, keepdims=True) + TINY)
        H, _ = kmeans_plusplus(directions, n_components, random_state=int(rng.integers(2**31)))
        return np.zeros((len(X), n_components)), H

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        n, d = X.shape
        k = len(H)
        slots = np.arange(min(check_count(self.max_factors, "max_factors"), k))
        picks = np.zeros((len(slots), n, k))  # The probability that a slot of a row picks each factor.
        weights = np.zeros_like(picks)
        means = np.zeros_like(picks)  # picks * weights
        in_use = np.ones((len(slots), n))  # The probability that r exceeds each slot's number.
        squares = np.square(X).sum(axis=1)
        noise = X.var(axis=1) + TINY
        least_noise = 1e-6 * squares.mean() / d + TINY
        uncertainty = np.zeros(k)
        while True:
            cross = X @ H.T
            gram = H @ H.T + d * np.diag(uncertainty + TINY)
            for slot in slots:
                together = in_use[np.maximum(slots, slot)] / in_use[slot]  # Each slot is in use, if this one is.
                together[slot] = 0
                unexplained = cross - np.einsum("sn,snk->nk", together, means) @ gram
                weights[slot] = unexplained.clip(0) / gram.diagonal()
                picks[slot] = softmax(weights[slot] * unexplained / (2 * noise[:, None]), axis=1)
                means[slot] = picks[slot] * weights[slot]

            earlier = np.cumsum(means, axis=0) - means
            gains = (means * (2 * (earlier @ gram - cross) + weights * gram.diagonal())).sum(axis=2)
            errors = squares + np.cumsum(gains, axis=0)  # Expected, for each r.
            surprise = np.cumsum(np.log(k) - entr(picks).sum(axis=2), axis=0)
            counts = softmax(-errors / (2 * noise) - surprise, axis=0)
            in_use = np.cumsum(counts[::-1], axis=0)[::-1] + 1e-100
            noise = np.maximum((counts * errors).sum(axis=0) / d, least_noise)

            trusted = means * (in_use / noise)[:, :, None]
            pairs = trusted.reshape(-1, k).T @ earlier.reshape(-1, k)
            precision = pairs + pairs.T + np.diag((trusted * weights).sum(axis=(0, 1)) + 1)
            H = np.linalg.solve(precision, trusted.sum(axis=0).T @ X)
            uncertainty = 1 / precision.diagonal()

            mean_noise = float(np.exp(np.log(noise).mean()))
            yield _most_probable_mix(picks, weights, counts), H, mean_noise


def _most_probable_mix(picks: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Add up, for each row, the weights of the likeliest factors in the slots that it most likely uses."""
    W = np.zeros(picks.shape[1:])
    last_slot = counts.argmax(axis=0)
    for slot, likeliest in enumerate(picks.argmax(axis=2)):
        rows = np.flatnonzero(last_slot >= slot)
        factors = likeliest[rows]
        W[rows, factors] += weights[slot, rows, factors]
    return W
