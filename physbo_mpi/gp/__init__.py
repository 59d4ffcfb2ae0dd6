"""Gaussian processes: kernels, fitting, posteriors, and samples as functions."""

from physbo_mpi.gp import core, cov, lik, mean
from physbo_mpi.gp._predictor import Predictor
from physbo_mpi.gp.core import SFS, Model

model, predictor, sfs = Model, Predictor, SFS

__all__ = ["SFS", "Model", "Predictor", "core", "cov", "lik", "mean", "model", "predictor", "sfs"]
