import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physbo_mpi.misc import centering, min_max_scaling

X = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1.0, 1e200])
def test_centering_gives_z_scores_at_any_scale(scale):
    assert_allclose(centering(X * [scale, 1, 1]), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-12)


def test_centering_drops_a_constant_column_whose_mean_rounds():
    constant = np.full(30, 0.1)
    assert constant.std() > 0
    assert_allclose(centering(np.column_stack([constant, X])), centering(X))


def test_min_max_scaling_puts_constant_columns_in_the_middle():
    assert_array_equal(min_max_scaling([[1, 7], [2, 7], [5, 7]], low=-2, high=6), [[-2, 2], [0, 2], [6, 2]])


@pytest.mark.parametrize("scaling", [centering, min_max_scaling])
def test_the_input_is_left_alone_and_physbo_agrees(scaling):
    peer = getattr(pytest.importorskip("physbo").misc, scaling.__name__)
    given = np.column_stack([X, np.ones(30)])
    assert_allclose(scaling(given), peer(given), atol=1e-12)
    assert_array_equal(given[:, :3], X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0, 2.0],), r"shape \(N, d\)"),
        ((np.empty((0, 2)),), "at least one row"),
        (([[1, 2], [np.nan, 3]],), "row 1, column 0 is nan"),
        ((X, 1, 1), "low must be less than high"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        min_max_scaling(*arguments)
