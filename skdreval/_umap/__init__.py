"""Many UMAP runs at once."""
