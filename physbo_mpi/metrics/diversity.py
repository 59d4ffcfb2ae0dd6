"""The mean distance between the members of a batch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.metrics.candidates import Candidate, LabelledCandidates, Modality
from physbo_mpi.parallel import Group
from physbo_mpi.pool.molecules import fingerprints

_STRIPS = 16  # a small batch is cut into this many strips of pairs, however many ranks there are
_STRIP_PAIRS = 1 << 22


def intra_batch_diversity(
    candidates: Sequence[Candidate] | LabelledCandidates | Array, comm: Any = None
) -> dict[str, float]:
    """The mean distance over all pairs of a batch.

    Sequences are compared by edit distance over the longer length, molecules by the Tanimoto distance of their
    Morgan bits, and tabular rows by cosine distance, which reaches 2 for opposite rows.

    Parameters
    ----------
    candidates : list of Candidate, LabelledCandidates, or a (q, d) array of tabular rows
        The same on every rank.
    comm : communicator, optional
        Its ranks divide the pairs of sequences or molecules.

    Returns
    -------
    dict
        {"intra_batch_diversity": distance}, or nothing for fewer than two candidates.
    """
    group = Group.of(comm)
    if len(candidates) < 2:
        return {}
    modality, data = group.together(lambda: _unpack(candidates))
    if modality is Modality.MATERIALS:
        raise NotImplementedError("materials have no distance; describe them by numbers, with the modality 'tabular'")
    measure = {Modality.SEQUENCE: _edit, Modality.MOLECULE: _tanimoto, Modality.TABULAR: _cosine}[modality]
    return {"intra_batch_diversity": measure(data, group)}


def _unpack(candidates: Any) -> tuple[Modality, Any]:
    if isinstance(candidates, LabelledCandidates):
        candidates = candidates.candidates
    if not isinstance(next(iter(candidates)), Candidate):
        return Modality.TABULAR, candidates
    modalities = {candidate.modality for candidate in candidates}
    if len(modalities) > 1:
        raise ValueError(f"all candidates must have the same modality, got {sorted(m.value for m in modalities)}")
    return modalities.pop(), [candidate.data for candidate in candidates]


def _mean_over_pairs(distances: Callable[[slice], Array], count: int, group: Group) -> float:
    """`distances(strip)` compares the members in a strip with all those from its start on."""
    strips = spans(count, min(math.ceil(count / _STRIPS), _STRIP_PAIRS // count))[group.rank :: group.size]
    sums = group.reduce(lambda: [float(np.triu(distances(strip), 1).sum()) for strip in strips], list.__add__)
    return math.fsum(sums) / math.comb(count, 2)  # fsum is exact, so the order of the strips does not matter


def _edit(data: list[Any], group: Group) -> float:
    from rapidfuzz.distance.Levenshtein import normalized_distance
    from rapidfuzz.process import cdist

    items = [item.tolist() if isinstance(item, np.ndarray) else item for item in data]
    items = [item if isinstance(item, list | tuple) else str(item) for item in items]
    return _mean_over_pairs(
        lambda strip: cdist(items[strip], items[strip.start :], scorer=normalized_distance, dtype=np.float64),
        len(items),
        group,
    )


def _tanimoto(data: list[Any], group: Group) -> float:
    mine = data[group.share(len(data))]
    bits = np.vstack(group.gather(lambda: fingerprints([str(item).strip() for item in mine], atom_pairs=False) > 0))
    sizes = bits.sum(axis=1)
    if not sizes.all():
        raise ValueError(f"candidate {sizes.argmin()} is {data[sizes.argmin()]!r}; that is not a valid SMILES string")
    bits = bits.astype(np.float32)  # holds these counts exactly

    def distances(strip: slice) -> Array:
        shared = bits[strip] @ bits[strip.start :].T
        return 1 - shared / (sizes[strip, None] + sizes[strip.start :] - shared)

    return _mean_over_pairs(distances, len(bits), group)


def _cosine(data: Any, group: Group) -> float:
    def mean() -> float:
        try:
            X = np.array([np.ravel(row) for row in data] if isinstance(data, list) else data, float)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"tabular candidates must be numeric and of one size ({error}); "
                "wrap a sequence or a SMILES string in a Candidate with its modality"
            ) from None
        X = X.reshape(len(X), -1)
        largest = np.maximum(X.max(axis=1, initial=0), -X.min(axis=1, initial=0))
        for row in np.flatnonzero(largest == 0)[:1]:
            raise ValueError(f"candidate {row} is an all-zero vector, for which cosine distance is undefined")
        X /= largest[:, None]  # so that no square overflows
        X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
        # For unit vectors 1 - u.v = |u - v|^2 / 2, whose mean over pairs is the total variance.
        X -= X.mean(axis=0)
        return float(np.einsum("ij,ij->", X, X) / (len(X) - 1))

    return group.on_root(mean)
