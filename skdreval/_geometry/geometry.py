"""The names of `skdreval._geometry`, under their former address."""

from skdreval._geometry import FLAT, GEOMETRIES, Geometry, get_geometry

__all__ = ["FLAT", "GEOMETRIES", "Geometry", "get_geometry"]
