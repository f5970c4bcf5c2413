"""Any of the 30 methods as a well-behaved transformer."""

import inspect
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skdreval._adapters.refit import construct, fit_copy
from skdreval._adapters.steps import geometry_of
from skdreval._distances.spaces import as_rows
from skdreval._reducers import inputs
from skdreval._reducers.conditioning import check_single_precision, condition, fit_conditioning
from skdreval._reducers.inputs import Form
from skdreval._reducers.methods import METHODS, Method, Shape, method_name
from skdreval._runtime.blocks import working_bytes
from skdreval._runtime.pickling import Release, VersionedPickle
from skdreval._validation import data as checks
from skdreval._validation.parameters import check_count, plain_values
from skdreval._validation.seeds import draw_seed

_NOTES = {"shift": "shifted", "scale": "rescaled"}
_COMMON = ("name", "n_components", "random_state")


def make_reducer(name: str, n_components: int = 2, random_state: Any = None, **params: Any) -> "Reducer":
    """Give one of the benchmark's 30 methods as a scikit-learn transformer.

    It clones, pickles, honours its seed, never sees `y` and fits anywhere in a `Pipeline`.

    Parameters
    ----------
    name : str
        One of `skdreval.benchmark.list_methods()`. Case and punctuation do not matter.
    n_components : int, default=2
    random_state : int, RandomState or None, default=None
    **params
        The method's own parameters, under their own names. They can be searched too.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> reducer = make_reducer("t-SNE", random_state=0).fit(load_iris().data[::5])
    >>> reducer.transform([[5, 3, 1, 0]]).shape, reducer.adapted_
    ((1, 2), {'perplexity': 9})
    """
    reducer = Reducer(method_name(name), n_components, random_state)
    reducer._method().load()
    return reducer.set_params(**params)


