"""The former home of the k-d tree and of Prim's walk."""

from skdreval._density.kdtree import build_tree, core_keys
from skdreval._density.prim import prim_walk

__all__ = ["build_tree", "core_keys", "prim_walk"]
