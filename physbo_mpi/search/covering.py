"""A quick design that covers a set of candidates."""

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.parallel import one_thread

_TRIES = 12


def candidates_for(count: int) -> int:
    return max(1500, 2 * count)


@one_thread()
def spread_out(candidates: Array, known: Array, count: int, rng: np.random.Generator) -> list[int]:
    """Positions of up to `count` of the (S, D) scaled candidates, far from each other and from the `known` rows.

    This is greedy k-means++ seeding: of a few candidates drawn by their squared distance from the design so far,
    take the one that brings the design closest to all the others. Copies come last.
    """
    lengths = np.einsum("ij,ij->i", candidates, candidates)

    def distances(rows: Array) -> Array:
        squared = lengths - 2 * rows @ candidates.T + np.einsum("ij,ij->i", rows, rows)[:, None]
        return np.where(squared > 1e-12 * (1 + lengths), squared, 0)

    nearest = np.full(len(candidates), 4 * lengths.max(initial=0) + 1)
    for span in spans(len(known), 256):
        nearest = np.minimum(nearest, distances(known[span]).min(axis=0))
    chosen: list[int] = []
    free = np.ones(len(candidates))
    for _ in range(min(count, len(candidates))):
        cumulative = np.cumsum(nearest if nearest.any() else free)
        tries = cumulative.searchsorted(cumulative[-1] * rng.random(_TRIES if count <= 500 else 1), "right")
        after = np.minimum(nearest, distances(candidates[tries]))
        winner = after.sum(axis=1).argmin()
        chosen.append(int(tries[winner]))
        nearest = after[winner]
        nearest[chosen[-1]] = free[chosen[-1]] = 0
    return chosen
