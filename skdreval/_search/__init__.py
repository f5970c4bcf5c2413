"""A grid search over UMAP that averages over seeds."""
