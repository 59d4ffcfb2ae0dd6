import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from searching import landscape
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from physbo_mpi import gp, misc

rng = np.random.default_rng(0)
X, Z = rng.random((40, 3)), rng.random((25, 3))
t = 2 + np.sin(5 * X[:, 0]) + X[:, 1] ** 2 + 0.03 * rng.standard_normal(40)

kernel_types = pytest.mark.parametrize("cov", [gp.cov.Gauss, gp.cov.Matern52])
with_and_without_ard = pytest.mark.parametrize("ard", [False, True])


def model_of(cov=gp.cov.Gauss, ard=True):
    return gp.Model(gp.lik.Gauss(0.1), gp.mean.Const(1.5), cov(3, [0.4, 0.9, 2] if ard else 0.6, 1.3, ard))


def fitted(X, t, cov=gp.cov.Gauss, ard=True, **options):
    model = model_of(cov, ard)
    model.fit(X, t, misc.SetConfig(), **options)
    model.prepare(X, t)
    return model


def assert_gradient_matches(model, X, t):
    differences = approx_fprime(model.params, lambda params: model.eval_marlik(params, X, t), 1e-7)
    assert_allclose(model.get_grad_marlik(model.params, X, t), differences, rtol=1e-3, atol=1e-3)


@kernel_types
@with_and_without_ard
def test_posterior_and_evidence_agree_with_scikit_learn(cov, ard):
    model = model_of(cov, ard)
    width = model.prior.cov.width
    kernel = 1.3**2 * (kernels.RBF(width) if cov is gp.cov.Gauss else kernels.Matern(width, nu=2.5))
    peer = GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(X, t - 1.5)
    mean, covariance = peer.predict(Z, return_cov=True)
    model.prepare(X, t)
    assert_allclose(model.get_post_fmean(X, Z), mean + 1.5, atol=1e-7)
    assert_allclose(model.get_post_fcov(X, Z, diag=False), covariance, atol=1e-8)
    assert_allclose(model.get_post_fcov(X, Z), covariance.diagonal(), atol=1e-8)
    assert_allclose(model.prior.cov.get_cov(X, Z), kernel(X, Z), atol=1e-12)
    assert model.eval_marlik(model.params, X, t) == pytest.approx(-peer.log_marginal_likelihood_value_)


@with_and_without_ard
def test_agrees_with_physbo_at_the_same_parameter_vector(ard):
    peer_gp = pytest.importorskip("physbo").gp
    model = model_of(ard=ard)
    peer = peer_gp.Model(peer_gp.lik.Gauss(), peer_gp.mean.Const(), peer_gp.cov.Gauss(3, ard=ard))
    peer.set_params(model.params)
    for each in (model, peer):
        each.prepare(X, t)
    assert_allclose(model.get_post_fmean(X, Z), peer.get_post_fmean(X, Z), atol=1e-5)
    assert_allclose(model.get_post_fcov(X, Z), peer.get_post_fcov(X, Z), atol=1e-6)
    assert_allclose(model.eval_marlik(model.params, X, t), peer.eval_marlik(model.params, X, t), atol=1e-4)
    assert_allclose(model.prior.cov.params, peer.prior.cov.params)


@kernel_types
@with_and_without_ard
@pytest.mark.parametrize("mean", [gp.mean.Zero, gp.mean.Const])
def test_gradient_matches_finite_differences(cov, ard, mean):
    assert_gradient_matches(gp.Model(gp.lik.Gauss(0.2), mean(), model_of(cov, ard).prior.cov), X, t)


@pytest.mark.parametrize("name", ["categories", "sequences", "molecules"])
def test_encoded_candidates_follow_the_dense_formulas(name):
    pool, values = landscape(name)
    rows = pool.read(slice(0, len(pool)))
    chosen = np.random.default_rng(0).permutation(len(pool))[:30]
    X, t = rows[chosen], values[chosen, 0] + 0.1 * np.sin(chosen)
    cov = gp.cov.Tanimoto() if name == "molecules" else gp.cov.Matern52(ard=True)
    model = gp.Model(gp.lik.Gauss(min_params=0.02), gp.mean.Const(), cov)
    model.space = pool.space.within(rows.min(axis=0), rows.max(axis=0))
    model.fit(X, t)
    model.prepare(X, t)
    mean, variance = dense.posterior(gp.Predictor(model=model), X, t, rows)
    assert_allclose(model.get_post_fmean(X, rows), mean, atol=1e-6)
    assert_allclose(model.get_post_fcov(X, rows), variance, atol=1e-6)
    assert model.eval_marlik(model.params, X, t) == pytest.approx(dense.negative_log_evidence(model, X, t), abs=1e-5)
    assert_gradient_matches(model, X, t)
    assert np.corrcoef(mean, values[:, 0])[0, 1] > 0.5


@kernel_types
def test_a_fit_finds_the_noise_and_the_idle_input(cov):
    model = fitted(X, t, cov)
    assert 0.01 < model.lik.std < 0.1
    assert model.prior.cov.width.argmax() == 2
    assert_allclose(model.get_post_fmean(X, Z), 2 + np.sin(5 * Z[:, 0]) + Z[:, 1] ** 2, atol=0.25)


