"""MPI-parallel Bayesian optimisation over pools of candidates."""

from physbo_mpi.pool import Pool

__version__ = "0.1.0"
__all__ = ["Pool"]
