"""Stopping a search, by choice or not, and carrying on."""

import errno
import json
import os
import signal
import zlib
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from searching import DISCRETE, DISCRETE_MULTI, KINDS, RANGE, RANKS, X, measure, steps

from physbo_mpi import gp
from physbo_mpi.search.ledger import Ledger

START = """
import os, signal, sys
import numpy as np
from physbo_mpi import parallel, search

X, calls = np.random.default_rng(0).random((300, 2)), []
policy = search.discrete.Policy(X, comm=parallel.world(), rng=0, checkpoint=sys.argv[1])

def measure(rows):
    return -np.square(X[rows] - 0.3).sum(axis=1)

def dying(function, call):
    def wrapped(*arguments):
        calls.append(arguments)
        return os.kill(os.getpid(), signal.SIGKILL) if len(calls) == call else function(*arguments)
    return wrapped
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def no_space(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(("score", "features"), [(None, 0), ("EI", 0), ("TS", 0), ("TS", 10)])
@pytest.mark.parametrize("rng", [0, None])
def test_twelve_rounds_equal_five_and_a_restart_and_seven(tmp_path, score, features, rng):
    """With 60 results a fit is not due at every round, so the restart falls between two fits."""

    def run(rounds, seed=0, **options):
        np.random.seed(seed)
        return DISCRETE.started(60, rng=rng, **options).run(measure, 60 + rounds, score=score, num_rand_basis=features)

    run(5, checkpoint=tmp_path)
    assert_array_equal(run(12, seed=1, checkpoint=tmp_path).chosen_actions, run(12).chosen_actions)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_default_search_resumes_exactly_with_failures(tmp_path, kind):
    def simulator(actions):
        return (kind(actions).T + np.where(kind.points(actions)[:, 0] < 0.35, np.nan, 0)).T

    def policy(**options):
        actions = X[:40] if kind.box else np.arange(40)
        return kind.policy(rng=0, initial_data=(actions, simulator(actions)), **options)

    for budget in (41, 42, 43):
        resumed = policy(checkpoint=tmp_path).run(simulator, budget)
    assert_array_equal(resumed.chosen_actions, policy().run(simulator, 43).chosen_actions)


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda **options: DISCRETE.policy(test_X=X[::-1], **options), "another order"),
        (lambda **options: DISCRETE.policy(test_X=np.where(X[250, 1] == X, 0.5, X), **options), "edited"),
        (lambda **options: DISCRETE.policy(test_X=X[:, ::-1], **options), "edited"),
        (lambda **options: DISCRETE.policy(test_X=X[:-1], **options), "300, not 299"),
        (DISCRETE_MULTI.policy, "num_objectives"),
        (RANGE.policy, "min_X"),
    ],
)
def test_another_pool_is_refused_with_the_cause(comm, ranks, shared_path, other, cause):
    policy = DISCRETE.started(comm=comm, checkpoint=shared_path / "run")
    policy.save(shared_path / "history.npz")
    before = policy.group.on_root(lambda: contents(shared_path))
    with pytest.raises(ValueError, match=cause):
        other(comm=comm, checkpoint=shared_path / "run")
    with pytest.raises(ValueError, match=cause):
        other(comm=comm).load(shared_path / "history.npz")
    assert contents(shared_path) == before


def test_a_table_whose_labels_were_edited_is_another_pool(tmp_path):
    table = pd.DataFrame({"solvent": ["acetone", "water"] * 10, "temperature": np.arange(20.0) // 2})
    DISCRETE.policy(test_X=table, checkpoint=tmp_path).tell([0], [1.0])
    with pytest.raises(ValueError, match="another pool"):
        DISCRETE.policy(test_X=table.replace("acetone", "benzene"), checkpoint=tmp_path)


@pytest.mark.parametrize("how", ["spread=True", "executor=ThreadPoolExecutor(1)"])
def test_killed_with_three_of_eight_results_in(launch, tmp_path, how):
    script = """
import time
from concurrent.futures import ThreadPoolExecutor

def waiting(rows):
    while "executor" in sys.argv[2] and len(policy.history) < len(calls):
        time.sleep(0.01)
    return dying(measure, 4)(rows)