@pytest.mark.parametrize(
    ("factor", "shift", "unit"), [(1e-9, 0, 1), (1e9, 0, 1), ([1e-9, 1, 1e9], 0, 1e-9), (1, 1e6, 1e9)]
)
def test_a_fit_does_not_depend_on_units(factor, shift, unit):
    plain, moved = fitted(X, t), fitted(X * factor + shift, t * unit)
    arguments = X * factor + shift, Z * factor + shift
    assert_allclose(moved.get_post_fmean(*arguments) / unit, plain.get_post_fmean(X, Z), atol=1e-4)
    assert_allclose(moved.get_post_fcov(*arguments) / unit**2, plain.get_post_fcov(X, Z), rtol=1e-2)


def test_a_fit_stays_within_the_limits():
    cov = gp.cov.Gauss(3, ard=True, min_width=0.5, max_width=0.7, max_scale=0.4)
    model = gp.Model(gp.lik.Gauss(min_params=0.3), gp.mean.Const(max_params=1), cov)
    model.fit(X, t)
    assert_allclose(cov.width, cov.width.clip(0.5, 0.7))
    assert max(cov.scale - 0.4, 0.3 - model.lik.std, model.prior.mean.value - 1) < 1e-12


@pytest.mark.parametrize(
    ("inputs", "results"),
    [(X[:1], t[:1]), (X, np.zeros(40)), (X, np.full(40, 7e8)), (X[[0] * 40], t), (X * [1, 0, 1], t)],
    ids=["one result", "all zero", "all equal", "only replicates", "a constant column"],
)
@with_and_without_ard
def test_degenerate_data_fit(inputs, results, ard):
    model = fitted(inputs, results, ard=ard)
    assert model.get_post_fmean(inputs, inputs).mean() == pytest.approx(results.mean(), rel=0.01)
    assert np.isfinite(model.get_post_fcov(inputs, Z)).all()


def test_the_tutorial_moves_parameters_to_a_new_model():
    first = fitted(X, t, ard=False)
    second = gp.model(lik=gp.lik.gauss(), mean=gp.mean.const(), cov=gp.cov.gauss(X, ard=False))
    second.set_params(np.concatenate([first.lik.params, first.prior.mean.params, first.prior.cov.params]))
    second.prepare(X, t)
    assert_array_equal(second.get_post_fmean(X, Z), first.get_post_fmean(X, Z))


def test_params_for_one_call_leave_the_model_alone():
    model, other = model_of(), fitted(X, t)
    model.prepare(X, t)
    assert_allclose(model.get_post_fmean(X, Z, other.params), other.get_post_fmean(X, Z))
    assert_array_equal(model.params, model_of().params)


@with_and_without_ard
def test_sfs_serves_a_feature_selector(ard):
    estimator = gp.SFS(gp.lik.Gauss(), gp.mean.Const(), gp.cov.Gauss(3, ard=ard), config=misc.SetConfig())
    selector = SequentialFeatureSelector(estimator, n_features_to_select=2, scoring="r2", cv=3).fit(X, t)
    assert selector.get_support().tolist() == [True, True, False]


def test_permutation_importance_is_the_rise_in_training_error():
    model = fitted(X, t)
    mean, std = model.get_permutation_importance(X, t, 200)
    shuffle = np.random.default_rng(1).permutation
    errors = [np.mean((model.get_post_fmean(X, np.c_[shuffle(X[:, 0]), X[:, 1:]]) - t) ** 2) for _ in range(200)]
    assert mean[0] == pytest.approx(np.mean(errors), rel=0.1)
    assert std[0] == pytest.approx(np.std(errors), rel=0.3)
    assert mean[0] > mean[1] > 10 * abs(mean[2])


@pytest.mark.mpi
@pytest.mark.parametrize("by_column", [False, True])
def test_ranks_fit_and_shuffle_as_one_process_does(comm, by_column):
    model = fitted(X, t, comm=comm)
    assert_array_equal(model.params, fitted(X, t).params)
    assert_allclose(
        model.get_permutation_importance(X, t, 5, comm, by_column), model.get_permutation_importance(X, t, 5)
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: model.get_post_fmean(Z, Z), RuntimeError, "prepare"),
        (lambda model: model.get_post_fmean(X, Z[:, :2]), ValueError, "3 inputs"),
        (lambda model: model.fit(X, t[1:]), ValueError, "39"),
        (lambda model: model.fit(X, np.where(np.arange(40) == 7, np.nan, t)), ValueError, "row 7"),
        (lambda model: model.prepare(X[:, :2], t), ValueError, "3 widths"),
        (lambda model: model.set_params([0, 0]), ValueError, "6 parameters"),
        (lambda model: model.get_permutation_importance(X, t, 0), ValueError, "n_perm"),
        (lambda model: model.prepare(np.zeros((20_001, 3)), np.zeros(20_001)), ValueError, "20,000.*num_rand_basis"),
        (lambda model: model.get_post_fcov(X, np.zeros((20_001, 3)), diag=False), ValueError, "20,000.*diag=True"),
    ],
)
def test_mistakes_and_limits_are_named(call, error, message):
    model = model_of()
    model.prepare(X, t)
    with pytest.raises(error, match=message):
        call(model)
