"""Pickles that say which version of skdreval made them, so that later versions can bring them up to date."""

import re
import warnings
from typing import Any

from skdreval._version import __version__

VERSION_KEY = "_skdreval_version"
FIRST_RELEASE = (0, 1, 0)  # Its pickles name no version.

Release = tuple[int, ...]
State = dict[str, Any]  # An object's attributes.


class VersionedPickle:
    """Mixin for whatever users may pickle. It goes before scikit-learn's base classes."""

    def __getstate__(self) -> State:
        return with_version(vars(self))

    def __setstate__(self, state: State) -> None:
        release = release_of(state)
        vars(self).update({name: value for name, value in state.items() if name != VERSION_KEY})
        self._migrate(release)

    def _migrate(self, release: Release) -> None:
        """Bring the attributes that `release` stored up to date."""


def with_version(state: State) -> State:
    return state | {VERSION_KEY: __version__}


def release_of(state: State) -> Release:
    """Give the release that pickled `state`, and warn if it is later than this one."""
    if VERSION_KEY not in state:
        return FIRST_RELEASE
    release = _parse(state[VERSION_KEY])
    if release > _parse(__version__):
        warnings.warn(
            f"This object was pickled by skdreval {state[VERSION_KEY]}, and {__version__} may misread it. "
            "Upgrade skdreval.",
            stacklevel=3,
        )
    return release


def _parse(version: str) -> Release:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])
