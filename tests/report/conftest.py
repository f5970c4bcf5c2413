import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

from skdreval import ConsensusUMAPClusterer, UMAPSearch, assess_clusters, assess_embedding
from skdreval.benchmark import compare_reducers
from tests.report.pages import MARKUP


@pytest.fixture(scope="package")
def data():
    return make_blobs([130, 90, 80, 60], n_features=6, random_state=1)


@pytest.fixture(scope="package")
def model(data):
    return ConsensusUMAPClusterer(8, random_state=0).fit(data[0])


@pytest.fixture(scope="package")
def search(data):
    grid = {"n_neighbors": [3, 8, 15]}
    return UMAPSearch(grid, n_seeds=2, refit=False, random_state=0).fit(data[0][:100])


@pytest.fixture(scope="package")
def comparison(data):
    methods = {MARKUP[0]: PCA(2), "line": PCA(1), "broken": PCA(2, svd_solver=MARKUP[1])}
    return compare_reducers(data[0], methods=methods, measures=["trustworthiness", "stress"], verbose=0)


@pytest.fixture(scope="package")
def cluster_assessment(data):
    """Of six clusters that are named by markup, which cut two of the four blobs in two."""
    labels = KMeans(6, random_state=0).fit_predict(data[0])
    return assess_clusters(data[0], np.array(MARKUP)[labels])


@pytest.fixture(scope="package")
def embedding_assessment(data):
    """Of a good picture, but for row 7, which lies in another blob."""
    X, y = data
    picture = PCA(2).fit_transform(X)
    picture[7] = picture[y == (y[7] + 1) % 4].mean(axis=0) + 0.01
    return assess_embedding(X, picture, np.array(MARKUP)[y])
