"""Find clusters that survive a change of seed, and check their picture."""

from importlib.util import find_spec

from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer, assess_embedding, plot

X, digits = load_digits(return_X_y=True)
model = ConsensusUMAPClusterer(random_state=0).fit(X)
print(model.clusters_[["size", "stability", "verdict"]].round(2), end="\n\n")
print(f"Adjusted Rand index with the true digits: {adjusted_rand_score(digits, model.labels_):.2f}", end="\n\n")
print(assess_embedding(X, model.picture()))

if find_spec("matplotlib"):  # It comes with the `plot` extra.
    plot.EmbeddingDisplay.from_estimator(model).figure_.savefig("quickstart.png")
    print("\nSaved quickstart.png")
