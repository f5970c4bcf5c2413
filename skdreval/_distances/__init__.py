"""Geometries, distances and neighbours."""
