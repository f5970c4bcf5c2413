"""A verdict on each border between two clusters, and the joining of those that have no gap.

To find no gap is not enough for "no gap": the test must have had the rows to find one, and the joined
clusters must pass it too. So two neighbours have that verdict exactly if they end up joined.
"""

import heapq
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._evidence.gaps import NO_ROWS, SIGNIFICANCE, GapTest, Pair, groups_of
from skdreval._runtime.cancelling import stop_if_abandoned

GAP = "gap"
NO_GAP = "no gap"
TOO_FEW_ROWS = "too few rows"
FEWEST_ROWS_FOR_NO_GAP = 30  # In the smaller cluster. With fewer, even a deep valley is often missed.

# Why a border is undecided.
SMALL_CLUSTER = "small cluster"
POSSIBLE_VALLEY = "possible valley"
VALLEY_IF_JOINED = "valley if joined"

# A cloud is a large set of clusters with no gap anywhere in it. Its many borders vouch for each other, and for its
# small pieces. Elsewhere a weak valley is likely to be real. An uncorrected p-value below these forbids a join.
_DOUBT = 0.3
_DOUBT_IN_A_CLOUD = 0.02
_FEWEST_ROWS_OF_A_CLOUD = 400
_FEWEST_ROWS_OF_A_PIECE = 5
_MOST_SEPARATION_OF_A_PIECE = 5.0


class Border(NamedTuple):
    first: int
    second: int
    verdict: str
    p_value: float  # Multiplied by the number of borders.
    depth: float
    separation: float
    reason: str
    n_links: int  # Pairs of neighbouring rows across it.


class _Outcome(NamedTuple):
    p_value: float
    depth: float
    separation: float


def find_borders(evidence: GapTest, labels: np.ndarray) -> tuple[list[Border], np.ndarray]:
    """Judge the borders of two or more clusters, numbered from 0. Also give each cluster's joined group."""
    clusters = _Clusters(evidence, labels)
    level = SIGNIFICANCE / len(clusters.pairs)
    outcomes = {
        (first, second): clusters.test([first], [second], level, is_apart=pair.is_apart)
        for (first, second), pair in clusters.pairs.items()
    }
    gaps = {pair for pair, outcome in outcomes.items() if outcome.p_value < level}
    in_cloud = _in_clouds(clusters.sizes, outcomes.keys() - gaps, gaps)
    obstacles = {
        pair: _obstacle(outcome, clusters.sizes[list(pair)].min(), in_cloud[pair[0]])
        for pair, outcome in outcomes.items()
        if pair not in gaps
    }
    joined = _join(clusters, [pair for pair, obstacle in obstacles.items() if not obstacle], gaps, in_cloud)

    borders = []
    for (first, second), (p_value, depth, separation) in sorted(outcomes.items()):
        reason = ""
        if (first, second) in gaps:
            verdict = GAP
        elif joined[first] == joined[second]:
            verdict = NO_GAP
        else:
            verdict = TOO_FEW_ROWS
            reason = obstacles[first, second] or VALLEY_IF_JOINED
        corrected = min(p_value * len(outcomes), 1.0)
        n_links = clusters.linked[first].get(second, 0)
        borders.append(Border(first, second, verdict, corrected, depth, separation, reason, n_links))
    return borders, joined


class _Clusters:
    """Clusters with the unlabelled rows around them. Left out, those would leave a gap that the data lack."""

    def __init__(self, evidence: GapTest, labels: np.ndarray) -> None:
        self.evidence = evidence
        self.members = groups_of(labels)
        self.sizes = np.array([len(rows) for rows in self.members])
        self.areas = groups_of(evidence.completed(labels))
        self.strays = [rows[labels[rows] < 0] for rows in self.areas]
        self.pairs = evidence.neighboring_pairs(self.areas, all_linked=True)[1]
        links = evidence.links_between(self.areas).astype(int).tolil()
        self.linked = [dict(zip(*row, strict=True)) for row in zip(links.rows, links.data, strict=True)]

    def test(self, first: list[int], second: list[int], level: float, *, is_apart: bool = False) -> _Outcome:
        """Test two sets of clusters. Unless the p-value is under `level`, try again without the columns' skew."""
        stop_if_abandoned()
        both = first + second
        touching = {other for cluster in both for other in self.linked[cluster]}.difference(both)
        pair = Pair(
            first=np.concatenate([self.members[cluster] for cluster in first]),
            second=np.concatenate([self.members[cluster] for cluster in second]),
            others=[self.areas[other] for other in sorted(touching)],
            is_apart=is_apart,
            strays=np.concatenate([NO_ROWS, *(self.strays[cluster] for cluster in both)]),
        )
        if not pair.is_testable:
            return _Outcome(0.0 if is_apart else 1.0, np.nan, np.nan)
        line = self.evidence.line(pair)
        valley = line.valley()
        if is_apart:
            return _Outcome(0.0, valley.depth, line.separation)
        if valley.p_value >= level:
            valley = min(valley, self.evidence.line(pair, symmetric=True).valley())
        return _Outcome(valley.p_value, valley.depth, line.separation)


