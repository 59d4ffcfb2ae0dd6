import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose

from physbo_mpi import Variable, blm, gp, misc

rng = np.random.default_rng(0)
X, test = rng.random((60, 3)), Variable(rng.random((30, 3)))
training = Variable(X, np.sin(4 * X[:, 0]) + X[:, 1] + 0.1 * rng.standard_normal(60))


def fitted(features, cov=gp.cov.Gauss, seed=0):
    predictor = blm.Predictor(misc.SetConfig(), gp.Model(gp.lik.Gauss(), gp.mean.Const(), cov(ard=True)))
    predictor.fit(training, features, rng=seed)
    return predictor


@pytest.mark.parametrize("features", [1, 10, 29, 30, 60, 200])
def test_the_posterior_is_that_of_ridge_regression_on_the_features(features):
    predictor = fitted(features)
    design, queries = predictor.get_basis(X), predictor.get_basis(test.X)
    noise, offset = dense.noise(predictor.model), predictor.model.prior.mean.value
    covariance = np.linalg.inv(design.T @ design / noise + np.eye(features))
    weights = covariance @ design.T @ (training.t[:, 0] - offset) / noise
    assert_allclose(predictor.get_post_fmean(training, test), offset + queries @ weights, atol=1e-8)
    assert_allclose(predictor.get_post_fcov(training, test, diag=False), queries @ covariance @ queries.T, atol=1e-9)


@pytest.mark.parametrize("cov", [gp.cov.Gauss, gp.cov.Matern52])
def test_many_features_approach_the_exact_gp(cov):
    predictor = fitted(20_000, cov)
    exact, features = gp.Predictor(model=predictor.model), predictor.get_basis(X)
    variance = predictor.model.prior.cov.scale**2
    assert_allclose(features @ features.T, dense.covariance(predictor.model, X, X), atol=0.05 * variance)
    assert_allclose(predictor.get_post_fmean(training, test), exact.get_post_fmean(training, test), atol=0.03)
    assert_allclose(predictor.get_post_fcov(training, test), exact.get_post_fcov(training, test), rtol=0.2)


def test_each_seed_draws_its_own_features():
    assert not np.allclose(fitted(20, seed=1).get_basis(X), fitted(20, seed=2).get_basis(X))


def test_samples_have_physbos_shapes():
    predictor = fitted(20)
    assert predictor.get_post_samples(training, test).shape == (30,)
    assert predictor.get_post_samples(training, test, 4).shape == (30, 4)


@pytest.mark.parametrize("features", [-1, 0, 50_001])
def test_the_number_of_features_is_limited(features):
    with pytest.raises(ValueError, match=f"from 1 to 50,000, got {features}"):
        fitted(features)
