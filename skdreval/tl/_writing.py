"""Putting results into an AnnData, in forms that `write_h5ad` can store and without harm to the user's own."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skdreval._validation.optional import require
from skdreval._version import __version__

if TYPE_CHECKING:
    from anndata import AnnData

_SIGNATURE = "skdreval"  # Marks an entry of `uns` as ours, and lists the keys that were written with it.


def open_target(adata: "AnnData", copy: bool) -> "AnnData":
    """Give the object that a tool writes into. What cannot be written is refused before the long work."""
    if not isinstance(adata, require("anndata", "anndata").AnnData):
        raise TypeError(
            f"skdreval.tl needs an AnnData, not a {type(adata).__name__}. Give a matrix or a data frame to "
            "ConsensusUMAPClusterer, skdreval.assess_clusters or skdreval.assess_embedding."
        )
    if adata.isbacked and (copy or adata.is_view):
        raise ValueError(
            "An AnnData that is backed by a file can be neither copied nor changed through a view. "
            "Pass adata.to_memory()."
        )
    return adata.copy() if copy else adata


def check_keys_are_free(
    adata: "AnnData", tool: str, key: str, obs: Iterable[str], obsm: Iterable[str] = ()
) -> None:
    """Refuse default keys that hold anything but an earlier result of the same tool."""
    earlier = _signature(adata, tool, key)
    taken = []
    for slot, names in ("obs", obs), ("obsm", obsm):
        ours = list(earlier.get(slot, []))
        taken += [f"adata.{slot}[{name!r}]" for name in names if name in getattr(adata, slot) and name not in ours]
    if key in adata.uns and not earlier:
        taken.append(f"adata.uns[{key!r}]")
    if taken:
        raise ValueError(
            f"The results would replace {' and '.join(taken)}, which tl.{tool} has no record of writing. "
            "Pass key_added with a name for them; whatever is under a name that you give is replaced."
        )


def write_results(
    adata: "AnnData",
    tool: str,
    key: str,
    obs: Mapping[str, Any],
    obsm: Mapping[str, np.ndarray],
    uns: Mapping[str, object],
) -> None:
    """Write `uns` under `key`, and remove what the tool's earlier result had and this one lacks."""
    earlier = _signature(adata, tool, key)
    signature: dict[str, object] = {"tool": tool, "version": __version__}
    for slot, entries in ("obs", obs), ("obsm", obsm):
        for name, values in entries.items():
            getattr(adata, slot)[name] = values  # Fetched anew, since the first change turns a view into a copy.
        for name in earlier.get(slot, []):
            if name not in entries and name in getattr(adata, slot):
                del getattr(adata, slot)[name]
        if entries:
            signature[slot] = list(entries)
    adata.uns[key] = {**_storable(uns), _SIGNATURE: signature}


def _signature(adata: "AnnData", tool: str, key: str) -> Mapping[str, Any]:
    """Give nothing unless `tool` wrote what is under `key`."""
    entry = adata.uns.get(key)
    if isinstance(entry, Mapping) and entry.get(_SIGNATURE, {}).get("tool") == tool:
        return entry[_SIGNATURE]
    return {}


def _storable(value: Any) -> Any:
    if isinstance(value, Mapping):  # None is left out, since anndata before 0.11 cannot read it.
        return {name: _storable(entry) for name, entry in value.items() if entry is not None}
    if isinstance(value, pd.DataFrame):
        table = value.copy()
        for name in table.select_dtypes(exclude=["number", "bool", "category"]):
            table[name] = pd.Categorical(table[name].tolist())  # Of text, only a categorical may have gaps.
        return table
    if isinstance(value, str | Real | np.ndarray | np.generic):
        return value
    return repr(value)
