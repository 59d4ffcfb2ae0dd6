"""A Bayesian linear model on random features."""

from physbo_mpi.blm._predictor import Predictor

predictor = Predictor

__all__ = ["Predictor", "predictor"]
