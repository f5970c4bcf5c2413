"""Cluster in a Pipeline, check the result, and label new rows."""

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skdreval import ConsensusUMAPClusterer, plot

X, X_new, y, y_new = train_test_split(*load_digits(return_X_y=True), random_state=0)
pipeline = make_pipeline(PCA(30, random_state=0), ConsensusUMAPClusterer(random_state=0, verbose=1)).fit(X)
model = pipeline[-1]
print(f"{model.n_clusters_} clusters; {model.ambiguity_:.1%} of the pairs are ambiguous")
print(model.settling().round(3).to_string(index=False))
print(f"New rows: adjusted Rand index {adjusted_rand_score(y_new, pipeline.predict(X_new)):.2f}")
print("Stability when cut into six:", model.recut(n_clusters=6).cluster_stability_.round(2))

plot.EmbeddingDisplay.from_estimator(model, color="confidence").figure_.savefig("consensus_confidence.png")
plot.RunsDisplay.from_estimator(model).figure_.savefig("consensus_runs.png")
plot.SettlingDisplay.from_estimator(model).figure_.savefig("consensus_settling.png")
plot.ContingencyDisplay.from_estimator(model, y).figure_.savefig("consensus_labels.png")
