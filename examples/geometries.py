"""The same data in flat space, on the sphere and on the hyperboloid."""

from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer, EmbeddingScorer, plot

X, y = load_digits(return_X_y=True)
scorer = EmbeddingScorer("trustworthiness")  # It reads the geometry from the estimator.
models = {}
for space in "euclidean", "haversine", "hyperboloid":
    model = ConsensusUMAPClusterer(32, output_metric=space, n_components=2, random_state=0).fit(X)
    models[space] = model
    index = adjusted_rand_score(y, model.labels_)
    print(f"{space}: {model.n_clusters_} clusters, index {index:.2f}, trustworthiness {scorer(model, X):.3f}")

figure, axes = pyplot.subplots(2, 2, figsize=(12, 8), layout="constrained")
views = [("euclidean", "map"), ("haversine", "map"), ("haversine", "globe"), ("hyperboloid", "map")]
for ax, (space, projection) in zip(axes.flat, views, strict=True):
    plot.EmbeddingDisplay.from_estimator(models[space], color=y, projection=projection, ax=ax)
    ax.set_title(space)
figure.savefig("geometries.png")
