"""Checks of the arguments that several search modules take."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array


def check_count(name: str, value: int, least: int = 1) -> int:
    """`value` as an int, or a ValueError that names the argument."""
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
    return int(value)


def objective_rows(t: ArrayLike, num_objectives: int) -> tuple[Array, Array]:
    """One or more results as an (n, k) float array, and the (n,) mask of the rows that did not fail."""
    rows = np.asarray(t, dtype=float)
    if rows.ndim < 2 and (num_objectives == 1 or rows.size in (0, num_objectives)):
        rows = rows.reshape(-1, num_objectives)
    if rows.shape[1:] != (num_objectives,):
        raise ValueError(f"t must have shape (n, {num_objectives}), one column per objective, got {rows.shape}")
    return rows, np.isfinite(rows).all(axis=1)
