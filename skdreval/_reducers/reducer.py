"""Any of the 30 methods as a well-behaved transformer."""

import inspect
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.input_form import Form, form_of, takes_pairs
from skdreval._adapters.metric import sets_metric
from skdreval._adapters.refit import construct, fit_copy
from skdreval._distances.inputs import as_rows
from skdreval._reducers.conditioning import Conditioning, check_single_precision, condition, fit_conditioning
from skdreval._reducers.inputs import check_new_rows, check_training_data
from skdreval._reducers.method import Method, Task
from skdreval._reducers.methods import METHODS, method_name
from skdreval._reducers.placement import place
from skdreval._runtime.blocks import working_bytes
from skdreval._runtime.pickling import Release, VersionedPickle
from skdreval._validation.data import Matrix, check_columns, dense, listing
from skdreval._validation.parameters import check_count, plain_values
from skdreval._validation.seeds import RandomState, draw_seed

_REPORTED_CONDITIONING = {"shift": "shifted", "scale": "rescaled"}
_COMMON_PARAMETERS = ("name", "n_components", "random_state")
_MOST_ROWS_FOR_EXACT_TSNE = 10_000


def make_reducer(
    name: str, n_components: int = 2, random_state: RandomState = None, **params: object
) -> "Reducer":
    """Give one of the benchmark's 30 methods as a scikit-learn transformer.

    It clones, pickles, honours its seed, never sees `y` and fits anywhere in a `Pipeline`.

    Parameters
    ----------
    name : str
        One of `skdreval.benchmark.list_methods()`. Case and punctuation do not matter.
    n_components : int, default=2
        The number of columns of the embedding.
    random_state : int, RandomState or None, default=None
        An integer makes the embedding reproducible, also for a method whose library takes no seed.
    **params : dict
        The method's own parameters, under their own names. They can be searched too.

    Returns
    -------
    reducer : Reducer
        The unfitted transformer.

    Raises
    ------
    ValueError
        If there is no such method, or it has no such parameter.
    ImportError
        If the method's package is not installed. The message says how to install it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> reducer = make_reducer("t-SNE", random_state=0).fit(load_iris().data[::5])
    >>> reducer.transform([[5, 3, 1, 0]]).shape, reducer.adapted_
    ((1, 2), {'perplexity': 9})
    """
    reducer = Reducer(method_name(name), n_components, random_state)
    reducer._method().load()  # A missing package is reported now, and not at the fit.
    return reducer.set_params(**params)


