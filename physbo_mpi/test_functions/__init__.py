"""Standard test problems for optimisers."""

from physbo_mpi.test_functions import base, multi_objective, single_objective

__all__ = ["base", "multi_objective", "single_objective"]
