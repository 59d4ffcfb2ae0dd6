import numpy as np
import pytest
from numpy.testing import assert_array_equal

from physbo_mpi import Variable

X, t, Z = np.arange(10.0).reshape(5, 2), np.arange(5.0), np.arange(15.0).reshape(1, 5, 3)


def assert_holds(variable, rows):
    assert len(variable) == len(rows)
    for held, expected in ((variable.X, X[rows]), (variable.t, t[rows, None]), (variable.Z, Z[:, rows])):
        assert_array_equal(held, expected, strict=True)


def test_add_subset_and_delete_keep_the_rows_together():
    variable = Variable()
    assert len(variable) == 0
    for rows in ([0], [1, 2], [3, 4]):
        variable.add(X[rows], t[rows], Z[:, rows])
    assert_holds(variable, [0, 1, 2, 3, 4])
    assert_holds(variable.get_subset([3, 1]), [3, 1])
    assert_holds(variable.get_subset(2), [2])
    variable.delete([0, 3])
    variable.add(X[:1], t[:1], Z[:, :1])
    assert_holds(variable, [1, 2, 4, 0])


def test_floats_added_to_integers_are_not_truncated():
    variable = Variable(np.array([[1, 2]]), [0])
    variable.add([[3, 4]], [1])
    variable.add([[0.5, 1.5]], [2])
    assert variable.X.tolist() == [[1, 2], [3, 4], [0.5, 1.5]]


def test_save_and_load(tmp_path):
    Variable(X, t, Z).save(tmp_path / "data.npz")
    loaded = Variable()
    loaded.load(tmp_path / "data.npz")
    assert_holds(loaded, [0, 1, 2, 3, 4])


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="5 rows but t has 4"):
        Variable(X, t[:4])
