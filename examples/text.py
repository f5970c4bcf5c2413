"""Cluster text through TF-IDF. The documents are the summaries in scikit-learn's own docstrings."""

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.discovery import all_estimators, all_functions

from skdreval import ConsensusUMAPClusterer, EmbeddingScorer, WholeDataSplit, plot

documents = [(item.__doc__ or "").partition("Parameters\n")[0] for _, item in all_estimators() + all_functions()]
documents = [text for text in documents if len(text.split()) > 15]
tfidf = TfidfVectorizer(stop_words="english", min_df=3, max_df=0.2, token_pattern="[a-z]{3,}")

# The scorer judges the embedding against the sparse TF-IDF matrix.
scorer = EmbeddingScorer("neighbors_kept", metric="cosine")
grid = {"truncatedsvd__n_components": [2, 10, 50]}
search = GridSearchCV(
    make_pipeline(tfidf, TruncatedSVD(random_state=0)), grid, scoring=scorer, cv=WholeDataSplit()
)
print("Neighbours kept by 2, 10 and 50 components:", search.fit(documents).cv_results_["mean_test_score"].round(2))

model = ConsensusUMAPClusterer(
    metric="cosine", n_neighbors=10, n_components=2, min_cluster_size=12, random_state=0
)
labels = make_pipeline(tfidf, model).fit_predict(documents)
weights, words = tfidf.transform(documents), tfidf.get_feature_names_out()
topics = [
    " ".join(words[np.asarray(weights[labels == c].sum(axis=0)).ravel().argsort()[:-3:-1]])
    for c in range(model.n_clusters_)
]
for topic, stability in zip(topics, model.cluster_stability_, strict=True):
    print(f"{stability:.2f}  {topic}")
plot.EmbeddingDisplay.from_estimator(model, color=[topics[c] if c >= 0 else None for c in labels]).figure_.savefig(
    "text.png"
)
