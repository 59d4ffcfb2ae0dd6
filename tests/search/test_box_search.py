import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from searching import RANGE, RANGE_MULTI, RANGE_UNIFIED, RANKS, X, bowl, distinct, grid, steps

from physbo_mpi import search
from physbo_mpi.search.optimize.random import Optimizer

every_box = pytest.mark.parametrize("kind", [RANGE, RANGE_MULTI, RANGE_UNIFIED], ids=str)


def outside_the_middle(points):
    return points.sum(axis=1) > 1.5


@pytest.mark.parametrize("score", [None, "EI", "TS"])
def test_the_search_closes_in_on_the_optimum(score):
    assert RANGE.policy(rng=0).run(RANGE, 18, score=score).fx.max() > -2e-4


@pytest.mark.parametrize(("low", "extent", "unit"), [(0, 1e-9, 1), (-1e9, 3e9, 1e-9), (1e6, 1, 1e9)])
def test_units_do_not_matter(low, extent, unit):
    policy = search.range.Policy(min_X=[low, 0], max_X=[low + extent, 1], rng=0)
    assert policy.run(lambda x: unit * bowl((x - [low, 0]) / [extent, 1]), 18).fx.max() > -2e-4 * unit


@pytest.mark.parametrize(("kind", "score"), [(RANGE, "EI"), (RANGE, "UCB"), (RANGE_MULTI, "EHVI")], ids=str)
def test_the_pick_scores_as_well_as_a_fine_grid(kind, score):
    policy = kind.started()
    pick = policy.ask(1, score)
    best = policy.get_score(score, xs=grid(80, 80) / 2 + 0.5).max()
    assert policy.get_score(score, xs=pick) >= best - 1e-3 * abs(best)


@pytest.mark.parametrize("ranks", RANKS)
@every_box
def test_every_proposal_is_feasible(comm, ranks, kind):
    policy = kind.policy(comm=comm, rng=0, constraint=outside_the_middle)
    for score, batch in [("random", 2), (None, 4), (None, 2), ("TS", 2)]:
        actions = steps(policy, kind, 1, batch, score=score)
    assert outside_the_middle(actions).all()
    assert distinct(actions) == 10


@pytest.mark.parametrize(
    ("constraint", "error", "message"),
    [
        (lambda points: points[:, 0], ValueError, "bool"),
        (lambda points: np.ones(len(points) + 1, bool), ValueError, "constraint"),
        (lambda points: points[:, 0] > 2, RuntimeError, "max_trials_per_point"),
    ],
)
@pytest.mark.parametrize("score", ["random", "EI"])
def test_a_bad_constraint_is_named(constraint, error, message, score):
    policy = RANGE.started(constraint=constraint)
    policy.max_trials_per_point = 50
    with pytest.raises(error, match=message):
        policy.ask(1, score)


@pytest.mark.parametrize(
    ("bounds", "error"),
    [
        ({"min_X": [0]}, ValueError),
        ({"min_X": [0, 1], "max_X": [1, 1]}, AssertionError),
        ({"min_X": [0], "max_X": [1, 1]}, ValueError),
        ({"min_X": [0], "max_X": [np.inf]}, ValueError),
    ],
)
def test_bad_bounds_are_refused(bounds, error):
    with pytest.raises(error, match="min_X"):
        search.range.Policy(**bounds)


def test_a_point_rounded_by_an_instrument_settles_the_pending_one():
    policy = RANGE.policy(rng=0)
    picks = policy.ask(3)
    policy.tell(picks[1].round(3), 1.0)
    assert_array_equal(policy.pending, picks[[0, 2]])


@pytest.mark.parametrize("score", ["EI", "PI", "UCB"])
def test_an_optimizer_sees_the_score_and_minus_infinity_where_infeasible(score):
    policy, seen = RANGE.started(constraint=lambda points: points[:, 0] < 0.5), []
    points = np.array([[0.2, 0.3], [0.4, 0.1], [0.9, 0.9]])

    def optimizer(fn, mpicomm=None):
        seen.extend(map(fn, points))
        return points[1]

    assert_array_equal(policy.ask(1, score, optimizer=optimizer), points[[1]])
    assert_allclose(seen, [*policy.get_score(score, xs=points[:2]), -np.inf], rtol=1e-6)


@every_box
def test_one_thompson_pick_maximises_one_sample(kind):
    seen = []
    kind.started().ask(1, "TS", optimizer=lambda fn, mpicomm: seen.extend(map(fn, X[[20, 20, 21]])) or X[20])
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.parametrize("found", [None, [np.nan, 0.9], [0.1, 0.1], [1.5, 1.5]], ids=str)
def test_an_optimizers_useless_answer_is_replaced_with_a_warning(found):
    policy = RANGE.started(constraint=outside_the_middle)
    with pytest.warns(RuntimeWarning, match="random feasible"):
        pick = policy.ask(1, "EI", optimizer=lambda fn, mpicomm: found)
    assert outside_the_middle(pick).all()
    assert pick.max() <= 1


def test_an_optimizers_answer_of_another_dimension_is_an_error():
    with pytest.raises(ValueError, match="2 inputs"):
        RANGE.started().ask(1, "EI", optimizer=lambda fn, mpicomm: np.zeros(3))


@pytest.mark.parametrize("ranks", RANKS)
@every_box
def test_the_random_optimizer_follows_the_policys_seed_on_any_ranks(comm, ranks, kind):
    optimizer = Optimizer([0, 0], [1, 1], 20)
    picks = kind.started(comm=comm).ask(2, "UCB", optimizer=optimizer)
    assert_array_equal(picks, kind.started().ask(2, "UCB", optimizer=optimizer))
    assert distinct(picks) == 2


@pytest.mark.parametrize("score", [None, "TS"])
def test_an_optimum_in_a_corner_is_not_proposed_twice(score):
    history = RANGE.policy(rng=0).run(lambda points: points.sum(axis=1), 24, 3, score=score)
    assert (history.fx.max(), distinct(history.action_X)) == (2, 24)


def test_odatse_maximises_the_score(launch, tmp_path):
    script = """
from physbo_mpi.search.optimize.odatse import Optimizer, default_alg_dict
for name in ("mapper", "minsearch"):
    x = Optimizer(default_alg_dict([0, 0], [1, 1], name))(lambda x: -((x - [0.3, 0.6]) ** 2).sum())
    assert abs(x - [0.3, 0.6]).max() < 1e-3, x
"""
    done = launch("-c", script, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
