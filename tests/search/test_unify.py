import copy
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physbo_mpi.search.unify import NDS, ParEGO

T = np.random.default_rng(0).normal(size=(40, 3))
METHODS = [ParEGO(3, weights=[1, 2, 3]), NDS(3, rank_max=3)]


def draw(k, count, **options):
    """The weights of `count` calls: a row that is worst in one objective alone is worth minus its weight."""
    method = ParEGO(k, weight_sum=0, rng=0, **options)
    return np.array([-method(-np.eye(k))[:, 0] for _ in range(count)])


@pytest.mark.parametrize("option", ["weight_min", "weight_max"])
def test_parego_is_its_formula(option):
    method = ParEGO(2, weight_sum=0.1, weights=[1, 3], **{option: 2})
    assert_allclose(method([[0, 10], [4, 0], [2, 5]]), [[-0.525], [-1.575], [-0.8]])


def test_a_constant_objective_does_not_flatten_the_others():
    assert_allclose(ParEGO(2, weight_sum=0, weights=[1, 1])([[0, 7], [3, 7], [4, 7]]), [[-0.5], [-0.125], [0]])


def test_each_call_draws_new_weights_that_sum_to_one():
    weights = draw(3, 20)
    assert_allclose(weights.sum(axis=1), 1)
    assert len(np.unique(weights)) == 60
    assert_array_equal(weights, draw(3, 20))


def test_discrete_weights_cover_their_lattice_evenly():
    counts = Counter(map(tuple, 2 * draw(3, 600, weights_discrete=2)))
    assert set(counts) == {(2, 0, 0), (0, 2, 0), (0, 0, 2), (1, 1, 0), (1, 0, 1), (0, 1, 1)}
    assert min(counts.values()) > 75


def test_a_copy_can_borrow_a_generator():
    method = ParEGO(3)
    borrower = copy.copy(method)
    borrower.rng = np.random.default_rng(5)
    assert_array_equal(borrower(T), ParEGO(3, rng=5)(T))
    assert not np.array_equal(method(T), method(T))
    assert method.rng is None


def test_nds_gives_each_layer_its_reciprocal():
    rows = [[3, 0], [0, 3], [0, 3], [0, 2], [0, 1], [0, 0]]
    assert_allclose(NDS(2, rank_max=3)(rows)[:, 0], [1, 1, 1, 1 / 2, 1 / 3, 0])
    assert_allclose(NDS(1)([[1], [3], [3], [2]])[:, 0], [1 / 3, 1, 1, 1 / 2])


@pytest.mark.parametrize("method", METHODS)
def test_units_and_failed_rows_change_nothing(method):
    values = method(np.vstack([[np.nan, 9, 9], [np.inf, 0, 0], T * [1e-9, 1, 1e9] + [0, 100, 0]]))
    assert np.isnan(values[:2]).all()
    assert_allclose(values[2:], method(T))
    assert method(T[:0]).shape == (0, 1)
    assert np.isfinite(method(T[:1])).all()


def test_physbo_agrees():
    peer = pytest.importorskip("physbo").search.unify
    for ours, theirs in zip(METHODS, [peer.ParEGO(3, weights=[1, 2, 3]), peer.NDS(3, rank_max=3)], strict=True):
        assert_allclose(ours(T), theirs(T), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ParEGO(2, weight_min=1, weight_max=1), "only one"),
        (lambda: ParEGO(2, weight_sum=-1), "weight_min and weight_sum must be"),
        (lambda: ParEGO(2, weights=[1, 1, 1]), "weights must be 2 finite"),
        (lambda: ParEGO(2, weights=[0, 0]), "not all zero"),
        (lambda: ParEGO(2, weights_discrete=-1), "weights_discrete must be"),
        (lambda: NDS(2, rank_max=0), "rank_max must be"),
        (lambda: NDS(2)(T), r"shape \(n, 2\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
