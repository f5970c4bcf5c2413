"""Tune UMAP over eight seeds, and see which settings cannot be told apart."""

from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from skdreval import UMAPSearch, plot

X, y = load_breast_cancer(return_X_y=True)
X = scale(X)
grid = {"n_neighbors": [5, 15, 50], "min_dist": [0.0, 0.1, 0.5, 0.9]}
search = UMAPSearch(grid, scoring=["neighbors_kept", "saturn"], refit="neighbors_kept", random_state=0).fit(X)
print(f"Best: {search.best_params_}, neighbours kept {search.best_score_:.3f}")
print("Tied with it:", *search.tied_params_[1:], sep="\n  ")
print("Beaten by no other on both measures:", *search.pareto_params_, sep="\n  ")

plot.SearchDisplay.from_estimator(search).figure_.savefig("tune_scores.png")
plot.PanelDisplay.from_estimator(search, color=y, most=6).figure_.savefig("tune_layouts.png")
plot.ShepardDisplay.from_estimator(search, X).figure_.savefig("tune_shepard.png")
plot.EmbeddingDisplay.from_estimator(search, X, "trustworthiness").figure_.savefig("tune_misplaced.png")
