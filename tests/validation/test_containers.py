import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.decomposition import PCA

from skdreval import ConsensusUMAPClusterer, EmbeddingScorer, UMAPSearch, make_reducer
from skdreval._validation.data import check_matrix
from skdreval.benchmark import compare_reducers
from skdreval.metrics import evaluate, saturn_score

X = np.random.default_rng(0).normal(size=(30, 4))

ENTRIES = {
    "clusterer": lambda data: ConsensusUMAPClusterer().fit(data),
    "search": lambda data: UMAPSearch({}).fit(data),
    "search on distances": lambda data: UMAPSearch({"metric": ["precomputed"]}).fit(data),
    "reducer": lambda data: make_reducer("pca").fit(data),
    "new rows": lambda data: make_reducer("pca").fit(X).transform(data),
    "measure": lambda data: saturn_score(data, X),
    "measure on distances": lambda data: evaluate(data, X, metric="precomputed"),
    "embedding": lambda data: evaluate(X, data),
    "comparison": lambda data: compare_reducers(data),
}


@pytest.mark.parametrize("entry", [*ENTRIES, "scorer"])
def test_an_anndata_is_told_what_to_pass(entry):
    adata = pytest.importorskip("anndata").AnnData(X)
    entries = ENTRIES | {"scorer": lambda data: EmbeddingScorer("lcmc")(PCA().fit(X), data)}
    with pytest.raises(TypeError, match=r'adata.obsm\["X_pca"\].*adata.X.*skdreval.tl'):
        entries[entry](adata)


@pytest.mark.parametrize("entry", ["clusterer", "search", "reducer", "measure", "embedding", "comparison"])
@pytest.mark.parametrize(
    "vectors",
    [
        pd.DataFrame({"v": list(X)}),
        pd.DataFrame({"a": X[:, 0], "v": X.tolist()}),
        pd.Series(list(X)),
        pl.DataFrame({"v": X}),
        pl.DataFrame({"a": X[:, 0], "v": X.tolist()}),
        pl.Series(X.tolist()),
    ],
)
def test_a_column_of_vectors_is_told_how_to_stack_them(entry, vectors):
    with pytest.raises(ValueError, match="holds vectors") as raised:
        ENTRIES[entry](vectors)
    advice = str(raised.value).partition("as in ")[2].rstrip(".")
    np.testing.assert_array_equal(eval(advice, {"np": np, "X": vectors, "X_embedded": vectors}), X)


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(TypeError, match=r"X.collect\(\)"):
        check_matrix(pl.DataFrame(X).lazy())


@pytest.mark.parametrize(
    "column",
    [
        [1, 2, 3],
        [True, False, True],
        [1, None, 3],
        [True, None, False],
        [None, None, None],
        ["1", "2", "3"],
        ["a", "b", None],
        [np.inf, 1.0, 2.0],
        list(pd.date_range("2020", periods=3).to_pydatetime()),
    ],
    ids=str,
)
def test_pandas_and_polars_give_the_same_matrix_or_the_same_error(column):
    def outcome(library):
        try:
            return check_matrix(library.DataFrame({"a": [0.5, 1.5, 2.5], "b": column})).tolist()
        except ValueError as error:
            return str(error)

    assert outcome(pd) == outcome(pl)
