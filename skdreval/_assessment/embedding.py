"""A verdict on anyone's picture of their data."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._assessment.baselines import measures_table
from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric
from skdreval._distances.inputs import as_rows
from skdreval._evidence.drawn_classes import judge_classes
from skdreval._evidence.misplaced import remoteness_of_rows
from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.data import UserData, check_same_index, is_pandas
from skdreval._validation.labels import Labels, check_classes, read_labels
from skdreval._validation.parameters import check_count
from skdreval._validation.seeds import RandomState
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._misplaced import Rule, is_remote
from skdreval.metrics._options import Options

_MOST_NAMED = 6
_LINE_WIDTH = 100


class EmbeddingAssessment(VersionedPickle):
    """What `assess_embedding` found. Print it for a summary.

    Parameters
    ----------
    rows : DataFrame
        A row for each of the data, with their index. It is `misplaced` if it has `false_neighbors`, or is
        `torn` from its real ones. `false_remoteness` and `torn_remoteness` say how far off those neighbours
        are, as the share of the other rows that lie nearer; over 0.1 is a fault. `remoteness` is the larger.
        With `y` there is also `label`.
    measures : DataFrame
        A row for each measure: its `value`, that of `pca` with as many components, that of `chance` (the same
        points, shuffled), whether "high" or "low" is `best`, and the value's `standard_error`. Above 2,500
        rows they come from a sample, but for the embedding's own share of misplaced rows.
    classes : DataFrame or None
        With `y`, a row for each class: its `size` and `misplaced_share`; whether it is `torn_apart`, and in how
        many pieces it is drawn (`n_pieces`); whether it is `overlaid`, and chiefly on which class
        (`overlaid_with`); and the share of its neighbours that are of other classes (`mixing_in_data`,
        `mixing_in_embedding`). A class is not `judged` if it has under 12 rows, or 500 others are larger.
    embedding : ndarray of shape (n_samples, n_components)
        The picture.
    output_metric : str
        Its geometry.
    rule : str
        What "misplaced" means for these rows, in words.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        measures: pd.DataFrame,
        classes: pd.DataFrame | None,
        embedding: np.ndarray,
        output_metric: str,
        rule: str,
    ) -> None:
        self.rows = rows
        self.measures = measures
        self.classes = classes
        self.embedding = embedding
        self.output_metric = output_metric
        self.rule = rule

    def worst(self, n: int = 10) -> pd.DataFrame:
        """Give the most remote of the misplaced rows.

        Parameters
        ----------
        n : int, default=10
            How many to give, at most.

        Returns
        -------
        DataFrame
            Part of `rows`, the worst first.
        """
        return self.rows[self.rows["misplaced"]].nlargest(check_count(n, "n"), "remoteness")

    def __repr__(self) -> str:
        table = self.measures[["value", "pca", "chance", "best"]].rename_axis(None)
        parts = [
            textwrap.fill(f"{self._describe_rows()} {self.rule}", _LINE_WIDTH),
            table.to_string(float_format=lambda value: f"{value:z.3f}"),
        ]
        if self.classes is not None:
            parts.append("\n".join(textwrap.fill(line, _LINE_WIDTH) for line in describe_classes(self.classes)))
        return "\n\n".join(parts)

    def _describe_rows(self) -> str:
        false = self.rows["false_neighbors"]
        torn = self.rows["torn"]
        share, pca, chance = self.measures.loc["misplaced_share", ["value", "pca", "chance"]]
        beside = f"PCA misplaces {pca:.1%}, and chance {chance:.1%}."
        if share == 0:
            return f"None of the {len(self.rows):,} rows is misplaced. {beside}"
        text = (
            f"Misplaced: {(false | torn).sum():,} of {len(self.rows):,} rows ({share:.1%}), of which "
            f"{(false & ~torn).sum():,} with false neighbours, {(torn & ~false).sum():,} torn from their real "
            f"ones, and {(false & torn).sum():,} with both faults. {beside}"
        )
        if share > 0.5:
            return f"Do not trust the neighbours in this picture. {text}"
        return text


