"""One objective over a pool."""

from os import PathLike
from typing import Any

from physbo_mpi.misc import SetConfig
from physbo_mpi.search.domains import OnPool
from physbo_mpi.search.history import History
from physbo_mpi.search.policy import Single


class Policy(OnPool, Single):
    __doc__ = OnPool.__doc__

    def __init__(
        self,
        test_X: Any,
        config: SetConfig | None = None,
        initial_data: Any = None,
        comm: Any = None,
        rng: Any = None,
        *,
        checkpoint: str | PathLike[str] | None = None,
        memory: int | str = "1GiB",
        device: str = "cpu",
    ) -> None:
        super().__init__(
            test_X, None, comm, config, initial_data, rng, checkpoint=checkpoint, memory=memory, device=device
        )


policy, history = Policy, History
