"""One objective over a box."""

from typing import Any

from physbo_mpi.search.domains import OnBox
from physbo_mpi.search.history import History as _History
from physbo_mpi.search.policy import Single


class Policy(OnBox, Single):
    __doc__ = OnBox.__doc__

    def __init__(self, *, min_X: Any = None, max_X: Any = None, **options: Any) -> None:
        super().__init__(None, min_X=min_X, max_X=max_X, **options)


class History(_History):
    """The history of a search over `dim` inputs."""

    def __init__(self, dim: int) -> None:
        super().__init__(None, dim)


policy, history = Policy, History
