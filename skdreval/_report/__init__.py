"""One page about a result, for a notebook or a file."""
