"""The type of what passes between a user's steps."""

from typing import Any

Table = Any  # Rows in any container that a step takes: an array, a sparse matrix, a frame, a list of texts.