class Reducer(VersionedPickle, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What `make_reducer` gives.

    Methods that need non-negative input get each column scaled to [0, 1]. Methods without a usable
    `transform` place new rows among their nearest training rows, under the method's own metric.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    adapted_ : dict
        The settings that were changed because they could not work on data of this shape. Where
        `n_components` is among them, the remaining columns of the embedding are 0. `shifted` and
        `rescaled` say that data far from the origin, or in extreme units, were first brought near it.
    n_iter_ : int or None
        The iterations, if the method counts them.
    estimator_ : estimator
        The library's fitted estimator, where `transform` uses it; otherwise None.
    """

    _data: checks.Matrix | None  # The training rows, where new ones are placed among them.

    def __init__(self, name: str, n_components: int = 2, random_state: Any = None, **params: Any) -> None:
        self.name = name
        self.n_components = n_components
        self.random_state = random_state
        self.__dict__.update(params)
        self._given = tuple(params)

    def _migrate(self, release: Release) -> None:
        if hasattr(self, "embedding_") and not hasattr(self, "_form"):
            training = np.zeros((1, 1)) if self._data is None else self._data
            self._form = inputs.form_of(self, training)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters that were set, and with `deep` also the defaults of the method's others."""
        given = {name: getattr(self, name) for name in (*_COMMON, *self._given)}
        return self._defaults() | given if deep and isinstance(self.name, str) and self.name in METHODS else given

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the method among them.

        A value that you set is never adapted to the data. But when all of `get_params()` is handed back,
        the defaults in it stay defaults.
        """
        own = [name for name in params if name not in (*_COMMON, *self._given)]
        if own and params.keys() >= (current := self.get_params()).keys():
            own = [name for name in own if name not in current or not _is_same(params[name], current[name])]
            params = {name: params[name] for name in (*_COMMON, *self._given, *own)}
        if own:
            known = Reducer(params.get("name", self.name))._defaults()
            if unknown := [name for name in own if name not in known]:
                raise ValueError(
                    f"{self.name} has no parameter {checks.listing(unknown)}. It has {', '.join(known)}."
                )
        self.__dict__.update(params)
        self._given = (*self._given, *own)
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed `X`. `y` is ignored."""
        method = self._method()
        k = check_count(self.n_components, "n_components")
        form = inputs.form_of(self, X)
        if form is Form.DISTANCES:
            X = as_rows(X, "precomputed")
        rows = self._prepared(inputs.check_training_data(self, X, form, method.fewest_rows), form)
        steps = {}
        if form is not Form.GRAPH:
            steps = fit_conditioning(method, rows, may_shift=inputs.METRIC_NAMES.isdisjoint(self._given))
            rows = condition(rows, steps)
        if method.single_precision and form is not Form.GRAPH:
            check_single_precision(rows, self.name)
        settings, adapted = self._settings(method, rows, k)
        if not method.non_negative:
            adapted |= {_NOTES[step]: True for step in steps if step in _NOTES}
        estimator, embedding = self._fit_method(method, settings, adapted, rows)

        checks.check_columns(self, X, reset=True)
        self.embedding_ = _with_columns(embedding, k)
        self.adapted_ = adapted
        self.estimator_ = estimator if method.transforms else None
        self.n_iter_ = getattr(estimator, "n_iter_", None)
        self._n_features_out = k
        self._form = form
        self._conditioning = steps
        self._data = None if method.transforms else rows.copy()
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and give `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place rows in the embedding."""
        check_is_fitted(self)
        rows = self._prepared(inputs.check_new_rows(self, X, self._form), self._form)
        rows = condition(rows, self._conditioning)
        if self.estimator_ is None:
            return inputs.place(self, self._data, rows, self._form).locate(self.embedding_, geometry_of(self))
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

    def _defaults(self) -> dict[str, Any]:
        method = self._method()
        signature = inspect.signature(method.load()).parameters
        defaults = {name: p.default for name, p in signature.items() if p.kind != p.VAR_KEYWORD} | dict(
            method.settings
        )
        return {name: value for name, value in defaults.items() if name not in (*_COMMON, method.dimension)}

    def _settings(self, method: Method, data: checks.Matrix, k: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Give the settings for the library, and those of them that were adapted to the data."""
        given = plain_values({name: getattr(self, name) for name in self._given})
        shape = Shape(data, k, given)
        n = shape.n
        adapted = {name: value for name, value in method.fallbacks(shape).items() if name not in given}
        for name, most in method.ceilings(shape).items():
            if name not in given and (self._defaults()[name] or 0) > most:
                adapted[name] = most
        components = max(min(k, method.most_components(shape)), method.fewest_components)
        adapted |= {} if components == k else {"n_components": components}
        settings = dict(method.settings) | given | adapted
        settings.pop("n_components", None)
        most_rows = 10_000 if settings.get("method") == "exact" else method.most_rows
        if n > most_rows:
            raise ValueError(f"{self.name} needs a {n:,} x {n:,} matrix here; the limit is {most_rows:,} rows.")
        return settings | {method.dimension: components}, adapted

    def _prepared(self, data: checks.Matrix, form: Form) -> checks.Matrix:
        if not sparse.issparse(data):
            return np.ascontiguousarray(data)
        if self._method().sparse or form is Form.GRAPH:
            return sparse.csr_array(
                (data.data, *(part.astype(np.int32) for part in (data.indices, data.indptr))), data.shape
            )
        if (size := 8 * data.shape[0] * data.shape[1]) > working_bytes():
            raise ValueError(
                f"{self.name} needs dense data, and these sparse data would take {size / 1e9:.1f} GB. Reduce them "
                "first with 'tsvd', or raise scikit-learn's working_memory."
            )
        return data.toarray()

    def _fit_method(self, method: Method, settings: dict[str, Any], adapted: dict[str, Any], rows: Any) -> Any:
        seed = draw_seed(self.random_state)
        while True:
            try:
                return fit_copy(construct(method.load(), settings), rows, seed)
            except ValueError as error:
                # Only trying tells how many dimensions Isomap's distances can fill.
                if "negative eigenvalues" not in str(error) or settings[method.dimension] == 1:
                    raise
                settings[method.dimension] = adapted["n_components"] = settings[method.dimension] - 1

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        rest = "".join(
            f", {name}={value!r}" for name, value in self.get_params(deep=False).items() if name != "name"
        )
        return f"make_reducer({self.name!r}{rest})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = inputs.takes_pairs(self)
        return tags


def _is_same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and np.isscalar(a) and a == b)


def _with_columns(embedding: Any, k: int) -> np.ndarray:
    embedding = checks.dense(embedding).astype(np.float64)[:, :k]
    return np.hstack([embedding, np.zeros((len(embedding), k - embedding.shape[1]))])
