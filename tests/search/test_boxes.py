import itertools

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from physbo_mpi.search.boxes import open_boxes


def sphere_front(count, k):
    points = np.abs(np.random.default_rng(count).normal(size=(count, k)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
@given(st.data())
def test_each_open_cell_of_a_lattice_lies_in_exactly_one_box(k, data):
    shape = st.tuples(st.integers(0, 12), st.just(k))
    front = data.draw(arrays(int, shape, elements=st.sampled_from([1, 2, 3, 1, 2, 3, 0, -1]), fill=st.nothing()))
    lower, upper = open_boxes(front, np.zeros(k))
    cells = np.array(list(itertools.product(np.arange(-0.5, 4), repeat=k)))[:, None]
    is_open = (cells > 0).all(axis=(1, 2)) & ~(cells < front).all(axis=2).any(axis=1)
    assert_array_equal(((lower < cells) & (cells < upper)).all(axis=2).sum(axis=1), is_open)
    assert (lower < upper).all()


@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_boxes_fill_what_the_hypervolume_leaves_and_have_exact_edges(k):
    front, reference = sphere_front(40, k), np.linspace(0.01, 0.1, k)
    lower, upper = open_boxes(front, reference)
    volume = np.prod(np.minimum(upper, 2) - lower, axis=1).sum()
    assert np.prod(2 - reference) - volume == pytest.approx(moocore.hypervolume(front, ref=reference, maximise=True))
    for axis in range(k):
        assert {*lower[:, axis], *upper[:, axis]} <= {*front[:, axis], reference[axis], np.inf}


@pytest.mark.parametrize(("k", "most"), [(2, 51), (3, 101), (4, 400), (5, 1500)])
def test_boxes_are_few_and_redundant_points_add_none(k, most):
    front = sphere_front(50, k)
    count = len(open_boxes(front, np.zeros(k))[0])
    assert count <= most
    lowered = [front * np.where(np.arange(k) == axis, 0.9, 1) for axis in range(k)]
    assert len(open_boxes(np.vstack([front, *lowered, front]), np.zeros(k))[0]) == count


def test_an_empty_front_leaves_one_box():
    assert_array_equal(open_boxes([], [1, 2, 3]), [[[1, 2, 3]], [[np.inf] * 3]])


@pytest.mark.parametrize(("reference", "message"), [([0, 0, 0], "need shapes"), ([0, np.nan], "NaN")])
def test_a_bad_reference_is_named(reference, message):
    with pytest.raises(ValueError, match=message):
        open_boxes([[1, 2]], reference)
