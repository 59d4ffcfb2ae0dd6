"""Evaluating a batch over the ranks, over groups of ranks, or by an executor."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from searching import DISCRETE, KINDS, RANKS, distinct, measure

on_any_ranks = pytest.mark.parametrize("ranks", RANKS)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as executor:
        yield executor


@on_any_ranks
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_an_executor_spends_the_budget_exactly(comm, ranks, threads, kind):
    policy = kind.policy(comm=comm, rng=0)
    history = policy.run(kind, 9, 3, executor=threads if policy.mpirank == 0 else None)
    assert distinct(history.chosen_actions) == len(history) == 9
    assert_array_equal(history.fx, kind(history.chosen_actions))
    assert not len(policy.pending)


def test_a_process_pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        history = DISCRETE.policy(rng=0).run(np.sin, 8, 2, executor=executor)
    assert_array_equal(history.fx, np.sin(history.chosen_actions))
    assert len(history) == 8


def test_a_slot_is_refilled_while_a_slow_evaluation_is_in_flight(threads):
    policy, finished, pending = DISCRETE.started(), threading.Event(), []
    (slow,) = policy.ask(1)

    def simulator(rows):
        assert rows[0] != slow or finished.wait(10)
        return measure(rows)

    def on_tell(actions, values):
        pending.append(policy.pending.tolist())
        if len(policy.history) == 13:
            finished.set()

    assert policy.run(simulator, 14, 2, executor=threads, on_tell=on_tell).chosen_actions[-1] == slow
    assert pending == [[slow]] * 5 + [[]]


@pytest.mark.parametrize(("budget", "pool_size", "expected"), [(5, 300, 8), (8, 300, 8), (50, 11, 11)])
def test_an_executor_stops_when_the_budget_or_the_pool_is_spent(threads, budget, pool_size, expected):
    policy = DISCRETE.started(test_X=DISCRETE.points(np.arange(pool_size)))
    assert len(policy.run(measure, budget, 4, executor=threads)) == expected


@on_any_ranks
@pytest.mark.parametrize("how", ["spread", "executor"])
@pytest.mark.parametrize(("fault", "error"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: [1, 2], ValueError)])
def test_one_failure_never_costs_the_rest_of_a_batch(comm, ranks, threads, how, fault, error):
    policy = DISCRETE.started(comm=comm)
    picks, options = policy.ask(6, "random"), {how: how == "spread" or threads}
    with pytest.raises(error):
        policy.run(lambda rows: fault() if rows[0] == picks[1] else measure(rows), 14, 6, **options)
    assert sorted(policy.history.chosen_actions[8:]) == sorted(np.delete(picks, 1))
    assert policy.run(measure, 14, 6, **options).chosen_actions[-1] == picks[1]


@on_any_ranks
@pytest.mark.parametrize("how", ["root", "spread", "executor"])
def test_callbacks_see_each_step_and_can_stop_the_run(comm, ranks, threads, how):
    policy, asked, told = DISCRETE.policy(comm=comm, rng=0), [], []
    history = policy.run(
        measure,
        50,
        2,
        spread=how == "spread",
        executor=threads if how == "executor" else None,
        on_ask=asked.extend,
        on_tell=lambda rows, values: told.extend(rows) or len(told) >= 4,
    )
    assert 4 <= len(history) <= 5
    assert sorted(asked) == sorted(told) == (sorted(history.chosen_actions) if policy.mpirank == 0 else [])


@pytest.mark.mpi
@pytest.mark.parametrize("whole", [False, True])
def test_each_group_of_ranks_gets_its_own_communicator(comm, whole):
    size = comm.size if whole else 1

    def simulator(rows, team):
        assert team.allgather(rows.tolist()) == [rows.tolist()] * size
        return measure(rows) if team.rank == 0 else None

    history = DISCRETE.started(comm=comm).run(simulator, 16, 4, group_size=size)
    assert_array_equal(history.fx, DISCRETE.started().run(measure, 16, 4).fx)


@on_any_ranks
def test_impossible_ways_to_evaluate_are_refused(comm, ranks, threads):
    policy = DISCRETE.policy(comm=comm)
    with pytest.raises(ValueError, match="not both"):
        policy.run(measure, 4, executor=threads, spread=True)
    with pytest.raises(ValueError, match="groups of 7"):
        policy.run(measure, 4, group_size=7)
    assert not len(policy.history)


@pytest.mark.mpi
def test_mpi4py_futures_without_spawning(comm):
    from mpi4py.futures import MPICommExecutor

    with MPICommExecutor(comm) as executor:
        if executor is not None:
            history = DISCRETE.policy(rng=0).run(measure, 10, comm.size - 1, executor=executor)
            assert_array_equal(history.fx, measure(history.chosen_actions))
            assert distinct(history.chosen_actions) == 10
