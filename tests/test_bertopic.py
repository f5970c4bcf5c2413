"""The recipe of docs/bertopic.md does what the page says, with the real BERTopic."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

from tests.manual import ROOT, find_blocks

pytestmark = pytest.mark.bertopic


@pytest.fixture(scope="module")
def page():
    """Give the names that the page's code defines."""
    names = {}
    for block in find_blocks((ROOT / "docs" / "bertopic.md").read_text()):
        exec(compile(block.code, "bertopic.md", "exec"), names)
    return SimpleNamespace(**names, embeddings=names["encoder"].transform(names["docs"]))


def test_the_topics_are_the_consensus_of_the_embeddings_themselves(page):
    assert page.clusterer.n_features_in_ == page.embeddings.shape[1]
    labels = clone(page.clusterer).fit_predict(clone(page.encoder).fit_transform(page.docs))
    assert labels.max() >= 3
    assert adjusted_rand_score(labels, page.topics) == 1
    np.testing.assert_array_equal(labels < 0, np.array(page.topics) < 0)


def test_the_probability_column_is_the_clusterers(page):
    np.testing.assert_array_equal(page.info["Probability"], page.clusterer.probabilities_)
    assert page.info["Probability"].between(0, 1 + 1e-9).all()
    assert page.info["Probability"].std() > 0


def test_training_documents_keep_their_topics(page):
    assert page.topic_model.transform(page.docs, page.embeddings)[0] == page.topics
    assert page.topic_model.transform(page.docs[::40])[0] == page.topics[::40]


def test_new_documents_get_the_topic_of_their_neighbours_or_none(page):
    neighbors = KNeighborsClassifier(metric="cosine").fit(page.embeddings, page.topics)
    assert page.new_topics == [*neighbors.predict(page.new_embeddings[:2]), -1]
    assert page.votes["label"].astype(float).fillna(-1).tolist() == page.new_topics


def test_the_hierarchy_joins_all_topics(page):
    topics = sorted(set(page.topics) - {-1})
    assert len(page.hierarchy) == len(topics) - 1
    assert sorted(page.hierarchy["Topics"].iloc[0]) == topics
    assert len(page.topic_model.visualize_hierarchy(hierarchical_topics=page.hierarchy).data) >= len(topics) - 1


@pytest.mark.parametrize(
    "join",
    [lambda model, docs: model.reduce_topics(docs, 3), lambda model, docs: model.merge_topics(docs, [1, 2])],
)
def test_transform_follows_topics_that_were_joined(page, join):
    model = copy.deepcopy(page.topic_model)
    join(model, page.docs)
    assert len(set(model.topics_)) < len(set(page.topics))
    assert model.transform(page.docs, page.embeddings)[0] == model.topics_


def test_a_pickled_model_answers_the_same(page, tmp_path):
    page.topic_model.save(tmp_path / "model", serialization="pickle")
    loaded = page.BERTopic.load(str(tmp_path / "model"))
    assert loaded.transform(page.new_docs)[0] == page.new_topics
