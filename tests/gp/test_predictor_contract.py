"""What the GP and the BLM both promise."""

import dense
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from searching import landscape

from physbo_mpi import Variable, blm, gp, misc, search

rng = np.random.default_rng(0)
X, test = rng.random((150, 3)), Variable(rng.random((40, 3)))
smooth = 5 + np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
t = smooth + 0.05 * rng.standard_normal(150)

models = pytest.mark.parametrize("features", [0, 12, 300], ids=["GP", "BLM, n > 2m", "BLM, n < m"])


def fitted(features, training, cov=gp.cov.Gauss, **options):
    model = gp.Model(gp.lik.Gauss(), gp.mean.Const(), cov(ard=True))
    predictor = (blm if features else gp).Predictor(misc.SetConfig(), model)
    predictor.fit(training, features or None, **options)
    predictor.prepare(training, **options)
    return predictor


def assert_is_dense(predictor, training, X, t, **options):
    mean, covariance = dense.posterior(predictor, X, t, test.X, diag=False)
    assert_allclose(predictor.get_post_fmean(training, test, **options), mean, atol=1e-7)
    assert_allclose(predictor.get_post_fcov(training, test, **options), covariance.diagonal(), atol=1e-9)
    assert_allclose(predictor.get_post_fcov(training, test, diag=False, **options), covariance, atol=1e-9)


def draws(predictor, training, test, count, **options):
    sampler = search.score.ThompsonSampling(rng=0, **options)
    return np.array([sampler(predictor, training, test) for _ in range(count)])


@models
def test_one_result_at_a_time_equals_factorising_anew(features):
    training = Variable(X[:30], t[:30])
    predictor = fitted(features, training)
    for n in range(30, 150):
        training.add(X[n], t[n])
        predictor.get_post_fmean(training, test)
        if n % 17 == 0:
            assert_is_dense(predictor, training, X[: n + 1], t[: n + 1])


@models
@pytest.mark.parametrize("already_added", [True, False])
def test_update_conditions_on_new_results_once(features, already_added):
    training = Variable(X[:30], t[:30])
    predictor = fitted(features, training)
    if already_added:
        training.add(X[30:34], t[30:34])
    predictor.update(training, Variable(X[30:34], t[30:34]))
    assert_is_dense(predictor, training, X[:34], t[:34])
    training = Variable(X[:36], t[:36])
    assert_is_dense(predictor, training, X[:36], t[:36])


@models
def test_answers_follow_edited_data_and_parameters(features):
    training = Variable(X[:40].copy(), t[:40].copy())
    predictor = fitted(features, training)
    for edit in (
        lambda: training.t.__setitem__(3, 9),
        lambda: training.X.__setitem__(5, 0.5),
        lambda: training.delete([0, 1]),
        lambda: predictor.model.set_params(predictor.model.params + 0.3),
    ):
        edit()
        predictor.get_post_fmean(training, test)
        assert_is_dense(predictor, training, training.X, training.t[:, 0])


@models
def test_objective_index_picks_the_column(features):
    training = Variable(X[:40], np.c_[X[:40, 0], t[:40]])
    assert_is_dense(fitted(features, training, objective_index=1), training, X[:40], t[:40], objective_index=1)


@models
@pytest.mark.parametrize("cov", [gp.cov.Gauss, gp.cov.Matern52])
@pytest.mark.parametrize("results", [t[:30], smooth[:100]], ids=["noisy", "noise-free"])
def test_thompson_draws_have_the_mean_and_spread_of_the_posterior(features, cov, results):
    training = Variable(X[: len(results)], results)
    predictor = fitted(features, training, cov)
    mean, deviation = predictor.get_post_fmean(training, test), np.sqrt(predictor.get_post_fcov(training, test))
    z = (draws(predictor, training, test, 300) - mean) / deviation
    assert np.abs(z.mean(axis=0)).max() < 0.3
    assert np.median(z.std(axis=0)) == pytest.approx(1, abs=0.15)
    assert_allclose(z.std(axis=0), 1, atol=0.4)


@pytest.mark.parametrize("name", ["categories", "sequences", "molecules"])
@pytest.mark.parametrize("features", [0, 300])
def test_thompson_draws_on_encoded_candidates(name, features):
    pool, values = landscape(name)
    rows = np.random.default_rng(0).permutation(len(pool))
    policy = search.discrete.Policy(pool, initial_data=(rows[:40], values[rows[:40], 0]), rng=0)
    policy.ask(1, "TS", features)
    test = Variable(pool.read(rows[20:80]))
    z = draws(policy.predictor, policy.training, test, 200) - policy.get_post_fmean(test)
    z /= np.sqrt(policy.get_post_fcov(test))
    assert np.abs(z.mean(axis=0)).max() < 0.4
    assert_allclose(z.std(axis=0), 1, atol=0.4)


@models
def test_draws_are_joint_and_alpha_scales_their_spread(features):
    training, pair = Variable(X[:30], t[:30]), Variable(test.X[0] + [[0], [1e-6]])
    predictor = fitted(features, training)
    mean = predictor.get_post_fmean(training, pair)
    full, half = (draws(predictor, training, pair, 5, alpha=alpha) - mean for alpha in (1, 0.5))
    assert_allclose(half, full / 2, atol=1e-9)
    assert_allclose(full[:, 0], full[:, 1], atol=1e-4)


@models
def test_predictive_draws_include_the_noise(features):
    training = Variable(X, t)
    predictor = fitted(features, training)
    samples = predictor.get_predict_samples(training, test, 1000, rng=0)
    assert samples.shape == (1000, 40)
    assert_allclose(
        samples.var(axis=0), predictor.get_post_fcov(training, test) + predictor.model.lik.std**2, rtol=0.25
    )


@models
def test_fits_repeat_and_leave_the_global_stream_alone(features):
    training, before = Variable(X, t), np.random.get_state()[1].copy()
    assert_array_equal(*(fitted(features, training).get_post_fmean(training, test) for _ in range(2)))
    assert_array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize("module", [gp, blm])
def test_no_data_is_a_clear_error(module):
    with pytest.raises(RuntimeError, match="no training data"):
        module.Predictor(misc.SetConfig()).get_post_fmean(Variable(), test)
