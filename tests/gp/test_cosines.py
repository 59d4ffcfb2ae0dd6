import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physbo_mpi import search
from physbo_mpi.gp.arithmetic import DOUBLE, EXACT
from physbo_mpi.gp.compiled import COMPILED
from physbo_mpi.search.scan import scanner


@pytest.mark.parametrize("maths", [DOUBLE, EXACT, COMPILED])
def test_cosines_are_within_the_rounding_that_the_margins_allow(maths):
    angles = maths.empty(300, 101)
    angles[:] = np.random.default_rng(0).normal(size=angles.shape) * np.geomspace(1e-3, 1e3, 300)[:, None]
    expected, allowed = np.cos(angles, dtype=float), np.finfo(angles.dtype).eps * (8 + np.abs(angles))
    weights = np.ones((1, 300), angles.dtype)
    assert_allclose(
        maths.weighted_cosines(weights, angles.copy("K"))[0], expected.sum(axis=0), atol=allowed.sum(0).max()
    )
    assert (np.abs(maths.cosines(angles) - expected) <= allowed).all()


def test_the_compiled_cosine_changes_no_pick(monkeypatch):
    X = np.random.default_rng(0).random((5000, 3))

    def picks():
        policy = search.discrete.Policy(
            X, initial_data=(range(30), np.sin(5 * X[:30]).sum(axis=1)), rng=0, memory="1MB"
        )
        return np.concatenate([policy.ask(count, score, 200) for score in ("TS", "EI") for count in (1, 5)])

    plain = picks()
    monkeypatch.setattr(scanner, "_WORTH_COMPILING", 0)
    assert_array_equal(picks(), plain)
