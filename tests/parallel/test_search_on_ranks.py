"""What goes wrong elsewhere when a search has several ranks."""

import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from searching import DISCRETE, DISCRETE_MULTI, KINDS, RANGE, X, bowl, grid, landscape, measure, steps

from physbo_mpi.parallel import Group
from physbo_mpi.search import discrete
from physbo_mpi.search.optimize.random import Optimizer
from physbo_mpi.storage.checkpoint import Checkpoint

pytestmark = pytest.mark.mpi


def fail_on_last_rank(comm, value=None):
    if comm.rank == comm.size - 1:
        raise KeyError("only here")
    return value


@pytest.mark.parametrize("name", ["numbers", "categories", "sequences", "molecules", "symmetric grid", "file"])
def test_one_seed_gives_the_same_picks_on_any_ranks(comm, shared_path, name):
    if name in ("symmetric grid", "file"):
        pool, values = grid(9, 9), bowl(grid(9, 9), 0)
    else:
        pool, values = landscape(name)[0], landscape(name)[1][:, 0]
    if name == "file":
        Group(comm).on_root(lambda: np.save(shared_path / "pool.npy", pool))
        pool = shared_path / "pool.npy"

    def picks(**options):
        policy, first = discrete.Policy(pool, rng=0, **options), [0, 8, 72, 80, 40]
        policy.tell(first, values[first])
        for score, features in [("EI", 0), (None, 0), ("TS", 0), ("TS", 50)]:
            steps(policy, values.__getitem__, 1, 3, score=score, num_rand_basis=features)
        return policy.history.chosen_actions

    assert_array_equal(picks(comm=comm, memory="1MiB"), picks())


def test_without_a_seed_rank_zero_picks_one_and_records_it(comm, shared_path):
    np.random.seed(comm.rank)
    policy = DISCRETE.started(comm=comm, rng=None, checkpoint=shared_path)
    picks = policy.ask(3, "TS").tolist()
    assert comm.allgather(picks) == [picks] * comm.size
    assert policy.seed in [record.get("seed") for record in Checkpoint(shared_path).read()]
    np.random.seed(0)
    assert DISCRETE.started(rng=None).ask(3, "TS").tolist() == picks


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_custom_score_raises_on_one_rank(comm, kind):
    policy = kind.started(comm=comm)
    with pytest.raises(KeyError, match="only here"):
        policy.ask(2, lambda models, training, test, *front: fail_on_last_rank(comm, test.X[:, 0]))
    assert_array_equal(policy.ask(1, "UCB"), kind.started().ask(1, "UCB"))


def test_the_simulator_raises_on_one_rank(comm):
    policy = DISCRETE.policy(comm=comm, rng=0)
    with pytest.raises(KeyError, match="only here"):
        policy.run(lambda rows: fail_on_last_rank(comm, measure(rows)), 10, comm.size, spread=True)
    assert len(policy.history) == comm.size - 1


def test_multi_objective_thompson_sampling_uses_the_front_of_the_whole_pool(comm):
    pool = X[np.argsort(bowl(X, 0.5))]
    rows = np.arange(0, 300, 12)
    values = np.c_[bowl(pool[rows], 0.45), bowl(pool[rows], 0.55)]
    picks = DISCRETE_MULTI.policy(test_X=pool, initial_data=(rows, values), comm=comm, rng=0).ask(6, "TS")
    assert np.median(picks) > 250


@pytest.mark.parametrize("optimizer", [None, Optimizer([0, 0], [1, 1], 300)], ids=["default", "random"])
def test_a_box_search_divides_its_points(comm, optimizer):
    seen = []
    RANGE.started(comm=comm).ask(1, lambda _, __, test: seen.extend(test.X) or bowl(test.X), optimizer=optimizer)
    parts = comm.allgather({x.tobytes() for x in seen})
    assert len(parts[-1]) >= 100
    assert len(parts[0] & parts[-1]) < 5


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("score", [*DISCRETE.scores, lambda _, __, test: test.X[:, 0] / len(test)])
def test_more_ranks_than_candidates(comm, size, score):
    policy = discrete.Policy(X[:size], comm=comm, rng=0)
    assert policy.ask(1, score, allowed=np.arange(size) == 0).tolist() == [0]
    policy.tell([0] * 5, np.arange(5.0))
    assert policy.get_score("EI").shape == (size - 1,)
    assert policy.ask(3, score).tolist() == [1][: size - 1]


def test_ranks_that_were_given_different_pools_are_told_so(comm):
    with pytest.raises(ValueError, match="whole pool"):
        discrete.Policy(X[comm.rank :], comm=comm)


def test_searches_on_sub_communicators_are_independent(comm):
    half = comm.Split(comm.rank % 2)
    options = {"simulator": measure, "budget": 9 + comm.rank % 2, "score": "TS"}
    assert_array_equal(DISCRETE.started(comm=half).run(**options).fx, DISCRETE.started().run(**options).fx)
    half.Free()


def test_waiting_ranks_sleep_while_rank_zero_simulates(comm):
    policy = DISCRETE.policy(comm=comm)
    policy.ask(1)
    before = time.thread_time()
    policy.run(lambda rows: time.sleep(0.6) or measure(rows), 1)
    assert time.thread_time() - before < 0.15


class Counting:
    """A communicator that counts its calls."""

    def __init__(self, comm):
        self.comm, self.calls = comm, []

    def __getattr__(self, name):
        self.calls.append(name)
        return getattr(self.comm, name)


@pytest.mark.parametrize("score", [None, "EI", "TS"])
def test_collectives_per_step_do_not_grow_with_the_pool(comm, score):
    def calls(size):
        pool, counting = np.random.default_rng(0).random((size, 2)), Counting(comm)
        policy = DISCRETE.started(test_X=pool, comm=counting, memory="1MiB")
        steps(policy, lambda rows: bowl(pool[rows]), 2, score=score, num_rand_basis=30)
        return counting.calls

    Group(comm)  # the first group on these ranks does some setting up
    few = calls(300)
    assert "allreduce" in few
    assert calls(30_000) == few


def test_a_group_shares_reduces_and_fails_together(comm):
    class Unsendable(Exception):
        pass

    def fail():
        raise Unsendable("defined in a function")

    group = Group(comm)
    assert group.reduce(lambda: list(range(7))[group.share(7)], list.__add__) == list(range(7))
    assert (group.on_root(lambda: comm.rank), group.together(lambda: comm.rank)) == (0, comm.rank)
    for collective in (group.gather, group.together):
        with pytest.raises(KeyError, match="only here"):
            collective(lambda: fail_on_last_rank(comm))
    with pytest.raises((Unsendable, RuntimeError), match="defined in a function"):
        group.on_root(fail)
