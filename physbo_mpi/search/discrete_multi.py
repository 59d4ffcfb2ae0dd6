"""Several objectives over a pool."""

from physbo_mpi.search.domains import OnPool
from physbo_mpi.search.history import History
from physbo_mpi.search.policy import Multi


class Policy(OnPool, Multi):
    __doc__ = OnPool.__doc__


policy, history = Policy, History
