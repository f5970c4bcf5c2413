"""The sizes past which work is refused. The limits of the measures are in their catalogue."""

from skdreval._validation.allowance import allowed_bytes

MOST_ROWS_WITH_MATRIX = 20_000  # For whatever holds a value for each pair of rows.
MOST_DIMENSIONS = 200  # Of our own runs. Their loop is unrolled over them, and compiling it takes ever longer.


def check_fits_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse work that would fill the machine long after it began."""
    allowed = allowed_bytes()
    if n_bytes > allowed:
        raise ValueError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB; the limit is this machine's allowance for the process, "
            f"{allowed / 1e9:,.1f} GB. {advice}"
        )
