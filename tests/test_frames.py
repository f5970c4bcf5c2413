"""Each public entry gives the same for a table of polars as for one of pandas."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skdreval
from skdreval import ConsensusUMAPClusterer, UMAPSearch, metrics, plot

pytestmark = pytest.mark.filterwarnings("error:.*feature names", "ignore:1 rows have no label")

ROWS, CODES = make_blobs(90, n_features=4, centers=3, random_state=1)
ROWS[:, 2] = ROWS[:, 2].round()
COLUMNS = {"a": ROWS[:, 0], "b": ROWS[:, 1], "count": ROWS[:, 2].astype(int), "flag": ROWS[:, 3] > -4}
PICTURE = {"x": ROWS[:, 0], "y": ROWS[:, 1]}
GRADES = ["mild", "worse", "bad"]
NAMES = [None, *(GRADES[code] for code in CODES[1:])]
NUMBERS = [None, *CODES[1:].tolist()]

LABELS = {
    "text": (pd.Series(NAMES, name="kind"), pl.Series("kind", NAMES)),
    "numbers": (pd.Series(NUMBERS, name="kind", dtype="Int64"), pl.Series("kind", NUMBERS)),
    "categories": (pd.Series(NAMES, name="kind", dtype="category"), pl.Series("kind", NAMES, pl.Categorical)),
    "ordered": (
        pd.Series(pd.Categorical(NAMES, GRADES, ordered=True), name="kind"),
        pl.Series("kind", NAMES, pl.Enum(GRADES)),
    ),
}
LABELS["one column"] = tuple(column.to_frame() for column in LABELS["ordered"])


def consensus():
    return ConsensusUMAPClusterer(4, random_state=0)


def search(**params):
    return UMAPSearch({"n_neighbors": [5, 10]}, n_seeds=2, refit=False, random_state=0, **params)


def plain(value):
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("split")
    return value


def drawn(display):
    """Give the points, colours and words of a figure."""
    figure = display.figure_
    figure.canvas.draw()
    found = [text.get_text() for text in figure.findobj(plt.Text)]
    for ax in figure.axes:
        found += [line.get_xydata() for line in ax.lines]
        found += [np.asarray(image.get_array()) for image in ax.images]
        found += [(np.asarray(dots.get_offsets()), dots.get_facecolor()) for dots in ax.collections]
    plt.close(figure)
    return found


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")


def clusterer_answers(X, picture):
    model = consensus().fit(X)
    methods = model.predict, model.predict_proba, model.score_samples, model.score, model.picture
    return [model.labels_, model.feature_names_in_, *(method(X[::3]) for method in methods)]


def search_answers(X, picture):
    model = search().fit(X)
    return [model.cv_results_["mean_test_score"], model.feature_names_in_, model.transform(X[::3])]


def scorer_answers(X, picture):
    pipeline = make_pipeline(StandardScaler(), PCA(2)).fit(X)
    scorers = skdreval.SaturnScorer(), skdreval.HDBSCANessScorer(), skdreval.EmbeddingScorer("continuity")
    return [scorer(pipeline, X) for scorer in scorers]


def grid_search_scores(X, picture):
    grid = GridSearchCV(consensus(), {"n_neighbors": [5, 10]}, cv=2, refit=False, error_score="raise")
    return grid.fit(X).cv_results_["mean_test_score"]


WITHOUT_LABELS = {
    "clusterer": clusterer_answers,
    "search": search_answers,
    "scorers": scorer_answers,
    "grid search": grid_search_scores,
    "saturn": metrics.saturn_score,
    "hdbscaness": metrics.hdbscaness_score,
    "estimate": lambda X, picture: metrics.estimate(X, picture, ["trustworthiness"]),
    "row scores": lambda X, picture: metrics.row_scores(X, picture, "continuity"),
    "curves": lambda X, picture: drawn(plot.NeighborCurveDisplay.from_predictions(X, picture)),
    "shepard": lambda X, picture: drawn(plot.ShepardDisplay.from_estimator(PCA(2).fit(X), X)),
}


def cluster_verdicts(X, picture, y):
    result = skdreval.assess_clusters(X, y)
    merged = [None if pd.isna(label) else label for label in result.merged_labels.to_list()]
    return [plain(result.pairs), plain(result.clusters), merged]


def picture_verdicts(X, picture, y):
    result = skdreval.assess_embedding(X, picture, y)
    return [plain(result.rows), plain(result.measures), plain(result.classes)]


def transferred(X, picture, y):
    votes = consensus().fit(X).transfer_labels(X, y)
    return [plain(votes), votes["label"].cat.categories.tolist(), votes["label"].cat.ordered]


WITH_LABELS = {
    "measures": lambda X, picture, y: metrics.evaluate(X, picture, ["knn_accuracy", "silhouette"], y),
    "assess_clusters": cluster_verdicts,
    "assess_embedding": picture_verdicts,
    "transfer_labels": transferred,
    "search": lambda X, picture, y: search(scoring="silhouette").fit(X, y).cv_results_["mean_test_score"],
    "scatter": lambda X, picture, y: drawn(plot.EmbeddingDisplay.from_predictions(picture, y)),
    "contingency": lambda X, picture, y: plain(plot.ContingencyDisplay.from_predictions(y, CODES).counts),
}


@pytest.mark.parametrize("entry", WITHOUT_LABELS)
def test_an_entry_that_takes_tables(entry):
    answer = WITHOUT_LABELS[entry]
    wanted = answer(pd.DataFrame(COLUMNS), pd.DataFrame(PICTURE))
    np.testing.assert_equal(answer(pl.DataFrame(COLUMNS), pl.DataFrame(PICTURE)), wanted)


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("entry", WITH_LABELS)
def test_an_entry_that_takes_labels(entry, kind):
    answer = WITH_LABELS[entry]
    of_pandas, of_polars = LABELS[kind]
    wanted = answer(pd.DataFrame(COLUMNS), pd.DataFrame(PICTURE), of_pandas)
    found = answer(pl.DataFrame(COLUMNS), pl.DataFrame(PICTURE), of_polars)
    plt.close("all")
    np.testing.assert_equal(found, wanted)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("estimator", [consensus(), search()], ids=["clusterer", "search"])
def test_set_output_gives_the_librarys_frame(estimator, library):
    X = library.DataFrame(COLUMNS)
    wanted = clone(estimator).fit_transform(X)
    chosen = clone(estimator).set_output(transform=library.__name__)
    results = [chosen.fit_transform(X), chosen.transform(X)]
    with config_context(transform_output=library.__name__):
        results.append(clone(estimator).fit_transform(X))
    for result in results:
        assert type(result) is library.DataFrame
        assert list(result.columns) == list(chosen.get_feature_names_out())
        np.testing.assert_allclose(result.to_numpy(), wanted, atol=1e-5)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_global_choice_of_output_changes_no_number(output):
    X = pd.DataFrame(COLUMNS)
    picture = pd.DataFrame(PICTURE)

    def answers():
        labelled = [answer(X, picture, NAMES) for answer in (picture_verdicts, transferred)]
        return [*labelled, clusterer_answers(X, picture)]

    wanted = answers()
    scores = scorer_answers(X, picture)
    with config_context(transform_output=output):
        np.testing.assert_equal(answers(), wanted)
        np.testing.assert_allclose(scorer_answers(X, picture), scores, rtol=1e-12)
