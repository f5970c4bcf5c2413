"""What the data themselves say of clusters, whoever made them."""
