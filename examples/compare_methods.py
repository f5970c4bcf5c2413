"""Compare a few reduction methods, one of them your own."""

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdreval import plot
from skdreval.benchmark import compare_reducers

X, y = (part[:500] for part in load_digits(return_X_y=True))
methods = ["pca", "fa", "grp", "isomap", "spectral", "umap", "pacmap", "lsnmf"]
methods.append(("scaled PCA", make_pipeline(StandardScaler(), PCA())))
result = compare_reducers(X, y, methods=methods, n_components=[2, 4, 8], clusterers=["ward", "kmeans"], n_jobs=2)
print(result)
result.to_csv("comparison.csv")

plot.RankingDisplay.from_result(result).figure_.savefig("compare_ranking.png")
plot.PanelDisplay.from_result(result, y).figure_.savefig("compare_embeddings.png")
plot.SizeDisplay.from_result(result).figure_.savefig("compare_sizes.png")
plot.CostDisplay.from_result(result).figure_.savefig("compare_costs.png")
embeddings = {name: result.embeddings["data", name, 2, 0] for name in ("pca", "isomap", "umap")}
plot.NeighborCurveDisplay.from_predictions(X, embeddings).figure_.savefig("compare_curves.png")
