"""What one `ask` was given, and what it may draw on."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.blm._predictor import MAX_FEATURES
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.history import History
from physbo_mpi.search.pareto import Pareto


@dataclass(frozen=True)
class Request:
    """The options of `Policy.ask`."""

    score: Any = None
    num_rand_basis: int | None = None
    allowed: Array | None = None
    ard: bool | None = None
    ucb_beta: float | None = None
    fit: bool | None = None
    unify_method: Any = None
    optimizer: Any = None

    def __post_init__(self) -> None:
        if self.num_rand_basis is not None and check_count("num_rand_basis", self.num_rand_basis, 0) > MAX_FEATURES:
            raise ValueError(f"num_rand_basis is limited to {MAX_FEATURES:,}, got {self.num_rand_basis}; 0 is exact")


@dataclass(frozen=True)
class Streams:
    """Random numbers as a function of the seed, a count and a purpose, so there is no generator state to store."""

    seed: int
    count: int

    def __call__(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.count, zlib.crc32(purpose.encode())])

    @cached_property
    def salt(self) -> int:
        """For the hash that breaks ties."""
        return self.seed + 0x632BE59BD9B4E019 * self.count


@dataclass(frozen=True)
class Turn:
    """One ask for `count` picks. `outcomes` holds every input tried, with 1 for success and -1 for failure."""

    count: int
    request: Request
    streams: Streams
    history: History
    training: Variable
    outcomes: Variable
    config: SetConfig
    group: Group

    @property
    def pareto(self) -> Pareto:
        """The history's front, or that of the training data if the user has put others in their place."""
        if len(self.training) == self.history.valid_mask.sum():
            return self.history.pareto
        pareto = Pareto(self.training.t.shape[1])
        pareto.update_front(self.training.t)
        return pareto
