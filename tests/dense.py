"""The plain reference: textbook formulas on dense float64 matrices, with nothing cached or updated."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr
from scipy.stats import norm

from physbo_mpi import gp
from physbo_mpi.gp.evidence import JITTER


def covariance(model, A, B):
    """The prior covariance of a `gp.Model` between compact rows."""
    cov = model.prior.cov
    if model.space is not None:
        A, B = model.space.expand(A), model.space.expand(B)
    if isinstance(cov, gp.cov.Tanimoto):
        shared = A @ B.T
        return cov.scale**2 * shared / (np.square(A).sum(axis=1)[:, None] + np.square(B).sum(axis=1) - shared)
    r = cdist(A / cov.width, B / cov.width)
    if isinstance(cov, gp.cov.Matern52):
        return cov.scale**2 * (1 + np.sqrt(5) * r + 5 * r**2 / 3) * np.exp(-np.sqrt(5) * r)
    return cov.scale**2 * np.exp(-(r**2) / 2)


def noise(model):
    return model.lik.std**2 + JITTER * model.prior.cov.scale**2


def posterior(predictor, X, t, Z, diag=True):
    """Means and variances (or the covariance) at Z, for a GP or a BLM. `t` is (n,), or (K, n) for K sets of results."""
    model, at_data = predictor.model, predictor.get_basis(X)
    if at_data is None:
        own, cross = covariance(model, X, X), covariance(model, X, Z)
        prior = model.prior.cov.scale**2 if diag else covariance(model, Z, Z)
    else:
        at_queries = predictor.get_basis(Z)
        own, cross = at_data @ at_data.T, at_data @ at_queries.T
        prior = np.square(at_queries).sum(axis=1) if diag else at_queries @ at_queries.T
    solved = cho_solve(cho_factor(own + noise(model) * np.eye(len(X))), cross)
    explained = np.sum(cross * solved, axis=0) if diag else cross.T @ solved
    return model.prior.mean.value + (t - model.prior.mean.value) @ solved, prior - explained


def negative_log_evidence(model, X, t):
    matrix, residuals = covariance(model, X, X) + noise(model) * np.eye(len(X)), t - model.prior.mean.value
    return (residuals @ np.linalg.solve(matrix, residuals) + np.linalg.slogdet(2 * np.pi * matrix)[1]) / 2


def log_improvement(gap, deviation):
    """ln EI, by the closed form, or by its asymptotic series where that cancels."""
    z = gap / deviation
    near, far = np.maximum(z, -20), np.minimum(z, -20)
    series = norm.logpdf(far) + np.log(far**-2 - 3 * far**-4 + 15 * far**-6 - 105 * far**-8)
    return np.log(deviation) + np.where(z > -20, np.log(near * norm.cdf(near) + norm.pdf(near)), series)


def log_probability(gap, deviation):
    return log_ndtr(gap / deviation)
