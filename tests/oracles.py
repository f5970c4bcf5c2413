"""Slow, direct versions of what the package computes. They import nothing from it."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

GEOMETRIES = ("euclidean", "haversine", "hyperboloid")


def geodesics(Y, geometry):
    Y = np.asarray(Y, np.longdouble)
    if geometry == "euclidean":
        return cdist(Y.astype(float), Y.astype(float))
    if geometry == "haversine":
        t, p = Y.T
        cosines = np.outer(np.cos(t), np.cos(t)) + np.outer(np.sin(t), np.sin(t)) * np.cos(p[:, None] - p)
        distances = np.arccos(cosines.clip(-1, 1))
    else:
        time = np.sqrt(1 + (Y * Y).sum(axis=1))
        distances = np.arccosh(np.maximum(np.outer(time, time) - Y @ Y.T, 1))
    np.fill_diagonal(distances, 0)
    return distances.astype(float)


def scaled_distances(X):
    X = X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return cdist(X, X)


def saturn_of_distances(A, B):
    n = len(A)
    A, B = A - A.mean(axis=0), B - B.mean(axis=0)

    def t(U, V):
        squares = (U.T @ V) ** 2
        R = (squares / np.outer((U * U).sum(axis=0), (V * V).sum(axis=0))).sum()
        return squares.sum() * ((n - 1) * R - n * n) / ((n - 2) * (n - 1) ** 2 * R)

    return t(A, B) / np.sqrt(t(A, A) * t(B, B))


def saturn(X, Y):
    return saturn_of_distances(scaled_distances(X), scaled_distances(Y))


def hdbscaness(X, Y, sizes=(2, 5, 10, 15, 20, 30, 40, 50), on_mismatch="nan"):
    pairs = [[HDBSCAN(m, copy=True).fit_predict(Z) for Z in (X, Y)] for m in sizes if m <= len(X)]
    pairs = [(a, b) for a, b in pairs if a.max() >= 0]
    defined = [adjusted_rand_score(a, b) for a, b in pairs if a.max() == b.max() or on_mismatch == "ari"]
    if defined:
        return max(defined)
    return np.nan if on_mismatch == "nan" else max(adjusted_rand_score(a, b) for a, b in pairs) - 1


def coassociation(run_labels, noise="exclude"):
    together = sum((run[:, None] == run) & (run >= (0 if noise == "exclude" else -1)) for run in run_labels)
    drawn = sum(np.outer(run > -2, run > -2) for run in run_labels)
    return together / np.maximum(drawn, 1)


def mean_best_jaccard(members, run_labels):
    def best(run):
        groups = [run == label for label in range(run.max() + 1)]
        return max((members & group).sum() / ((members & (run > -2)) | group).sum() for group in groups)

    return np.mean([best(run) for run in run_labels])


def same_partition(a, b):
    return np.array_equal(a < 0, b < 0) and adjusted_rand_score(a, b) == 1


def rank_probabilities(distances):
    """Give the probability of each rank (columns) for each of a row's others (rows), ties being shuffled."""
    distances = distances.round(9)
    is_possible = distances[:, None] == np.sort(distances)
    return is_possible / is_possible.sum(axis=1, keepdims=True)


def rank_scores(DX, DY, k):
    """Give each row's neighbour measures, and its Q_NX curve, from the expected co-ranking matrix."""
    n = len(DX)
    ranks = np.arange(1, n)
    in_x, in_y = np.meshgrid(ranks, ranks, indexing="ij")
    most_excess = k * (2 * n - 3 * k - 1) / 2
    most_error = (abs(n - 2 * ranks[:k] + 1) / ranks[:k]).sum()
    costs = {
        "trustworthiness": (in_y <= k) * (in_x - k).clip(0) / most_excess,
        "continuity": (in_x <= k) * (in_y - k).clip(0) / most_excess,
        "mrre_false": (in_y <= k) * abs(in_x - in_y) / in_y / most_error,
        "mrre_missing": (in_x <= k) * abs(in_x - in_y) / in_x / most_error,
    }
    scores = {name: [] for name in costs}
    curves = []
    by_chance = ranks[:-1] ** 2 / (n - 1)
    for row in range(n):
        truth, shown = (rank_probabilities(np.delete(D[row], row)) for D in (DX, DY))
        actual = truth.T @ shown
        ideal = truth.T @ truth
        if truth.all():
            curves.append(np.full(n - 2, float(shown.all())))
        else:
            shared, best = (table.cumsum(axis=0).cumsum(axis=1).diagonal()[:-1] for table in (actual, ideal))
            curves.append((shared - by_chance) / (best - by_chance))
        for name, cost in costs.items():
            chance = cost.sum() / (n - 1)
            least = (ideal * cost).sum()
            if truth.all():
                scores[name].append(1 if shown.all() else 1 - chance)
            else:
                scores[name].append(1 - max((actual * cost).sum() - least, 0) * chance / (chance - least))
    kept = 1 - (1 - np.array(curves)) * (1 - ranks[:-1] / (n - 1))
    scores["neighbors_kept"] = kept[:, k - 1]
    scores["rnx_area"] = np.average(curves, axis=1, weights=1 / ranks[:-1])
    return {name: np.array(values) for name, values in scores.items()}, kept
