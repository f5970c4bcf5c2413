"""Which way a spectral start faces.

The signs of eigenvectors hang on rounding, and so on the machine. They change the scores in a curved
space, and where the graph has several components. So stored statistics name their start's orientation.
"""

import numpy as np


def orientation_of(points, component_of):
    """Give the lowest and the highest row of each component of the graph, along each dimension."""
    orientation = []
    for component in np.unique(component_of):
        rows = np.flatnonzero(component_of == component)
        for dimension, values in enumerate(points[rows].T):
            if np.isfinite(values).all():
                orientation.append([dimension, int(rows[values.argmin()]), int(rows[values.argmax()])])
    return orientation


def turned(start, orientation):
    """Mirror the components of a start until they face as in `orientation`."""
    own_orientation = orientation_of(start.shapes, start.component_of)
    assert len(orientation) == len(own_orientation), "The graph has other components."
    shapes = start.shapes.copy()
    for dimension, lowest, highest in orientation:
        rows = start.component_of == start.component_of[lowest]
        rise = shapes[highest, dimension] - shapes[lowest, dimension]
        assert rows[highest], "The graph has other components."
        assert abs(rise) > 0.5 * np.ptp(shapes[rows, dimension]), "The start has another shape."
        shapes[rows, dimension] *= np.sign(rise)
    return start._replace(shapes=shapes)
