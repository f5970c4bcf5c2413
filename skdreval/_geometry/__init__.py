"""The three spaces that an embedding can live in, in umap-learn's coordinates. Each has a file."""

from skdreval._geometry.base import Geometry, Projection
from skdreval._geometry.lookup import FLAT, GEOMETRIES, HYPERBOLOID, SPHERE, get_geometry

__all__ = ["FLAT", "GEOMETRIES", "HYPERBOLOID", "SPHERE", "Geometry", "Projection", "get_geometry"]
