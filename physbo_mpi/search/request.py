"""What one `ask` was given, and what it may draw on."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group
from physbo_mpi.search.history import History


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
