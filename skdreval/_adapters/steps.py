"""The former home of these names, until their callers have switched."""

from skdreval._adapters.geometry import geometry_named, geometry_of
from skdreval._adapters.metric import input_metric, metric_arguments, reads_similarities
from skdreval._adapters.size import with_size
from skdreval._adapters.wrappers import steps_of

__all__ = [
    "geometry_named",
    "geometry_of",
    "input_metric",
    "metric_arguments",
    "reads_similarities",
    "steps_of",
    "with_size",
]
