"""`report`, which chooses the page for a result."""

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.wrappers import does_nothing, thawed
from skdreval._assessment.clusters import ClusterAssessment
from skdreval._assessment.embedding import EmbeddingAssessment
from skdreval._clusterer import ConsensusUMAPClusterer
from skdreval._report.cluster_assessment import cluster_assessment_page
from skdreval._report.clusterer import clusterer_page
from skdreval._report.comparison import comparison_page
from skdreval._report.content import Page, Setting
from skdreval._report.embedding_assessment import embedding_assessment_page
from skdreval._report.maps import DEFAULT_MAX_POINTS, MapOptions
from skdreval._report.page import Report, render
from skdreval._report.search import search_page
from skdreval._validation.data import UserData
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_count
from skdreval.benchmark import ComparisonResult

_NO_LEVELS = "This %(name)s is not fitted. Call fit, or pass model.recut() if release 0.1.0 fitted it."


def report(
    result: object,
    *,
    hover: UserData = None,
    embedding: ArrayLike | None = None,
    title: str | None = None,
    max_points: int = DEFAULT_MAX_POINTS,
) -> Report:
    """Make a page about a result, with its verdict in plain words, a map to explore, and its tables.

    The page shows itself in a notebook, and saves as one file that works offline. It needs the `report` extra.

    Parameters
    ----------
    result : estimator, ComparisonResult, ClusterAssessment or EmbeddingAssessment
        A fitted `ConsensusUMAPClusterer`; a fitted `UMAPSearch`, `GridSearchCV` or the like; a pipeline that
        ends in either; or what `compare_reducers`, `assess_clusters` or `assess_embedding` gave.
    hover : array-like, data frame or dict of array-likes, default=None
        What to show for the row under the pointer, in up to 20 columns, with the rows in the order of the data.
        Columns of classes or numbers can also colour the map. Whoever gets the page can read these values.
    embedding : array-like of shape (n_samples, 2), default=None
        Your own flat picture of the rows, as the map of a clusterer or of a `ClusterAssessment`. None is the
        clusterer's `picture`; that assessment then has no map.
    title : str, default=None
        The page's title. None names the kind of result.
    max_points : int, default=100_000
        The most rows to draw. Beyond it the map shows a sample that keeps small groups, and says so.

    Returns
    -------
    Report
        The page, with the method `save(path)`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skdreval import ConsensusUMAPClusterer, report
    >>> X, y = make_blobs(300, n_features=10, centers=3, random_state=0)
    >>> model = ConsensusUMAPClusterer(random_state=0).fit(X)
    >>> page = report(model, hover={"blob": y})
    >>> page.summary.splitlines()[0]
    '3 clusters, each set apart by a gap'
    """
    require("jinja2", "report")  # Before the long work.
    require("plotly", "report")
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text or None; got {title!r}.")
    options = MapOptions(hover, embedding, check_count(max_points, "max_points"))
    return render(_page_of(result, options), title)


def _page_of(result: object, options: MapOptions) -> Page:
    result, earlier_steps = _end_of(result)
    if isinstance(result, ClusterAssessment):
        return cluster_assessment_page(result, options)
    if isinstance(result, ConsensusUMAPClusterer):
        check_is_fitted(result, "level_labels_", msg=_NO_LEVELS)
        page = clusterer_page(result, options)
    elif isinstance(result, EmbeddingAssessment):
        page = embedding_assessment_page(result, _without_embedding(options))
    elif isinstance(result, ComparisonResult):
        page = comparison_page(result, _without_embedding(options))
    elif hasattr(result, "param_grid") or hasattr(result, "param_distributions"):
        check_is_fitted(result, "cv_results_")
        page = search_page(result, _without_embedding(options))
    else:
        raise TypeError(
            "report takes a ConsensusUMAPClusterer, a search, or the result of compare_reducers, assess_clusters "
            f"or assess_embedding; got {type(result).__name__}. For another method's labels or picture, pass "
            "assess_clusters(X, labels) or assess_embedding(X, X_embedded)."
        )
    if earlier_steps:
        steps = Setting(", ".join(map(repr, earlier_steps)))
        return page._replace(settings={"earlier steps": steps} | page.settings)
    return page


def _end_of(result: object) -> tuple[object, list[object]]:
    """Give a pipeline's last step and those before it. Unlike `steps_of`, this leaves a search closed."""
    result = thawed(result)
    if not isinstance(result, Pipeline):
        return result, []
    steps = [step for _, step in result.steps if not does_nothing(step)]
    if not steps:
        return result, []
    last, before = _end_of(steps[-1])
    return last, steps[:-1] + before


def _without_embedding(options: MapOptions) -> MapOptions:
    if options.embedding is not None:
        raise ValueError("This result has embeddings of its own, which the map shows. Leave embedding at None.")
    return options
