"""Cluster text through TF-IDF. The documents are the summaries in scikit-learn's own docstrings."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.discovery import all_estimators, all_functions

from skdreval import ConsensusUMAPClusterer, plot, report

summaries = {}
for name, item in all_estimators() + all_functions():
    summary = (item.__doc__ or "").partition("Parameters\n")[0]
    if len(summary.split()) > 15:
        summaries[name] = summary

tfidf = TfidfVectorizer(stop_words="english", min_df=3, max_df=0.2, token_pattern="[a-z]{3,}")
weights = tfidf.fit_transform(summaries.values())  # A sparse matrix, which stays sparse.
model = ConsensusUMAPClusterer(metric="cosine", random_state=0).fit(weights)

words = tfidf.get_feature_names_out()
topics = {}
for cluster in range(model.n_clusters_):
    totals = np.asarray(weights[model.labels_ == cluster].sum(axis=0)).ravel()
    topics[cluster] = " ".join(words[np.argsort(-totals)[:2]])
print(model.clusters_[["size", "stability", "verdict"]].assign(topic=topics).round(2).to_string())

row_topics = [topics.get(label) for label in model.labels_]  # Noise has none.
plot.EmbeddingDisplay.from_estimator(model, color=row_topics).figure_.savefig("text.png")
report(model, hover={"name": list(summaries), "topic": row_topics}).save("text.html")