def assess_embedding(
    X: UserData,
    X_embedded: ArrayLike,
    y: ArrayLike | None = None,
    *,
    n_neighbors: int | None = None,
    metric: Metric = "euclidean",
    metric_kwds: Mapping[str, Any] | None = None,
    output_metric: str = "euclidean",
    random_state: RandomState = 0,
) -> EmbeddingAssessment:
    """Say which rows a picture misplaces, how it compares with PCA and chance, and which classes it distorts.

    A row has *false neighbours* if fewer than 3 of its 10 nearest in the picture are near it in the data. It is
    *torn* if fewer than 3 of its 10 nearest in the data are near it in the picture. Near are its 10 nearest there,
    and the nearest 10% of the remaining rows. Either fault makes it misplaced.

    Ranks are exact up to 20,000 rows. Above that, they are estimated in near-linear time under the Euclidean,
    cosine or correlation distance. Most other metrics take quadratic time, and at most 200,000 rows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data that were embedded, of at least 3 rows, or their distances with `metric="precomputed"`.
    X_embedded : array-like of shape (n_samples, n_components)
        The picture of the same rows, in the same order, by any method.
    y : array-like of shape (n_samples,), default=None
        Labels of any type. They do not change which rows are misplaced. Rows whose label is missing, or -1 for
        noise, belong to no class.
    n_neighbors : int, default=None
        How many neighbours of each row count; under half the rows. None is 10 for misplaced rows and 15 for the
        other measures, or a quarter of the rows if that is fewer.
    metric : str or callable, default="euclidean"
        Distance between rows of `X`: one of scikit-learn's names, or "precomputed". Give the one that the
        picture was made with.
    metric_kwds : dict, default=None
        The metric's own arguments, such as `{"p": 3}` for "minkowski".
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
        The picture's geometry, in umap-learn's coordinates.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples, and the shuffle that stands for chance.

    Returns
    -------
    EmbeddingAssessment
        It prints as a summary, and holds the data frames `rows`, `measures` and `classes`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(300, centers=[[0, 0], [20, 0]], shuffle=False, random_state=0)
    >>> picture = X.copy()
    >>> picture[7] = [20, 0]
    >>> assess_embedding(X, picture).worst()[["false_neighbors", "torn"]]
       false_neighbors  torn
    7             True  True
    """
    metric = bind_metric(metric, metric_kwds)
    options = Options(
        metric=metric, output_metric=output_metric, n_neighbors=n_neighbors, random_state=random_state
    )
    X = as_rows(X, metric)
    comparison = Comparison.of(X, X_embedded, None, options)
    comparison.n_neighbors(most=(comparison.n - 1) // 2)  # Trustworthiness would refuse it after the long work.
    labels = None
    if y is not None:
        check_same_index(X_embedded, y, "y")
        labels = read_labels(y, X)
        check_classes(labels.codes)
        comparison = Comparison(comparison.original, comparison.embedded, labels.codes, options, comparison.seed)

    rule = Rule.of(comparison)
    rows = _rows_table(remoteness_of_rows(comparison, rule))
    classes = None
    if labels is not None:
        rows["label"] = pd.Categorical.from_codes(labels.codes, pd.Index(labels.names, tupleize_cols=False))
        classes = _classes_table(comparison, labels, rows["misplaced"].to_numpy())
    for table in (y, X_embedded, X):
        if is_pandas(table):
            rows.index = table.index  # type: ignore[union-attr]
    measures = measures_table(comparison, rows["misplaced"].mean())
    embedding = comparison.embedded.data.copy()
    return EmbeddingAssessment(rows, measures, classes, embedding, output_metric, _describe_rule(rule))


def _rows_table(remoteness: np.ndarray) -> pd.DataFrame:
    faults = is_remote(remoteness)
    columns = {
        "misplaced": faults.any(axis=1),
        "false_neighbors": faults[:, 0],
        "torn": faults[:, 1],
        "remoteness": remoteness.max(axis=1),
        "false_remoteness": remoteness[:, 0],
        "torn_remoteness": remoteness[:, 1],
    }
    return pd.DataFrame(columns)


def _classes_table(comparison: Comparison, labels: Labels, misplaced: np.ndarray) -> pd.DataFrame:
    drawn = pd.DataFrame(judge_classes(comparison))
    known = labels.codes >= 0
    sizes = np.bincount(labels.codes[known])
    names = pd.Index(labels.names, name="label", tupleize_cols=False)
    columns = {
        "size": sizes,
        "misplaced_share": np.bincount(labels.codes[known], misplaced[known]) / sizes,
        "torn_apart": drawn["torn_apart"],
        "n_pieces": drawn["n_pieces"],
        "overlaid": drawn["overlaid_with"] >= 0,
        "overlaid_with": pd.Categorical.from_codes(drawn["overlaid_with"], names.rename(None)),
        "mixing_in_data": drawn["mixing_in_data"],
        "mixing_in_embedding": drawn["mixing_in_embedding"],
        "judged": drawn["n_pieces"] > 0,
    }
    return pd.DataFrame(columns).set_axis(names)


def _describe_rule(rule: Rule) -> str:
    return (
        f"A row is misplaced if fewer than {rule.n_needed} of its {rule.n_neighbors} nearest rows in the picture "
        f"are among its {rule.n_near:,} nearest in the data, or the other way round."
    )


def describe_classes(classes: pd.DataFrame) -> list[str]:
    classes = classes.sort_values("misplaced_share", ascending=False, kind="stable")
    torn = classes.loc[classes["torn_apart"], "n_pieces"]
    pairs: dict[frozenset[object], str] = {}
    for name, other in classes.loc[classes["overlaid"], "overlaid_with"].items():
        pairs.setdefault(frozenset((name, other)), f"{name} and {other}")
    lines = []
    if len(torn):
        pieces = [f"{name} ({count} pieces)" for name, count in torn.items()]
        lines.append(f"Classes torn apart, though the data join them: {_first_few(pieces)}.")
    if pairs:
        lines.append(f"Classes laid on top of each other, more than in the data: {_first_few([*pairs.values()])}.")
    if not lines and classes["judged"].any():
        lines.append("No class is found torn apart, or laid on top of another.")
    if not classes["judged"].all():
        lines.append(f"Classes too small to judge: {_first_few(classes.index[~classes['judged']].tolist())}.")
    return lines


def _first_few(items: list[str]) -> str:
    text = "; ".join(map(str, items[:_MOST_NAMED]))
    if len(items) > _MOST_NAMED:
        return f"{text}; and {len(items) - _MOST_NAMED} more"
    return text
