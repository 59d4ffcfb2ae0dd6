"""A batch's labels against those of a pool that is spread over the ranks."""

from functools import partial
from operator import add
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import TILE_BYTES, Array, spans
from physbo_mpi.metrics.candidates import LabelledCandidates, as_labels
from physbo_mpi.parallel import Group

_SAMPLE = 10_000


def compute_recall(
    init_candidate_pool: LabelledCandidates | ArrayLike,
    acquired_candidates: LabelledCandidates | ArrayLike,
    top_percentile: float = 0.1,
    top_n: int = 100,
    comm: Any = None,
) -> dict[str, float]:
    """How much of the top of the pool was acquired.

    For a count c, recall is the number of acquired labels that reach the pool's c-th largest, over c, and at most 1.

    Parameters
    ----------
    init_candidate_pool : LabelledCandidates or (N,) array
        With `comm`, this rank's part, which may be empty. NaN ranks last.
    acquired_candidates : LabelledCandidates or (q,) array
        The same on every rank.
    top_percentile, top_n
        The two counts, as a share of the pool and as a number. Both are clamped to [1, N].
    comm : communicator, optional

    Returns
    -------
    dict
        "optimizer/top_10pc_recall" and "optimizer/top_100_recall", named after the arguments as they were given.
    """
    group = Group.of(comm)
    pool, acquired = group.together(lambda: (as_labels(init_candidate_pool), as_labels(acquired_candidates)))
    marks = np.sort(acquired[~np.isnan(acquired)])
    sizes, batches = zip(*group.gather(lambda: (len(pool), len(marks))), strict=True)
    size = sum(sizes)
    if not size:
        raise ValueError("recall needs a pool with at least one label")
    if len(set(batches)) > 1:
        raise ValueError(f"the acquired labels must be the same on every rank, but their numbers are {batches}")
    counts = [int(np.clip(nominal, 1, size)) for nominal in (size * top_percentile, top_n)]

    # A label reaches the c-th largest exactly when fewer than c lie above it, so no threshold need be found.
    # The top of each shard nearly always settles that. If it does not, look at all the labels.
    for share in (1.2 * max(counts) / size + 0.01, 1):
        above, unsure, seen = group.reduce(
            partial(_count_above, pool, marks, share), lambda a, b: tuple(map(add, a, b))
        )
        if seen >= max(counts) and not (unsure & (above < max(counts))).any():
            break
    recalls = [min(1.0, int((above < count).sum()) / count) if count <= seen else 0.0 for count in counts]
    keys = f"optimizer/top_{top_percentile * 100:.0f}pc_recall", f"optimizer/top_{top_n}_recall"
    return dict(zip(keys, recalls, strict=True))


def _count_above(labels: Array, marks: Array, share: float) -> tuple[Array, Array, int]:
    """Count within roughly the top `share` of the labels, leaving out NaN.

    Gives how many exceed each of the ascending marks, which of those counts may be too low, and how many were seen.
    """
    sample = np.sort(labels[:: len(labels) // _SAMPLE + 1])
    floor = sample[int((1 - share) * len(sample))] if share < 1 and len(sample) else -np.inf
    above, seen = np.zeros(len(marks), np.int64), 0
    for span in spans(len(labels), max(TILE_BYTES // 8, 64 * len(marks))):
        top = np.sort(labels[span].compress(labels[span] >= floor))
        above += len(top) - np.searchsorted(top, marks, "right")
        seen += len(top)
    return above, ~(marks >= floor), seen


def compute_regret(
    init_candidate_pool: LabelledCandidates | ArrayLike,
    acquired_candidates: LabelledCandidates | ArrayLike,
    comm: Any = None,
) -> dict[str, float]:
    """{"optimizer/regret": the pool's best label minus the best acquired one}. A NaN on either side gives NaN.

    The arguments are as in `compute_recall`.
    """

    def best(labels: Any) -> list[Any]:
        values = as_labels(labels)
        return [values.max().item()] if len(values) else []

    pool, acquired = Group.of(comm).reduce(
        lambda: (best(init_candidate_pool), best(acquired_candidates)), lambda a, b: (best(a[0] + b[0]), a[1])
    )
    if not pool or not acquired:
        raise ValueError(f"regret needs at least one {'acquired' if pool else 'pool'} label")
    return {"optimizer/regret": float(pool[0] - acquired[0])}