class Reducer(VersionedPickle, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What `make_reducer` gives.

    Methods that need non-negative input get each column scaled to [0, 1]. Methods without a usable
    `transform` place new rows among their nearest training rows, under the method's own metric.

    Parameters
    ----------
    name : str
        One of `skdreval.benchmark.list_methods()`.
    n_components : int, default=2
        The number of columns of the embedding.
    random_state : int, RandomState or None, default=None
        An integer makes the embedding reproducible.
    **params : dict
        The method's own parameters, under their own names.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The embedding of the training rows.
    adapted_ : dict
        The settings that were changed because they could not work on data of this shape. Where
        `n_components` is among them, the remaining columns of the embedding are 0. `shifted` and
        `rescaled` say that data far from the origin, or in extreme units, were first brought near it.
    n_iter_ : int or None
        The iterations, if the method counts them.
    estimator_ : estimator or None
        The library's fitted estimator, where `transform` uses it.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` was a data frame whose column names are all strings.
    """

    _data: Matrix | None  # The training rows, where new ones are placed among them.

    def __init__(
        self,
        name: str,
        n_components: int = 2,
        random_state: RandomState = None,
        **params: object,
    ) -> None:
        self.name = name
        self.n_components = n_components
        self.random_state = random_state
        self.__dict__.update(params)
        self._given = tuple(params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add the defaults of the method's parameters that were not set.

        Returns
        -------
        params : dict
            The values by name.
        """
        given = {name: getattr(self, name) for name in (*_COMMON_PARAMETERS, *self._given)}
        if deep and isinstance(self.name, str) and self.name in METHODS:
            return _defaults(self._method()) | given
        return given

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the method among them.

        A value that you set is never adapted to the data. But when all of `get_params()` is handed back,
        the defaults in it stay defaults.

        Parameters
        ----------
        **params : dict
            The values by name.

        Returns
        -------
        self : Reducer
            This reducer.
        """
        already_set = (*_COMMON_PARAMETERS, *self._given)
        added = [name for name in params if name not in already_set]
        if added:
            current = self.get_params()
            if params.keys() >= current.keys():
                added = [
                    name for name in added if name not in current or not _is_same(params[name], current[name])
                ]
                params = {name: params[name] for name in (*already_set, *added)}
        if added:
            known = _defaults(METHODS[method_name(params.get("name", self.name))])
            unknown = [name for name in added if name not in known]
            if unknown:
                raise ValueError(f"{self.name} has no parameter {listing(unknown)}. It has {', '.join(known)}.")
        self.__dict__.update(params)
        self._given = (*self._given, *added)
        return self

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Embed `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features) or (n_samples, n_samples)
            The rows; or their distances, kernel or affinities, if a parameter of the method says "precomputed".
        y : None
            Ignored.

        Returns
        -------
        self : Reducer
            The fitted reducer.
        """
        method = self._method()
        n_components = check_count(self.n_components, "n_components")
        form = form_of(self, X, takes_graph=method.takes_graph)
        if form == "distances":
            X = as_rows(X, "precomputed")
        rows = self._in_format(check_training_data(self, X, form, method.fewest_rows), form)
        conditioning: Conditioning = {}
        if form != "graph":
            conditioning = fit_conditioning(method, rows, may_shift=not sets_metric(self))
            rows = condition(rows, conditioning)
            if method.single_precision:
                check_single_precision(rows, self.name)
        settings, adapted = self._settings(method, rows, n_components)
        if not method.non_negative:
            adapted |= {note: True for step, note in _REPORTED_CONDITIONING.items() if step in conditioning}
        estimator, embedding = self._fit_method(method, settings, adapted, rows)

        check_columns(self, X, reset=True)
        self.embedding_ = _with_columns(embedding, n_components)
        self.adapted_ = adapted
        self.n_iter_ = getattr(estimator, "n_iter_", None)
        self._n_features_out = n_components
        self._form = form
        self._conditioning = conditioning
        if method.transforms:
            self.estimator_ = estimator
            self._data = None
        else:
            self.estimator_ = None
            self._data = rows.copy()
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> np.ndarray:
        """Embed `X`, and give the embedding.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features) or (n_samples, n_samples)
            The rows; or their distances, kernel or affinities, if a parameter of the method says "precomputed".
        y : None
            Ignored.

        Returns
        -------
        X_embedded : ndarray of shape (n_samples, n_components)
            A copy of `embedding_`.
        """
        return self.fit(X).embedding_.copy()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place rows in the embedding.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features) or (n_queries, n_samples)
            The rows; or, after a fit on a precomputed matrix, their entries for the training rows.

        Returns
        -------
        X_embedded : ndarray of shape (n_queries, n_components)
            Their places, which do not depend on the other rows of `X`.
        """
        check_is_fitted(self)
        rows = self._in_format(check_new_rows(self, X, self._form), self._form)
        rows = condition(rows, self._conditioning)
        if self.estimator_ is None:
            placement = place(self, self._data, rows, self._form)
            return placement.locate(self.embedding_, geometry_of(self))
        with config_context(transform_output="default"):
            embedding = self.estimator_.transform(rows)
        return _with_columns(embedding.reshape(rows.shape[0], -1), self._n_features_out)

    @property
    def is_random(self) -> bool:
        """Whether the seed may matter. A parameter of the method's own can make any method random."""
        return self._method().random or self.has_settings

    @property
    def has_settings(self) -> bool:
        """Whether any parameter of the method's own was set."""
        return bool(self._given)

    def _method(self) -> Method:
        return METHODS[method_name(self.name)]

    def _settings(self, method: Method, data: Matrix, n_components: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Give the settings for the library, and those of them that were adapted to the data."""
        given = plain_values({name: getattr(self, name) for name in self._given})
        task = Task(data, n_components, given)
        adapted = {name: value for name, value in method.fallbacks(task).items() if name not in given}
        for name, most in method.ceilings(task).items():
            if name not in given and (_defaults(method)[name] or 0) > most:
                adapted[name] = most
        settings = {**method.settings, **given, **adapted}

        size = min(n_components, method.most_components(task))
        size = max(size, method.fewest_components)
        settings[method.dimension] = size
        if size != n_components:
            adapted["n_components"] = size

        most_rows = method.most_rows
        if settings.get("method") == "exact":
            most_rows = _MOST_ROWS_FOR_EXACT_TSNE
        if task.n_rows > most_rows:
            raise ValueError(
                f"{self.name} needs a {task.n_rows:,} x {task.n_rows:,} matrix here; "
                f"the limit is {most_rows:,} rows."
            )
        return settings, adapted

    def _in_format(self, data: Matrix, form: Form) -> Matrix:
        """Give the data as the library takes them: contiguous, or sparse with 32-bit indices."""
        if not sparse.issparse(data):
            return np.ascontiguousarray(data)
        if self._method().sparse or form == "graph":
            indices = data.indices.astype(np.int32)
            indptr = data.indptr.astype(np.int32)
            return sparse.csr_array((data.data, indices, indptr), data.shape)
        dense_bytes = 8 * data.shape[0] * data.shape[1]
        if dense_bytes > working_bytes():
            raise ValueError(
                f"{self.name} needs dense data, and these sparse data would take {dense_bytes / 1e9:.1f} GB. "
                "Reduce them first with 'tsvd', or raise scikit-learn's working_memory."
            )
        return data.toarray()

    def _fit_method(
        self, method: Method, settings: dict[str, Any], adapted: dict[str, Any], rows: Matrix
    ) -> tuple[BaseEstimator, Matrix]:
        """Give the library's fitted estimator and its embedding. A size that had to fall is noted in `adapted`."""
        seed = draw_seed(self.random_state)
        while True:
            try:
                return fit_copy(construct(method.load(), settings), rows, seed)
            except ValueError as error:
                # Only trying tells how many dimensions Isomap's distances can fill.
                if "negative eigenvalues" not in str(error) or settings[method.dimension] == 1:
                    raise
                settings[method.dimension] -= 1
                adapted["n_components"] = settings[method.dimension]

    def _migrate(self, release: Release) -> None:
        if hasattr(self, "embedding_") and not hasattr(self, "_form"):
            training = self._data
            if training is None:
                training = np.zeros((1, 1))
            self._form = form_of(self, training, takes_graph=self._method().takes_graph)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        params = self.get_params(deep=False)
        arguments = [repr(params.pop("name"))]
        arguments += [f"{name}={value!r}" for name, value in params.items()]
        return f"make_reducer({', '.join(arguments)})"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = takes_pairs(self)
        return tags


def _defaults(method: Method) -> dict[str, Any]:
    """Give the defaults of a method's own parameters: ours where the catalogue has one, else its library's."""
    parameters = inspect.signature(method.load()).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind != each.VAR_KEYWORD}
    defaults.update(method.settings)
    for name in (*_COMMON_PARAMETERS, method.dimension):
        defaults.pop(name, None)
    return defaults


def _is_same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and np.isscalar(a) and a == b)


def _with_columns(embedding: Matrix, n_columns: int) -> np.ndarray:
    """Cut an embedding to a width, or pad it with zeros."""
    embedding = dense(embedding).astype(np.float64)[:, :n_columns]
    padding = np.zeros((len(embedding), n_columns - embedding.shape[1]))
    return np.hstack([embedding, padding])
