"""What the search finds with our layouts holds for umap-learn's."""

import numpy as np
import pytest

from skdreval import UMAPSearch
from tests.references.cases import CASES, fit_umap_learn
from tests.references.orientation import orientation_of
from tests.references.record import stored


def seed_scores(search):
    return np.transpose([search.cv_results_[f"split{seed}_test_score"] for seed in range(search.n_splits_)])


@pytest.mark.slow
def test_the_choice_carries_over_to_umap_learn():
    case = CASES["choice"]
    X = case.data()
    real = np.array(stored()["choice"]["scores"])
    repeats = [
        UMAPSearch(case.grid, scoring="saturn", refit=False, random_state=seed).fit(X) for seed in range(30)
    ]
    ours = np.hstack([seed_scores(search) for search in repeats])
    variances = real.var(axis=1) / real.shape[1]
    standard_errors = np.sqrt(variances + ours.var(axis=1) / ours.shape[1])
    np.testing.assert_array_less(np.abs(ours.mean(axis=1) - real.mean(axis=1)), 4 * standard_errors)

    # A column of `real` is what GridSearchCV sees with one seed. Truth comes from umap-learn alone.
    truth = real.mean(axis=1)
    our_picks = np.array([search.best_index_ for search in repeats])
    one_seed_picks = real.argmax(axis=0)
    # Two settings lead, closer together than 40 seeds can resolve, so either may be the truly best.
    leads = truth.max() - truth <= 2 * np.sqrt(variances + variances[truth.argmax()])
    assert leads.sum() <= 2
    assert leads[our_picks].mean() > leads[one_seed_picks].mean()
    assert truth[our_picks].mean() > truth[one_seed_picks].mean()
    # Thirty repeats cannot resolve how often the single best is hit, so deal their seeds out to many more.
    dealt = np.random.default_rng(0).choice(ours.shape[1], (5000, 8))
    hits = np.mean(ours[:, dealt].mean(axis=2).argmax(axis=0) == truth.argmax())
    assert hits > np.mean(one_seed_picks == truth.argmax())


@pytest.mark.parametrize("name", ["signs-parts", "signs-curved"])
def test_scores_carry_over_where_the_starts_signs_matter(name):
    theirs = stored()[name]
    ours = seed_scores(CASES[name].search(32, theirs["orientation"])[0])
    assert abs(ours.mean() - np.mean(theirs["scores"])) < 1.5 * ours.std()


@pytest.mark.parametrize("name", ["signs-parts", "signs-curved"])
def test_the_start_has_umap_learns_signs_where_they_matter(name):
    case = CASES[name]
    ours = case.search(n_seeds=2)[1]
    theirs = fit_umap_learn(case.data(), 0, **case.params, n_epochs=0)
    rises = [
        theirs[highest, dimension] - theirs[lowest, dimension]
        for dimension, lowest, highest in orientation_of(ours.shapes, ours.component_of)
    ]
    assert min(rises) > 0.1
