"""Candidates and their labels, as the metrics take them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array


class Modality(Enum):
    """What a candidate's data are."""

    SEQUENCE = "sequence"
    MOLECULE = "molecule"
    MATERIALS = "materials"
    TABULAR = "tabular"


@dataclass(init=False, eq=False)
class Candidate:
    """One candidate: a sequence, a SMILES string or an array of numbers, with any further `features` by name."""

    data: Any
    modality: Modality
    features: dict[str, Any]

    def __init__(self, data: Any, modality: Modality | str, features: dict[str, Any] | None = None) -> None:
        try:
            self.data, self.modality, self.features = data, Modality(modality), features or {}
        except ValueError:
            raise ValueError(f"modality must be one of {[m.value for m in Modality]}, got {modality!r}") from None

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Candidate)
            and (self.modality, self.features.keys()) == (other.modality, other.features.keys())
            and _equal(self.data, other.data)
            and all(_equal(value, other.features[name]) for name, value in self.features.items())
        )


def _equal(left: Any, right: Any) -> bool:
    arrays = isinstance(left, np.ndarray) or isinstance(right, np.ndarray)
    return np.array_equal(left, right) if arrays else bool(left == right)


def as_labels(labels: Any) -> Array:
    """(n,) numbers from a sequence, an (n, 1) array or `LabelledCandidates`."""
    values = np.asarray(labels.labels if isinstance(labels, LabelledCandidates) else labels)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise ValueError(f"expected one label per candidate, got an array of shape {values.shape}")
    return (values if values.dtype.kind in "fiu" else values.astype(float)).reshape(-1)


class LabelledCandidates:
    """n candidates and their (n,) labels. Iteration gives pairs, and indexing gives a list and an array."""

    def __init__(self, candidates: Iterable[Candidate], labels: ArrayLike) -> None:
        self.candidates, self.labels = list(candidates), as_labels(labels)
        if len(self.candidates) != len(self.labels):
            raise ValueError(f"got {len(self.labels)} labels for {len(self.candidates)} candidates; give one for each")

    def __len__(self) -> int:
        return len(self.candidates)

    def __iter__(self) -> Iterator[tuple[Candidate, Any]]:
        return zip(self.candidates, self.labels, strict=True)

    def __getitem__(self, index: Any) -> tuple[list[Candidate], Array]:
        places = np.atleast_1d(range(len(self))[index] if isinstance(index, int) else np.arange(len(self))[index])
        return [self.candidates[place] for place in places], self.labels[places]

    @property
    def data(self) -> list[Any]:
        return [candidate.data for candidate in self.candidates]

    def sort(self, ascending: bool = True) -> "LabelledCandidates":
        """A copy in order of label. Equal labels keep their order, and NaN comes last."""
        reverse = np.negative if self.labels.dtype.kind == "f" else np.invert  # negation wraps unsigned integers
        return LabelledCandidates(*self[np.argsort(self.labels if ascending else reverse(self.labels), kind="stable")])

    def get_top_k(self, k: int) -> "LabelledCandidates":
        """The k candidates with the highest labels, best first."""
        if k < 0:
            raise ValueError(f"k must not be negative, got {k}")
        return LabelledCandidates(*self.sort(ascending=False)[:k])
