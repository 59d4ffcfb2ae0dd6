"""The contract of a domain: a pool or a box."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.parallel import one_thread
from physbo_mpi.pool import Space
from physbo_mpi.search.acquisition import Acquisition, FromSamples
from physbo_mpi.search.request import Turn


def among(actions: Array, mask: Array | None) -> Array:
    return actions if mask is None else actions[mask[actions]]


class Picks(ABC):
    """One batch as it is chosen. Every method is collective, and stops short if the domain runs out.

    Attributes
    ----------
    actions : list
        The picks so far.
    """

    def __init__(self) -> None:
        self.actions: list[Any] = []

    @property
    @abstractmethod
    def pending(self) -> list[Array]:
        """The compact rows of all that awaits a result, these picks included."""

    @abstractmethod
    def random(self, count: int, rng: np.random.Generator) -> None:
        """Pick uniformly."""

    @abstractmethod
    def spread(self, count: int, known: Array | None, rng: np.random.Generator) -> None:
        """Pick points that, with the `known` and pending rows, cover the domain."""

    @abstractmethod
    def restrict(self, count: int, rng: np.random.Generator) -> None:
        """From now on, consider only `count` random candidates."""

    @abstractmethod
    def best(self, acquisition: Acquisition) -> bool:
        """Pick the maximum, and say whether there was one."""

    @abstractmethod
    def deal(self, samples: FromSamples) -> None:
        """Pick the maximum of each sample in turn, among what the earlier ones left."""

    @abstractmethod
    def share_out(self, samples: FromSamples, offsets: Array, count: int) -> None:
        """Shortlist what some sample rates highly above its offset, and let the samples pick from that in rounds."""

    def greedy(self, acquisition: Acquisition, count: int, shortlist: int | None = None) -> None:
        """Pick `count` maxima, each allowing for all pending points, and perhaps from the first pick's `shortlist`."""
        with one_thread():
            for x in self.pending:
                acquisition = acquisition.assume(x)
        self._greedy(acquisition, count, shortlist)

    def _greedy(self, acquisition: Acquisition, count: int, shortlist: int | None) -> None:
        for left in reversed(range(count)):
            if not self.best(acquisition) or not left:
                return
            with one_thread():
                acquisition = acquisition.assume(self.pending[-1])


class Domain(ABC):
    """Where actions come from. `extent` is the (d,) size of a box, or None for a pool."""

    space: Space
    extent: Array | None = None

    @abstractmethod
    def actions(self, given: Any) -> Array:
        """A user's actions, checked: (q,) row numbers or (q, d) points."""

    @abstractmethod
    def mask(self, allowed: Any) -> Array | None:
        """The rows that may be picked, from a user's `allowed`, or None for all."""

    @abstractmethod
    def rows(self, actions: Array) -> Array:
        """The (q, d) compact rows of actions. Collective."""

    @abstractmethod
    def encode(self, candidates: Any) -> Array:
        """The compact rows of a user's query points."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What a stored search must agree on."""

    @abstractmethod
    def open(self, turn: Turn, pending: Array) -> Picks:
        """Begin a batch."""
