"""Several objectives over a box."""

from physbo_mpi.search.domains import OnBox
from physbo_mpi.search.history import History
from physbo_mpi.search.policy import Multi


class Policy(OnBox, Multi):
    __doc__ = OnBox.__doc__


policy, history = Policy, History