def _in_clouds(sizes: np.ndarray, others: set[tuple[int, int]], gaps: set[tuple[int, int]]) -> np.ndarray:
    """Mark the clusters of each large set that hangs together by the `others` and holds none of the `gaps`."""
    ends = np.array(list(others), np.int32).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(others)), tuple(ends)), (len(sizes),) * 2)
    components = connected_components(graph, directed=False)[1]
    is_cloud = np.bincount(components, sizes) >= _FEWEST_ROWS_OF_A_CLOUD
    for first, second in gaps:
        if components[first] == components[second]:
            is_cloud[components[first]] = False
    return is_cloud[components]


def _obstacle(outcome: _Outcome, n_rows: int, in_cloud: bool) -> str:
    """Say what forbids a join, if anything, where the smaller cluster has `n_rows`."""
    is_piece = in_cloud and n_rows >= _FEWEST_ROWS_OF_A_PIECE and outcome.separation < _MOST_SEPARATION_OF_A_PIECE
    if n_rows < FEWEST_ROWS_FOR_NO_GAP and not is_piece:
        return SMALL_CLUSTER
    if outcome.p_value < _doubt(in_cloud):
        return POSSIBLE_VALLEY
    return ""


def _doubt(in_cloud: bool) -> float:
    return _DOUBT_IN_A_CLOUD if in_cloud else _DOUBT


def _join(
    clusters: _Clusters, candidates: list[tuple[int, int]], gaps: set[tuple[int, int]], in_cloud: np.ndarray
) -> np.ndarray:
    """Join the most densely linked first, so that both sides of a valley have grown when it is tested again."""
    n = len(clusters.sizes)
    joined = np.arange(n)
    parts = {cluster: [cluster] for cluster in range(n)}  # Each join makes a group with a new number.
    sizes = clusters.sizes.tolist()
    partners: dict[int, Counter[int]] = defaultdict(Counter)  # A group's links to clusters that it may join.
    barred: dict[int, set[int]] = defaultdict(set)
    for first, second in candidates:
        partners[first][second] = partners[second][first] = clusters.linked[first][second]
    for first, second in gaps:
        barred[first].add(second)
        barred[second].add(first)

    def entry(first: int, second: int, n_links: int) -> tuple[float, int, int]:
        return (sizes[first] * sizes[second]) ** 0.5 / n_links, first, second

    queue = sorted(entry(first, second, partners[first][second]) for first, second in candidates)
    while queue:
        _, first, second = heapq.heappop(queue)
        if first not in parts or second not in parts or not barred[first].isdisjoint(parts[second]):
            continue
        has_grown = max(first, second) >= n
        doubt = _doubt(in_cloud[parts[first][0]])
        if has_grown and clusters.test(parts[first], parts[second], doubt).p_value < doubt:
            barred[first].update(parts[second])
            barred[second].update(parts[first])
            continue
        group = len(sizes)
        parts[group] = parts.pop(first) + parts.pop(second)
        joined[parts[group]] = group
        sizes.append(sizes[first] + sizes[second])
        partners[group] = partners.pop(first) + partners.pop(second)
        barred[group] = barred.pop(first) | barred.pop(second, set())
        links: Counter[int] = Counter()
        for cluster, n_links in partners[group].items():
            links[int(joined[cluster])] += n_links
        for other in links.keys() - {group}:
            heapq.heappush(queue, entry(other, group, links[other]))
    return joined
