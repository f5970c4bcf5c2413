"""The protocol of Chicco et al. (2026): choose UMAP's setting by HDBSCANess, and set other measures beside it."""

from sklearn.preprocessing import scale
from tables import read_table, table_options

from skdreval.benchmark import saturn_protocol

parser = table_options(__doc__)
parser.add_argument("--scale", action="store_true", help="scale each column to unit variance first")
options = parser.parse_args()
X, _ = read_table(options)
table = saturn_protocol(scale(X) if options.scale else X, n_jobs=options.jobs)
print(f"HDBSCANess is defined for {table.hdbscaness.count()} of {len(table)} settings. At the best:")
print(table.iloc[0].round(4).to_string())

ax = table.plot.scatter("hdbscaness", "saturn", title="UMAP's settings", color="#0072B2")
ax.figure.savefig("saturn_study.png")
