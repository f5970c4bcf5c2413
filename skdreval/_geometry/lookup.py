"""The geometries, by their value of `output_metric`."""

from typing import cast

from skdreval._geometry.base import Geometry
from skdreval._geometry.flat import Flat
from skdreval._geometry.hyperboloid import Hyperboloid
from skdreval._geometry.sphere import Sphere
from skdreval._validation.parameters import check_choice

FLAT: Geometry = Flat()
SPHERE: Geometry = Sphere()
HYPERBOLOID: Geometry = Hyperboloid()
GEOMETRIES = {geometry.name: geometry for geometry in (FLAT, SPHERE, HYPERBOLOID)}


def get_geometry(output_metric: object) -> Geometry:
    """Give the geometry of that name, or refuse the name."""
    check_choice(output_metric, "output_metric", GEOMETRIES)
    return GEOMETRIES[cast(str, output_metric)]