"""
    job = launch("-c", f"{START}{script}policy.run(waiting, 8, 8, {how})", tmp_path, how)
    assert job.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL), job.stderr
    again, expected = [], DISCRETE.policy(rng=0).ask(8)
    history = DISCRETE.policy(checkpoint=tmp_path).run(lambda rows: again.extend(rows) or measure(rows), 8, 8)
    assert_array_equal(again, expected[3:])
    assert_array_equal(history.chosen_actions, expected)


@pytest.mark.parametrize(("function", "call", "ranks"), [("replace", 2, None), ("fsync", 10, 2)])
def test_sigkill_during_a_save(launch, tmp_path, function, call, ranks):
    script = f"{START}os.{function} = dying(os.{function}, {call})\npolicy.run(measure, 16, 2)"
    assert launch("-c", script, tmp_path, ranks=ranks).returncode not in (0, 1, 124)
    policy = DISCRETE.policy(checkpoint=tmp_path)
    assert 6 <= len(policy.history) < 16
    assert_array_equal(policy.run(measure, 16, 2).fx, DISCRETE.policy(rng=0).run(measure, 16, 2).fx)


def test_results_are_on_the_disk_before_a_fit_that_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(gp.Model, "fit", lambda *arguments: np.linalg.cholesky(-np.eye(2)))
    policy = DISCRETE.policy(checkpoint=tmp_path)
    with pytest.raises(np.linalg.LinAlgError):
        policy.run(measure, 50, 8, score="EI")
    assert len(Ledger.read(tmp_path).history) == 8


@pytest.mark.parametrize("with_executor", [False, True])
def test_a_full_disk_loses_no_result_and_repeats_no_evaluation(tmp_path, monkeypatch, with_executor):
    policy, evaluated = DISCRETE.started(checkpoint=tmp_path), []

    def simulator(rows):
        if not evaluated:
            monkeypatch.setattr(os, "pwrite", no_space)
        evaluated.extend(rows)
        return measure(rows)

    with ThreadPoolExecutor(1) as executor:
        options = {"executor": executor if with_executor else None}
        with pytest.raises(OSError, match="No space"):
            policy.run(simulator, 11, **options)
        monkeypatch.undo()
        assert len(policy.history) == len(Ledger.read(tmp_path).history) == 8
        assert len(policy.run(simulator, 11, **options)) == 11
    assert_array_equal(Ledger.read(tmp_path).history.chosen_actions[8:], evaluated)


@pytest.mark.parametrize("name", ["journal.log", "models.h5", "history.npz"])
def test_a_newer_format_is_refused(tmp_path, name):
    policy, path = DISCRETE.started(checkpoint=tmp_path), tmp_path / name
    policy.ask(1)
    policy.close()
    np.savez(tmp_path / "history.npz", physbo_mpi_format=99)
    if name == "journal.log":
        first, rest = path.read_bytes().split(b"\n", 1)
        first = json.dumps(json.loads(first[9:]) | {"format": 99}).encode()
        path.write_bytes(b"%08x %s\n%s" % (zlib.crc32(first), first, rest))
    elif name == "models.h5":
        with h5py.File(path, "r+") as file:
            file.attrs["format"] = 99
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        DISCRETE.policy().load(path) if name == "history.npz" else DISCRETE.policy(checkpoint=tmp_path)
    assert contents(tmp_path) == before


def test_damaged_models_can_be_deleted_with_no_loss(tmp_path):
    picks = DISCRETE.started(checkpoint=tmp_path).ask(2)
    (tmp_path / "models.h5").write_bytes(b"\x89HDF\r\n")
    with pytest.raises(ValueError, match=r"models\.h5 is damaged.*delete"):
        DISCRETE.policy(checkpoint=tmp_path)
    (tmp_path / "models.h5").unlink()
    assert_array_equal(DISCRETE.policy(checkpoint=tmp_path).run(measure, 11, 2).chosen_actions[8:10], picks)


def test_a_later_policy_takes_over_and_another_process_is_refused(launch, tmp_path):
    earlier, later = DISCRETE.started(checkpoint=tmp_path), DISCRETE.started(checkpoint=tmp_path)
    with pytest.raises(ValueError, match="taken over"):
        earlier.tell(20, 1.0)
    assert "another process is writing" in launch("-c", START, tmp_path).stderr
    later.tell(21, 1.0)
    assert Ledger.read(tmp_path).history.chosen_actions.tolist() == [*range(8), 21]


def test_reading_during_a_run_sees_what_is_told_and_what_is_in_flight(tmp_path):
    def simulator(rows):
        seen = Ledger.read(tmp_path)
        assert_array_equal(seen.pending, rows)
        assert_array_equal(seen.history.fx, policy.history.fx)
        return measure(rows)

    policy = DISCRETE.policy(checkpoint=tmp_path)
    assert len(policy.run(simulator, 9, 3)) == 9


def test_a_step_writes_no_more_after_many_results(tmp_path):
    def growth(count):
        policy = DISCRETE.policy(checkpoint=tmp_path / str(count), initial_data=([0] * count, [0.0] * count))
        before = sum(map(len, contents(tmp_path).values()))
        steps(policy, measure, 1, score="random")
        return sum(map(len, contents(tmp_path).values())) - before

    assert growth(100_000) < 2 * growth(100)


def test_a_loaded_search_goes_into_a_new_checkpoint_only(tmp_path):
    source = DISCRETE.started()
    source.ask(2)
    source.save(tmp_path / "history.npz")
    DISCRETE.policy(checkpoint=tmp_path / "run").load(tmp_path / "history.npz")
    resumed = DISCRETE.policy(checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="holds a search already"):
        resumed.load(tmp_path / "history.npz")
    assert_array_equal(resumed.run(measure, 13, 2).fx, source.run(measure, 13, 2).fx)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_history_exports(tmp_path, kind):
    history = kind.started().history
    history.correct(2, history.fx[2] * np.nan)
    history.to_csv(tmp_path / "history.csv")
    history.to_hdf5(tmp_path / "history.h5")
    frame = pd.read_csv(tmp_path / "history.csv")
    pd.testing.assert_frame_equal(frame, history.to_frame())
    assert_array_equal(frame["failed"], np.arange(8) == 2)
    with h5py.File(tmp_path / "history.h5") as file:
        assert_array_equal(file["fx"], history.fx)


def test_the_kind_of_model_asked_for_holds_through_a_restart(tmp_path):
    plain, stopped = DISCRETE.policy(rng=0), DISCRETE.policy(rng=0, checkpoint=tmp_path)
    for policy in (plain, stopped):
        steps(policy, measure, 1, 8, num_rand_basis=10, ard=False)
    assert_array_equal(DISCRETE.policy(checkpoint=tmp_path).ask(3, "TS"), plain.ask(3, "TS"))


def test_corrected_initial_data_are_not_told_again(tmp_path):
    DISCRETE.started(checkpoint=tmp_path).correct(3, -0.5)
    assert len(DISCRETE.started(checkpoint=tmp_path).history) == 8


class Subclassed(gp.cov.Gauss):
    pass


@pytest.mark.parametrize("cov", [gp.cov.Gauss, Subclassed])
def test_a_script_that_assigns_its_predictor_resumes_exactly(tmp_path, cov):
    def run(budget, **options):
        policy = DISCRETE.started(60, **options)
        policy.predictor = gp.Predictor(model=gp.Model(gp.lik.Gauss(), gp.mean.Const(), cov(ard=True)))
        return policy.run(np.sin, budget, score="TS").chosen_actions

    run(63, checkpoint=tmp_path)
    assert_array_equal(run(72, checkpoint=tmp_path), run(72))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS[:4], ids=str)
def test_any_sequence_of_calls_is_unmoved_by_restarts_and_queries(tmp_path, kind, seed):
    rng, known = np.random.default_rng(seed), [1, 4, 45][seed % 3]
    plain, stopped = kind.started(known), kind.started(known, checkpoint=tmp_path)
    choices = {"score": kind.scores, "num_rand_basis": [None, None, 0, 10], "fit": [None, None, False, True]}
    for _ in range(6):
        options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
        assert_array_equal(stopped.ask(2, **options), plain.ask(2, **options))
        if "unified" not in kind.name:
            stopped.get_score("TS", xs=X[:3])
        change, actions = rng.integers(5), plain.pending[-2:]
        for policy in (plain, stopped):
            if change == 0:
                policy.release(actions)
            elif change == 1:
                policy.correct(0, policy.history.fx[0] / 2)
            else:
                policy.tell(actions, kind(actions) * (np.nan if change == 2 else 1))
        if rng.random() < 0.5:
            stopped = kind.policy(checkpoint=tmp_path)
