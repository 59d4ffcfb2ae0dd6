"""Maximisers of a score over a box. A range policy's `optimizer` is called as `optimizer(fn, mpicomm=comm)`."""

from physbo_mpi.search.optimize import random

__all__ = ["random"]
