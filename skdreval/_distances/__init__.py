"""Distances between rows under any metric, and the nearest neighbours that follow from them."""
