"""Diverse first batches."""

import operator
import warnings
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool

# For each method: the most rows that are used whole, and the size of the sample from a larger pool.
_SIZES = {"TSNE": (5_000, 2_000), "PCA": (100_000, 20_000)}
_MAX_CELLS = 1 << 25
_PERPLEXITY = 30


def diverse_subset(pool: Any, k: int, method: str = "TSNE", comm: Any = None, seed: int = 42) -> Array:
    """k rows spread over a pool: project it to 2-D, find k clusters, and take the row nearest each centre.

    The features are not scaled. A pool of more than 5,000 rows (t-SNE), 100,000 rows (PCA) or 2**25 feature values
    is represented by a random sample.

    Parameters
    ----------
    pool : Pool, (N, d) array, DataFrame or path
    k : int
        From 1 to N.
    method : {"TSNE", "PCA"}
    comm : communicator, optional
        Its ranks divide the reading and encoding. The result does not depend on their number.
    seed : int
        For the sample, the projection and the clusters.

    Returns
    -------
    (k,) int
        Distinct row numbers, in the order of the clusters.
    """
    group, name = Group.of(comm), str(method).upper().replace("-", "")
    if name not in _SIZES:
        raise ValueError(f"the method must be 'TSNE' or 'PCA', got {method!r}")
    candidates = group.together(lambda: Pool.of(pool))
    if not 1 <= operator.index(k) <= len(candidates):
        raise ValueError(f"cannot pick {k} rows from a pool of {len(candidates)}")
    rows = _sample(candidates, k, name, seed)
    parts = group.gather(lambda: _read(candidates, rows[group.share(len(rows))]))
    return group.on_root(lambda: rows[_pick(candidates.space.expand(np.vstack(parts)).astype(float), k, name, seed)])


def _sample(pool: Pool, k: int, method: str, seed: int) -> Array:
    whole, size = (min(rows, _MAX_CELLS // len(pool.space.column)) for rows in _SIZES[method])
    size = max(size, 2 * k)
    if len(pool) <= max(whole, size):
        return np.arange(len(pool))
    return np.sort(np.random.default_rng(seed).choice(len(pool), size, replace=False))


def _read(pool: Pool, rows: Array) -> Array:
    X = pool.read(rows)
    for row, column in np.argwhere(~np.isfinite(X))[:1]:
        raise ValueError(
            f"row {rows[row]}, column {column} ({pool.names[column]}) of the pool is {X[row, column]}; "
            "every input must be a finite number"
        )
    return X


def _pick(X: Array, k: int, method: str, seed: int) -> Array:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    distinct = sorted({(X[row] + 0.0).tobytes(): row for row in reversed(range(len(X)))}.values())
    if len(distinct) < max(k, 2):
        return _fill(X, distinct, k)
    with threadpool_limits(1), warnings.catch_warnings():  # t-SNE magnifies the rounding of threaded sums
        warnings.simplefilter("ignore", ConvergenceWarning)  # about empty clusters, which are made up for below
        plane = _project(X, method, seed)
        clusters = KMeans(k, random_state=seed).fit(plane)
    distances = np.linalg.norm(plane - clusters.cluster_centers_[clusters.labels_], axis=1)
    order = np.lexsort((distances, clusters.labels_))
    return _fill(X, order[np.unique(clusters.labels_[order], return_index=True)[1]].tolist(), k)


def _project(X: Array, method: str, seed: int) -> Array:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    if X.shape[1] == 1:
        return X
    if method == "PCA":
        return PCA(2, random_state=seed).fit_transform(X)
    perplexity = _PERPLEXITY if len(X) > _PERPLEXITY else max(1, (len(X) - 1) / 3)
    return TSNE(2, perplexity=perplexity, random_state=seed).fit_transform(X)


def _fill(X: Array, picks: list[int], k: int) -> Array:
    """Bring `picks` up to k, each time with the row that is farthest from them."""
    nearest, step = np.full(len(X), np.inf), 0
    while len(picks) < k:
        for pick in picks[step:]:
            nearest = np.minimum(nearest, np.square(X - X[pick]).sum(axis=1))
            nearest[pick] = -1
        step = len(picks)
        picks.append(int(nearest.argmax()))
    return np.array(picks)
