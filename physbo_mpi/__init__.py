"""MPI-parallel Bayesian optimisation over pools of candidates."""

from physbo_mpi import blm, design, gp, metrics, misc, predictor, search, test_functions, training_space
from physbo_mpi._variable import Variable
from physbo_mpi.objectives import Objectives
from physbo_mpi.pool import Pool

variable = Variable

__version__ = "0.1.0"
__all__ = [
    "Objectives",
    "Pool",
    "Variable",
    "blm",
    "design",
    "gp",
    "metrics",
    "misc",
    "predictor",
    "search",
    "test_functions",
    "training_space",
    "variable",
]
