"""What all six policies promise, in one process and on several ranks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from searching import KINDS, RANKS, X, distinct, steps

from physbo_mpi.search import unify

pytestmark = pytest.mark.parametrize("ranks", RANKS)
every_kind = pytest.mark.parametrize("kind", KINDS, ids=str)


@pytest.mark.parametrize(("kind", "score"), [(kind, score) for kind in KINDS for score in kind.scores], ids=str)
def test_one_seed_gives_one_history_through_a_restart(comm, ranks, shared_path, kind, score):
    """A serial policy runs straight through. The other stops after each ask, and is rebuilt from its checkpoint."""
    options = {"score": score, "num_rand_basis": 60 if score in ("TS", "PI", "HVPI") else 0}
    plain, stopped = kind.started(), kind.started(comm=comm, checkpoint=shared_path)
    for batch, told in [(1, 1), (3, 2), (1, 2)]:
        picks = plain.ask(batch, **options)
        assert picks.shape == ((batch, 2) if kind.box else (batch,))
        assert_array_equal(stopped.ask(batch, **options), picks)
        stopped = kind.started(comm=comm, checkpoint=shared_path)
        assert_array_equal(stopped.pending, plain.pending)
        actions = plain.pending[::-1][:told]
        for policy in (plain, stopped):
            policy.tell(actions, kind(actions))
    assert distinct(stopped.history.chosen_actions) == len(stopped.history) == 13
    assert_array_equal(stopped.history.fx, kind(plain.history.chosen_actions))
    assert 0 <= kind.points(stopped.history.chosen_actions).min() <= stopped.training.X.max() <= 1


@every_kind
def test_run_stops_at_a_total_and_carries_on_from_there(comm, ranks, kind):
    policy, batches = kind.policy(comm=comm, rng=0), []
    first = policy.run(lambda actions: batches.append(len(actions)) or kind(actions), 7, 3)
    assert batches == ([3, 3, 1] if policy.mpirank == 0 else [])
    assert len(policy.run(lambda actions: 1 / 0, 5)) == 7
    history = policy.run(kind, 9, 2)
    assert (len(first), history.terminal_num_run.tolist(), history.num_runs) == (7, [3, 6, 7, 9], 4)
    assert_array_equal(history.fx, kind(history.chosen_actions))
    assert history.time_total.shape == history.time_run_simulator.shape == (4,)


@every_kind
def test_pending_actions_are_told_or_released(comm, ranks, kind):
    policy = kind.started(comm=comm)
    picks = policy.ask(4, "UCB")
    policy.tell(picks[[2]], kind(picks[[2]]))
    policy.release(picks[[0]])
    assert_array_equal(policy.pending, picks[[1, 3]])
    with pytest.raises(ValueError, match="pending"):
        policy.release(picks[[1, 2]])
    assert_array_equal(policy.run(kind, 11, 2).chosen_actions[9:], picks[[1, 3]])
    assert not len(policy.pending)
    assert policy.ask(0).shape == picks[:0].shape


@every_kind
def test_what_run_had_no_budget_for_is_still_pending(comm, ranks, kind):
    policy = kind.policy(comm=comm, rng=0)
    picks = policy.ask(5)
    policy.run(kind, 2)
    assert_array_equal(policy.pending, picks[2:])


@every_kind
def test_failures_stay_out_of_the_model_the_best_and_the_front(comm, ranks, kind):
    policy = kind.started(comm=comm)
    failed = policy.ask(3, "random")
    values = kind(failed) + 100
    values.reshape(3, -1)[:, -1] = np.nan, np.inf, -np.inf
    policy.tell(failed, values)
    history = policy.history
    assert history.valid_mask.tolist() == [True] * 8 + [False] * 3
    assert len(policy.training) == len(history.export_valid()[0]) == 8
    assert (history.export_pareto_front() if kind.several else history.export_sequence_best_fx())[0].max() <= 0
    assert distinct(steps(policy, kind, 1, 2)) == 13


@every_kind
def test_a_search_in_which_everything_fails_goes_on(comm, ranks, kind):
    history = kind.policy(comm=comm, rng=0).run(lambda actions: kind(actions) * np.nan, 8, 4)
    assert (distinct(history.chosen_actions), history.valid_mask.sum()) == (8, 0)


@every_kind
def test_a_corrected_result_is_as_if_it_had_been_right(comm, ranks, shared_path, kind):
    right, actions = kind.started(), X[:8] if kind.box else np.arange(8)
    values, options = kind(actions), {"unify_method": unify.ParEGO(2, weights=[1, 2])} if "uni" in kind.name else {}
    values[3] += 50
    policy = kind.policy(comm=comm, rng=0, checkpoint=shared_path)
    policy.tell(actions, values)
    for each in (policy, right):
        each.release(each.ask(1, "UCB", **options))
    policy.correct(3, right.history.fx[3])
    assert_allclose(policy.get_post_fmean(X), right.get_post_fmean(X))
    assert_array_equal(policy.ask(1, "UCB"), right.ask(1, "UCB"))
    assert_array_equal(kind.policy(comm=comm, checkpoint=shared_path).history.fx, right.history.fx)
    with pytest.raises(ValueError, match="position 8"):
        right.correct(8, values[0])


@every_kind
def test_the_simulator_raises_and_its_batch_is_offered_again(comm, ranks, kind):
    policy = kind.started(comm=comm)
    with pytest.raises(ZeroDivisionError):
        policy.run(lambda actions: kind(actions) if len(policy.history) < 10 else 1 / 0, 12, 2, score="UCB")
    assert len(policy.history) == 10
    assert_array_equal(policy.ask(2, "UCB"), steps(kind.started(), kind, 2, 2, score="UCB")[10:])


@every_kind
def test_bad_results_change_nothing(comm, ranks, kind):
    policy = kind.started(comm=comm)
    picks = policy.ask(3, "random")
    for values in (kind(picks)[:2], None, ["a", "b", "c"], np.ones((3, 3)), np.ones((2, 3))):
        with pytest.raises(ValueError, match="result"):
            policy.tell(picks, values)
    assert (len(policy.history), len(policy.training), len(policy.pending)) == (8, 8, 3)


@every_kind
@pytest.mark.parametrize("features", [0, 60])
def test_save_then_load_at_once_resumes_exactly(comm, ranks, shared_path, kind, features):
    policy, files = kind.started(comm=comm), [shared_path / name for name in ("history", "training", "predictor")]
    steps(policy, kind, 1, score="TS", num_rand_basis=features)
    policy.ask(1, "TS")
    policy.save(*files)
    loaded = kind.policy(comm=comm)
    loaded.load(*files[: 3 if features else 1])
    assert_array_equal(loaded.pending, policy.pending)
    assert_array_equal(loaded.history.time_total, policy.history.time_total)
    assert_array_equal(loaded.ask(2, "TS", fit=False), policy.ask(2, "TS", fit=False))
    written = list(shared_path.iterdir())
    assert len(written) == 3
    for name in written:
        with np.load(name, allow_pickle=False) as archive:
            assert all(archive[key].dtype != object for key in archive)


@every_kind
def test_queries_have_the_documented_shapes_and_change_no_pick(comm, ranks, kind):
    policy, untouched, last = kind.started(comm=comm), kind.started(), (2,) if kind.multi else ()
    for each in (policy, untouched):
        steps(each, kind, 1, score="UCB")
    mean, variance = policy.get_post_fmean(X[:5]), policy.get_post_fcov(X[:5])
    assert mean.shape == variance.shape == (5, *last)
    assert_allclose(policy.get_post_fcov(X[:5], diag=False)[range(5), range(5)], variance, atol=1e-12)
    ucb = mean + 3 * np.sqrt(variance)
    assert_allclose(policy.get_score("UCB", xs=X[:5], ucb_beta=3), ucb.mean(axis=1) if kind.multi else ucb)
    assert policy.get_score("TS", xs=X[:5]).shape == (5,)
    assert (policy.predict(X[:5])[1] > np.sqrt(variance)).all()
    assert np.shape(policy.get_permutation_importance(3)) == (2, 2, *last)
    assert np.shape(policy.get_kernel_length_scale()) == (*last, 2)
    if not kind.box:
        rows = np.setdiff1d(np.arange(len(X)), policy.history.chosen_actions)
        assert_allclose(policy.get_score("UCB"), policy.get_score("UCB", actions=rows))
        assert policy.get_score("UCB", parallel=False).shape == policy.actions.shape
        assert policy.get_score("TS").shape == rows.shape
    assert_array_equal(policy.ask(1, "TS"), untouched.ask(1, "TS"))


@every_kind
def test_a_batch_spread_over_the_ranks_gives_the_same_history(comm, ranks, kind):
    mine = []
    history = kind.policy(comm=comm, rng=0).run(lambda one: mine.append(one) or kind(one), 6, 6, spread=True)
    assert_array_equal(history.fx, kind.policy(rng=0).run(kind, 6, 6).fx)
    assert len(mine) <= -(-6 // (comm.size if comm else 1))
