"""Results and scripts that are odd, but that people do bring."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from searching import DISCRETE, DISCRETE_MULTI, X, bowl, measure

from physbo_mpi import search


@pytest.mark.parametrize("kind", [DISCRETE, DISCRETE_MULTI], ids=str)
@pytest.mark.parametrize("fit", [None, False])
@pytest.mark.parametrize("huge", [1e30, -1e38, -1e99, np.finfo(float).min])
def test_a_huge_result_between_fits_leaves_batches_whole(kind, fit, huge):
    for score in kind.scores:
        policy = kind.started(40)
        rows = policy.ask(1, score)
        policy.tell(rows, np.full_like(kind(rows), huge))
        assert len(set(policy.ask(3, score, fit=fit))) == 3


def test_the_default_search_sees_past_a_penalty():
    values = np.where(X[:, 0] > 0.8, -1e30, bowl(X))
    policy = DISCRETE.policy(rng=0)
    assert policy.run(values.__getitem__, 30).fx.max() == values.max()
    assert policy.history.fx.min() == -1e30


def test_a_masked_result_is_a_failure():
    policy = DISCRETE.policy()
    policy.tell([7, 8], np.ma.array([1.0, -999], mask=[0, 1]))
    assert_array_equal(policy.history.fx, [1, np.nan])


def test_initial_data_count_once_however_often_a_script_starts(tmp_path):
    def start(rows, values):
        return DISCRETE.policy(checkpoint=tmp_path, initial_data=(rows, -np.array(values, float))).history.fx

    for _ in range(3):
        assert_array_equal(start([1, 2], [1, np.nan]), [-1, np.nan])
    assert_array_equal(start([1, 2, 1, 1], [1, np.nan, 1, 3]), [-1, np.nan, -1, -3])
    with pytest.raises(ValueError, match="action 2 the result -5"):
        start([1, 2], [1, 5])


def test_saving_without_the_suffix_replaces_the_file_that_has_it(tmp_path):
    DISCRETE.started(4).save(tmp_path / "history.npz", tmp_path / "training.npz")
    DISCRETE.started(9).save(tmp_path / "history", tmp_path / "training")
    policy = DISCRETE.policy()
    policy.load(tmp_path / "history.npz", tmp_path / "training.npz")
    assert len(policy.history) == len(policy.training) == 9


@pytest.mark.mpi
def test_rank_0_may_save_alone(comm, shared_path):
    policy = DISCRETE.started(comm=comm)
    if policy.mpirank == 0:
        policy.save(shared_path / "history.npz")
    loaded = DISCRETE.policy(comm=comm)
    loaded.load(shared_path / "history.npz")
    assert_array_equal(loaded.ask(2), policy.ask(2))


def test_assigning_actions_keeps_the_search_to_them():
    policy = DISCRETE.started()
    policy.actions = np.arange(100, 110)
    assert sorted(policy.run(measure, 50, 4).chosen_actions[8:]) == list(range(100, 110))
    assert not len(policy.actions)


def test_the_model_of_a_policy_predicts_by_itself():
    policy = DISCRETE.started()
    policy.bayes_search(max_num_probes=2, simulator=measure, score="EI", interval=0, is_disp=False)
    assert_allclose(policy.predictor.model.get_post_fmean(policy.training.X, X), policy.get_post_fmean(X), atol=1e-8)


def test_a_replicate_does_not_settle_another_pending_point():
    policy = search.range.Policy(min_X=[0, 0], max_X=[1, 1], rng=0)
    history = policy.run(bowl, 25)
    policy.ask(4)
    policy.tell(history.action_X[history.best_index[-1]], 0.0)
    assert len(policy.pending) == 4
