"""A test for a gap in the data's density between two groups of rows.

The rows are placed on the line that best parts the groups, and the test asks whether some stretch between
them is emptier than the middle halves of both. Under one peak, it cannot be.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

# A clustering cuts where chance has left the rows thinnest, so a valley must be lower than this to count.
CHANCE_VALLEY = 0.85
# The stretches that are tried, as (start, width) in shares of the way between the groups' middle halves.
_STRETCHES = np.array([(0, 1), (0, 0.5), (0.25, 0.5), (0.5, 0.5)])


class Valley(NamedTuple):
    p_value: float  # The chance of so empty a stretch between the groups, if the density has no valley.
    depth: float  # The share of the lower peak's density that the valley lacks: 0 is none, 1 is empty.


class Line(NamedTuple):
    """Where the rows of two groups lie on the line between them, in order, the first group lower."""

    first: np.ndarray
    second: np.ndarray
    others: np.ndarray  # Rows of neither group, which may fill a valley.

    @classmethod
    def between(
        cls,
        first: np.ndarray,
        second: np.ndarray,
        others: np.ndarray | None = None,
        strays: np.ndarray | None = None,
    ) -> "Line":
        """Place each row by a shrunken linear discriminant that was learnt without that row.

        With enough columns, any two groups are apart along a direction learnt from all their rows. The
        discriminant is a ridge regression on the group, whose left-out predictions have a closed form.
        `strays` are all placed, and of `others` only those between the groups.
        """
        points = np.vstack([first, second])
        n, d = points.shape
        centre = points.mean(axis=0)
        points -= centre
        group = (np.arange(n) >= len(first)) - len(second) / n
        scatter = points.T @ points
        step = group @ points
        within = np.trace(scatter) - step @ step / (group @ group)
        ridge = within / n + 1e-9 * np.trace(scatter) + 1e-300
        inverse = np.linalg.inv(scatter + ridge * np.eye(d))
        solved = points @ inverse
        leverages = np.einsum("ij,ij->i", solved, points) + 1 / n
        positions = group - (group - solved @ step) / np.maximum(1 - leverages, 1e-12)
        in_between = np.empty(0)
        if others is not None:
            # Within the ball that has the two centres as its poles.
            difference = step / (group @ group)
            from_middle = others - (centre + difference * (0.5 - len(second) / n))
            inside = np.vecdot(from_middle, from_middle) < difference @ difference / 4
            in_between = (others[inside] - centre) @ (inverse @ step)
        if strays is not None:
            in_between = np.append(in_between, (strays - centre) @ (inverse @ step))
        return cls(np.sort(positions[: len(first)]), np.sort(positions[len(first) :]), in_between)

    @property
    def separation(self) -> float:
        """The distance between the groups' medians, in their mean standard deviation."""
        distance = _quantile(self.second, 0.5) - _quantile(self.first, 0.5)
        return max(distance, 0.0) / ((self.first.std() + self.second.std()) / 2 + 1e-12)

    def valley(self) -> Valley:
        """Set the emptiest stretch between the groups against the lower of their two peaks."""
        peaks = np.array([[_quantile(group, 0.25), _quantile(group, 0.75)] for group in (self.first, self.second)])
        way = peaks[1, 0] - peaks[0, 1]
        if way <= 0:
            return Valley(1.0, 0.0)
        positions = np.sort(np.concatenate(self))
        starts = peaks[0, 1] + way * _STRETCHES[:, 0]
        widths = way * _STRETCHES[:, 1]
        in_valley = np.searchsorted(positions, starts + widths - 1e-9) - np.searchsorted(positions, starts + 1e-9)
        in_valley = np.maximum(in_valley, 0)
        in_peaks = np.searchsorted(positions, peaks[:, 1:], "right") - np.searchsorted(positions, peaks[:, :1])
        peak_widths = np.diff(peaks)
        expected_share = CHANCE_VALLEY * widths / (CHANCE_VALLEY * widths + peak_widths)
        p_values = special.bdtr(in_valley, in_valley + in_peaks, expected_share)
        height = (in_valley / widths).min() * (peak_widths / np.maximum(in_peaks, 1)).max()
        return Valley(float(p_values.max(axis=0).min()), max(1 - float(height), 0.0))


def _quantile(ordered: np.ndarray, share: float) -> float:
    place, rest = divmod(share * (len(ordered) - 1), 1)
    around = ordered[int(place) : int(place) + 2]
    return float(around[0] + rest * (around[-1] - around[0]))
