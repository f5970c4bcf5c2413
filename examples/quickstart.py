"""Score an embedding, and find clusters that survive a change of seed."""

from importlib.util import find_spec

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer, plot
from skdreval.metrics import evaluate

X, y = load_digits(return_X_y=True)
model = ConsensusUMAPClusterer(n_neighbors=15, n_components=2, random_state=0).fit(X)
print(f"{model.n_clusters_} clusters; index against the digits {adjusted_rand_score(y, model.labels_):.2f}")
print("Stability of each:", model.cluster_stability_.round(2))

for name, embedding in ("PCA", PCA(2).fit_transform(X)), ("UMAP", model.embedding_):
    scores = evaluate(X, embedding, ["saturn", "trustworthiness", "spearman"])
    print(name, {measure: round(value, 2) for measure, value in scores.items()})

if find_spec("matplotlib"):  # It comes with the `plot` extra.
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
    plot.EmbeddingDisplay.from_estimator(model, ax=axes[0])
    plot.CoassociationDisplay.from_estimator(model, ax=axes[1])
    figure.savefig("quickstart.png", dpi=90)
    print("Saved quickstart.png")
