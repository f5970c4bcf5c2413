"""Density clustering in any of the geometries."""
