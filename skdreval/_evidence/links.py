"""Which of a row's nearest rows are its real neighbours.

A row of a group smaller than a neighbourhood has nearest rows outside the group, however far away they are.
"""

import numpy as np

from skdreval._distances.neighbors import Neighbors

_FEWEST_LINKS = 3
_LEAST_JUMP = 1.25
_LEAST_SURPRISE = 7.0  # Minus the logarithm of a jump's chance in an even cloud.


def close_links(neighbors: Neighbors) -> np.ndarray:
    """Mark each row's related neighbours, itself left out, up to the first clear jump in their distances."""
    distances = neighbors.distances[:, 1:]
    close = np.isfinite(distances)
    if distances.shape[1] <= _FEWEST_LINKS:
        return close
    with np.errstate(divide="ignore", invalid="ignore"):
        log_jumps = np.diff(np.log(distances), axis=1)[:, _FEWEST_LINKS - 1 :]
    log_jumps[~np.isfinite(log_jumps)] = 0
    # In an even cloud of dimension d, j x d x the log jump after the j-th neighbour is exponential with mean 1.
    scaled_jumps = log_jumps * np.arange(_FEWEST_LINKS, distances.shape[1])
    usual_jump = np.median(scaled_jumps.mean(axis=1))
    is_clear = (log_jumps > np.log(_LEAST_JUMP)) & (scaled_jumps > _LEAST_SURPRISE * usual_jump)
    close[:, _FEWEST_LINKS:] &= ~np.logical_or.accumulate(is_clear, axis=1)
    return close
