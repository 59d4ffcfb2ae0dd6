"""How well predictions ordered the results."""

import numpy as np

from physbo_mpi.arrays import Array


def rank_correlation(predicted: Array, measured: Array) -> float | None:
    """Spearman's coefficient over the finite pairs, or None if they are fewer than three or all tied."""
    known = np.isfinite(predicted) & np.isfinite(measured)
    ranks = [_ranks(values[known]) for values in (predicted, measured)]
    if known.sum() < 3 or not all(map(np.ptp, ranks)):
        return None
    return float(np.corrcoef(ranks)[0, 1])


def _ranks(values: Array) -> Array:
    """Ties share their mean rank. SciPy has this too, but importing it would double the time of `status`."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]
