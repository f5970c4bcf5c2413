"""The procedure of the benchmark paper (Scientific Reports, 2025) on a labelled table.

With --full it runs every installed method; --sizes 2 4 8 16 32 adds the paper's trend over embedding sizes.
"""

from sklearn.model_selection import ParameterGrid
from tables import read_table, table_options

from skdreval import make_reducer, plot
from skdreval.benchmark import compare_reducers

SENSITIVITY = {
    "tsne": {"perplexity": [5, 30, 50], "learning_rate": [10, 200, 1000]},
    "umap": {"n_neighbors": [5, 15, 50], "min_dist": [0.01, 0.1, 0.5]},
}

parser = table_options(__doc__)
parser.add_argument("--full", action="store_true")
parser.add_argument("--sizes", type=int, nargs="+", default=[2])
parser.add_argument("--memory", help="a folder in which a stopped study can go on")
options = parser.parse_args()
X, labels = read_table(options)
if labels.empty:
    parser.error("--table needs --labels")
shared = {"n_jobs": options.jobs, "memory": options.memory}
methods = None if options.full else ["pca", "fa", "grp", "kpca_rbf", "isomap", "spectral", "tsne", "umap", "nsnmf"]
result = compare_reducers(X, labels, methods=methods, n_components=options.sizes, **shared)
result.to_csv("benchmark_study.csv")

for column in labels:
    part = result.select(labels=column, n_components=options.sizes[0])
    rankings = ["labels", "clusters"]
    if "label_order" in part.results.dropna(axis=1, how="all"):
        rankings.append("label_order")
    for by in rankings:
        best = part.ranking(by).score.head(6)
        print(f"{column}, ranked by {by}:", ", ".join(f"{method} {score:.2f}" for method, score in best.items()))
tables = [
    result.concordance("labels"),
    result.concordance("clusters"),
    result.correlation(),
    result.clusterer_scores(),
]
if len(options.sizes) > 2:
    tables.append(result.trend())
for table in [*tables, result.costs()]:
    print(table.round(3).to_string(), end="\n\n")
plot.RankingDisplay.from_result(result).figure_.savefig("benchmark_study.png")

variants = {
    f"{name} {params}": make_reducer(name, **params)
    for name, grid in SENSITIVITY.items()
    for params in ParameterGrid(grid)
}
sensitivity = compare_reducers(
    X, labels, methods=variants, measures=["silhouette", "nmi"], clusterers=["ward"], **shared
)
print(sensitivity.results.pivot_table(["silhouette", "nmi"], "method", "labels").round(2).to_string())
