"""Many UMAP runs at once. `graph` makes the neighbour graph, and `runs.UMAPRuns` lays it out."""
