import moocore
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from searching import DISCRETE_MULTI, RANGE_MULTI, X, steps

from physbo_mpi import Variable, misc
from physbo_mpi.search import discrete_multi, score_multi
from physbo_mpi.search.pareto import Pareto

CONFIG = {"names": ["yield", "cost"], "directions": ["max", "min"], "weights": [0.3, 0.7]}


def case(k, kind=Pareto, high=4.0):
    rng = np.random.default_rng(k)
    front = rng.random((6, k))
    front /= np.linalg.norm(front, axis=1)[:, None]
    pareto = kind(k)
    pareto.update_front(front)
    pareto.set_reference_min(np.full(k, -0.2))
    pareto.set_reference_max(np.full(k, high))
    return rng.uniform(0.3, 0.9, (4, k)), rng.uniform(0.05, 0.3, (4, k)), pareto


def gain(pareto, outcome):
    before, after = (
        moocore.hypervolume(points, ref=pareto.reference_min, maximise=True)
        for points in (pareto.front, np.vstack([pareto.front, outcome]))
    )
    return after - before


@pytest.mark.parametrize(("k", "high"), [(2, 4.0), (2, 1.0), (3, 4.0), (4, 4.0), (5, 4.0)])
def test_ehvi_and_hvpi_agree_with_monte_carlo(k, high):
    """The gain is the volume under the outcome that the front leaves open, so both are sampled at once."""
    means, deviations, pareto = case(k, high=high)
    rng = np.random.default_rng(0)

    def is_open(points):
        return (points > -0.2).all(axis=1) & ~(points[:, None] <= pareto.front).all(axis=2).any(axis=1)

    scores = zip(score_multi.EHVI(means, deviations, pareto), score_multi.HVPI(means, deviations, pareto), strict=True)
    for mean, deviation, (ehvi, hvpi) in zip(means, deviations, scores, strict=True):
        outcomes = rng.normal(mean, deviation, (40_000, k))
        sides = np.maximum(outcomes + 0.2, 0) * (outcomes < high)
        gains = sides.prod(axis=1) * is_open(sides * rng.random(sides.shape) - 0.2)
        assert ehvi == pytest.approx(gains.mean(), abs=4 * gains.std() / 200 + 1e-5)
        assert hvpi == pytest.approx(gain(pareto, mean) * is_open(outcomes).mean(), rel=0.03, abs=1e-12)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("name", ["EHVI", "HVPI"])
def test_hypervolume_scores_agree_with_physbo(k, name):
    peer = pytest.importorskip("physbo").search
    expected = getattr(peer.score_multi, name)(*case(k, peer.pareto.Pareto))
    assert_allclose(getattr(score_multi, name)(*case(k)), expected, rtol=1e-6, atol=1e-12)


def test_without_uncertainty_ehvi_is_the_gain():
    means, deviations, pareto = case(3)
    assert_allclose(score_multi.EHVI(means, 0 * deviations, pareto), [gain(pareto, mean) for mean in means], atol=1e-12)


def test_hypervolume_limits_are_named():
    with pytest.raises(ValueError, match="limited to 8 objectives"):
        score_multi.EHVI(*case(9))
    with pytest.raises(RuntimeError, match="Pareto front"):
        score_multi.HVPI(np.ones((1, 2)), np.ones((1, 2)), Pareto(2))
    with pytest.raises(ValueError, match="100 objectives"):
        discrete_multi.Policy(X, 101)


@pytest.mark.parametrize("name", ["EHVI", "HVPI"])
def test_policy_scores_follow_from_its_means_and_variances(name):
    policy = DISCRETE_MULTI.started()
    pareto = policy.history.pareto
    expected = getattr(score_multi, name)(policy.get_post_fmean(X), np.sqrt(policy.get_post_fcov(X)), pareto)
    assert_allclose(policy.get_score(name, xs=X), expected, atol=1e-12)
    policy.ask(1, name)
    assert score_multi.resolve(name).name == name
    values = score_multi.score(name, policy.predictor_list, Variable(X), policy.training, pareto=pareto)
    assert_allclose(values, expected, atol=1e-12)


@pytest.mark.parametrize(("config", "signs", "weights"), [(None, [1, 1], [0.5, 0.5]), (CONFIG, [1, -1], [0.3, 0.7])])
def test_weighted_ucb_flips_the_objectives_to_minimise(config, signs, weights):
    policy, mode = DISCRETE_MULTI.started(), score_multi.WeightedUCB(config, beta=1.5)
    expected = (signs * policy.get_post_fmean(X[8:]) + 1.5 * np.sqrt(policy.get_post_fcov(X[8:]))) @ weights
    assert_allclose(policy.get_score(mode), expected)
    assert policy.ask(1, mode) == 8 + expected.argmax()


def test_weighted_ucb_needs_a_model_for_each_objective():
    with pytest.raises(ValueError, match="1 objectives, but there are 2"):
        DISCRETE_MULTI.started().ask(1, score_multi.WeightedUCB({"names": ["yield"], "directions": ["max"]}))


def test_thompson_sampling_marks_a_member_of_the_drawn_front():
    policy = DISCRETE_MULTI.started()
    policy.ask(1, "TS")
    arguments = policy.predictor_list, policy.training, Variable(X)
    marks = np.array([score_multi.TS(*arguments, alpha=0, rng=seed) for seed in range(10)])
    assert_array_equal(marks.sum(axis=1), 1)
    assert moocore.is_nondominated(policy.get_post_fmean(X), maximise=True)[marks.argmax(axis=1)].all()
    assert len(set(marks.argmax(axis=1))) > 3


def test_a_thompson_pick_without_spread_is_on_the_front_of_the_means():
    config = misc.SetConfig()
    config.search.alpha = 0
    for seed in range(5):
        policy = DISCRETE_MULTI.started(config=config, rng=seed)
        (pick,) = policy.ask(1, "TS")
        assert moocore.is_nondominated(policy.get_post_fmean(X[8:]), maximise=True)[pick - 8]


def test_ts_candidate_num_is_a_random_subset():
    policy = DISCRETE_MULTI.started()
    policy.TS_candidate_num = 5
    assert steps(policy, DISCRETE_MULTI, 8, score="TS").max() > 100


@pytest.mark.parametrize("kind", [DISCRETE_MULTI, RANGE_MULTI], ids=str)
@pytest.mark.parametrize("name", [None, "EHVI", "HVPI", "TS"])
def test_a_batch_spreads_along_the_front(kind, name):
    """The best trade-offs lie on the diagonal from 0.3 to 0.7."""
    points = kind.points(kind.started(25).ask(6, name))
    assert np.median(np.abs(points[:, 0] - points[:, 1])) < 0.12
    assert np.ptp(points.mean(axis=1)) > 0.15


def test_a_callable_gets_the_models_and_the_front():
    policy = DISCRETE_MULTI.started()

    def second_objective(predictors, training, test, pareto):
        assert_array_equal(pareto.front, policy.history.pareto.front)
        return predictors[1].get_post_fmean(training, test, objective_index=1)

    assert policy.ask(2, second_objective)[0] == 8 + policy.get_post_fmean(X[8:])[:, 1].argmax()


@pytest.mark.parametrize("k", [1, 3, 7])
def test_the_default_search_takes_any_number_of_objectives(k):
    values = np.sin(X @ np.random.default_rng(0).normal(0, 3, (2, k)))
    history = discrete_multi.Policy(X, k, rng=0).run(lambda rows: values[rows], 12, 3)
    assert_array_equal(history.fx, values[history.chosen_actions])
    assert len(set(history.chosen_actions)) == 12
