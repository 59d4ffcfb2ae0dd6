import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physbo_mpi.search.pareto import Pareto

pytestmark = pytest.mark.filterwarnings("error")


def pareto_of(rows):
    pareto = Pareto(np.shape(rows)[1])
    pareto.update_front(rows)
    return pareto


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("batches", [1, 7, 60])
def test_the_front_is_that_of_the_definition_however_the_rows_arrive(k, batches):
    rows = np.random.default_rng(k).integers(5, size=(60, k)).astype(float)
    rows = np.where(rows.sum(axis=1, keepdims=True) > 2.5 * k, rows - 2, rows)
    pareto = Pareto(k)
    for batch in np.array_split(rows, batches):
        pareto.update_front(batch)
    beaten = ((rows >= rows[:, None]).all(axis=2) & (rows > rows[:, None]).any(axis=2)).any(axis=1)
    assert_array_equal(pareto.front_num, np.flatnonzero(~beaten))
    assert_array_equal(pareto.front, rows[~beaten])
    assert_array_equal(pareto.reference_min, pareto_of(rows).reference_min)


def test_failed_rows_are_counted_and_left_out():
    pareto = pareto_of([[np.nan, 9]])
    assert (pareto.front_updated, pareto.reference_min, pareto.reference_max) == (False, None, None)
    assert pareto.volume_in_dominance([0, 0], [1, 1]) == 0
    pareto.update_front([[2, 1], [np.inf, 9], [1, 2]])
    assert pareto.front_updated
    pareto.update_front([0, 0])
    front, numbers = pareto.export_front()
    assert (front.tolist(), numbers.tolist()) == ([[1, 2], [2, 1]], [3, 1])
    assert (pareto.num_compared, pareto.front_updated) == (5, False)


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_the_volume_counts_the_dominated_cells_inside_the_box(k):
    rows = np.random.default_rng(k).integers(-1, 7, size=(8, k))
    cells = np.indices([5] * k).reshape(k, -1).T + 0.5
    dominated = (cells[:, None] < rows).all(axis=2).any(axis=1)
    assert pareto_of(rows).volume_in_dominance([0] * k, [5] * k) == pytest.approx(dominated.sum())
    assert pareto_of(rows).volume_in_dominance([0] * k, [5] * k, True) == pytest.approx(dominated.mean())


def test_estimated_references_follow_the_front_and_a_copy_does_not():
    pareto = pareto_of([[0, 2], [1, 0]])
    before = copy.deepcopy(pareto)
    pareto.update_front([[1000, 3], [998, 4]])
    assert_array_equal([before.reference_min, before.reference_max], [[-1, -2], [101, 202]])
    assert_array_equal([pareto.reference_min, pareto.reference_max], [[996, 2], [1200, 104]])


@pytest.mark.parametrize("rows", [[[0, 2], [1, 0]], [[0, 0], [1, 2]], [[1, 2, 3], [2, 1, 3], [0, 0, 0]]])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 5e9), (1, -1e3)])
def test_estimated_references_move_with_the_units(rows, scale, shift):
    plain, other = pareto_of(rows), pareto_of(np.array(rows) * scale + shift)
    assert_allclose((other.reference_min - shift) / scale, plain.reference_min, atol=1e-9)
    assert_allclose((other.reference_max - shift) / scale, plain.reference_max)


@pytest.mark.parametrize("rows", [[[0, 1e30]], [[-3, 1e-30]] * 4, [[0.1 + 0.2, 0]] * 9 + [[0.3, 1]]])
def test_estimated_references_enclose_a_flat_front(rows):
    pareto = pareto_of(rows)
    assert ((pareto.reference_min < pareto.front) & (pareto.front < pareto.reference_max)).all()


def test_a_chosen_reference_stays_with_a_warning_until_it_is_released():
    pareto = pareto_of([[0, 2], [1, 0]])
    pareto.reference_min = [-5, -5]
    pareto.set_reference_max([3, np.inf])
    with pytest.warns(RuntimeWarning, match="passes reference_max"):
        pareto.update_front([4, 1])
    assert_array_equal([pareto.reference_min, pareto.reference_max], [[-5, -5], [3, np.inf]])
    pareto.set_reference_max()
    assert (pareto.reference_min_estimated, pareto.reference_max_estimated) == (False, True)
    with pytest.warns(RuntimeWarning, match="passes reference_min"):
        pareto.set_reference_min([1e6, 0])
    assert (pareto.reference_max > pareto.reference_min).all()


def test_a_dominance_rule_is_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="ignoring dom_rule"):
        Pareto(2, dom_rule=max)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pareto(0), "num_objectives must be an integer of at least 1"),
        (lambda: Pareto(2).update_front([1, 2, 3, 4]), r"shape \(n, 2\)"),
        (lambda: Pareto(2).set_reference_min([0]), "reference_min must be 2 finite numbers"),
        (lambda: Pareto(2).set_reference_max([0, np.nan]), "reference_max must be 2 finite numbers"),
        (lambda: Pareto(2).volume_in_dominance([0, 1], [1, 1]), "ref_min must be below ref_max"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
