"""Fit the constants of `skdreval/_consensus/choice.py`, and judge them on tables that did not fit them.

Run `python -m tests.quality.fit_choice`. Each table is left out in turn, of the weights and of the threshold.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer
from skdreval._consensus import choice
from skdreval._consensus.core import Core
from skdreval._consensus.splits import Splits, split_repeatedly
from skdreval._consensus.tree import choose_level, over_all_rows
from skdreval._evidence.gaps import GapTest
from tests.quality import tables

SEEDS = (0, 1, 2)
PAIR_EXPONENT = 0.7  # At 1 splits count as they do in the Rand index, which neglects small groups.
THRESHOLDS = np.arange(0.28, 0.461, 0.02)


class Grown(NamedTuple):
    """The tree of one table under one seed, before a level is chosen."""

    classes: np.ndarray
    core: Core
    evidence: GapTest
    splits: Splits
    features: np.ndarray

    @classmethod
    def of(cls, name, seed):
        X, classes = tables.load(name)
        model = ConsensusUMAPClusterer(random_state=seed).fit(X)
        core = model._fitted_core()
        evidence = model._evidence()
        splits = split_repeatedly(model._votes(), core.counts, model._min_cluster_size)
        return cls(classes, core, evidence, splits, choice.split_features(splits, evidence))

    def examples(self):
        """Give each split's features, its share of pairs of one class, and its weight. Tables weigh alike."""
        classes = self.classes[self.core.rows]
        alike = []
        n_pairs = []
        for split in range(len(self.features)):
            sides = self.splits.sides(split)
            first, second = (np.bincount(classes[rows], minlength=classes.max() + 1) for rows in sides)
            alike.append(first @ second)
            n_pairs.append(first.sum() * second.sum())
        weights = np.power(n_pairs, PAIR_EXPONENT) * (self.splits.normalized_cuts > 0)
        return self.features, np.divide(alike, n_pairs), weights / max(weights.sum(), 1)

    def tree(self, weights, threshold):
        chances = choice.sameness(self.splits, self.features, self.evidence, weights)
        return over_all_rows(choose_level(self.splits, chances, self.evidence, threshold), self.core, "exclude")


def merit(seeds, weights, threshold):
    figures = judge(seeds, weights, threshold)
    return figures["index"] + figures["f1"] + figures["seeds agree"]


def fit_weights(examples):
    features, alike, weights = map(np.concatenate, zip(*examples, strict=True))
    model = LogisticRegression(C=1000, max_iter=1000).fit(
        np.vstack([features, features]),
        np.repeat([1, 0], len(features)),
        sample_weight=np.concatenate([weights * alike, weights * (1 - alike)]),
    )
    return np.append(model.coef_, model.intercept_)


def best_threshold(merits):
    return THRESHOLDS[np.mean(merits, axis=0).argmax()]


def judge(seeds, weights, threshold):
    trees = [grown.tree(weights, threshold) for grown in seeds]
    labels = [tree.cut(tree.n_chosen) for tree in trees]
    classes = seeds[0].classes
    best_levels = [
        max(adjusted_rand_score(classes, tree.cut(size)) for size in tree.level_sizes(tree.n_chosen))
        for tree in trees
    ]
    return {
        "classes": classes.max() + 1,
        "clusters": min(tree.n_chosen for tree in trees),
        "index": np.mean([adjusted_rand_score(classes, each) for each in labels]),
        "f1": np.mean([tables.mean_f1(classes, each) for each in labels]),
        "best level": np.mean(best_levels),
        "seeds agree": np.mean([adjusted_rand_score(*pair) for pair in itertools.combinations(labels, 2)]),
    }


def report(grown):
    examples = {name: [each.examples() for each in seeds] for name, seeds in grown.items()}

    def weights_without(left_out):
        return fit_weights([each for name in grown if name != left_out for each in examples[name]])

    weights = {name: weights_without(name) for name in grown}
    merits = {
        name: [merit(seeds, weights[name], threshold) for threshold in THRESHOLDS] for name, seeds in grown.items()
    }
    rows = {}
    for name, seeds in grown.items():
        threshold = best_threshold([merits[other] for other in grown if other != name])
        rows[name] = judge(seeds, weights[name], threshold)
    table = pd.DataFrame.from_dict(rows, "index")
    print(table.round(3).to_string(), table.mean().round(3).to_string(), sep="\n")
    print("WEIGHTS", weights_without(None).round(2), "THRESHOLD", best_threshold(list(merits.values())).round(2))


if __name__ == "__main__":
    report({name: [Grown.of(name, seed) for seed in SEEDS] for name in tables.names()})
