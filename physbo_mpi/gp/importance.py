"""Which inputs matter."""

from collections.abc import Callable
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.parallel import Group


def permutation_importance(
    predict: Callable[[Array], Array], X: Array, t: Array, n_perm: int, group: Group, by_column: bool, rng: Any
) -> tuple[Array, Array]:
    """The mean and std, each (d,), of the rise in squared error when one column is shuffled.

    The ranks divide the shuffles, or with `by_column` the columns. The result is the same either way.
    """
    if n_perm < 1:
        raise ValueError(f"n_perm must be at least 1, got {n_perm}")
    generator = np.random.default_rng(rng or 0)
    orders = np.array([generator.permutation(len(t)) for _ in range(n_perm)])
    baseline = np.mean((predict(X) - t) ** 2)

    def my_rises() -> Array:
        rises = np.zeros((n_perm, X.shape[1]))
        shuffles = slice(0, n_perm) if by_column else group.share(n_perm)
        columns = group.share(X.shape[1]) if by_column else slice(None)
        for column in range(X.shape[1])[columns]:
            for some in spans(shuffles.stop, 100_000 // X.size, shuffles.start):
                shuffled = np.tile(X, (some.stop - some.start, 1))
                shuffled[:, column] = X[orders[some].ravel(), column]
                rises[some, column] = np.mean((predict(shuffled).reshape(-1, len(t)) - t) ** 2, axis=1) - baseline
        return rises

    rises = group.reduce(my_rises, np.add)
    return rises.mean(axis=0), rises.std(axis=0, ddof=min(1, n_perm - 1))
