from unittest.mock import Mock, call

import numpy as np
import pytest

from physbo_mpi.search import utility
from physbo_mpi.search.utility import Simulator, is_feasible, make_grid, sample_feasible

X = np.arange(6.0).reshape(3, 2)


class Counting:
    """Draws the points 0, 1, 2, ..."""

    drawn = 0

    def __call__(self, count):
        self.drawn += count
        return np.arange(self.drawn - count, self.drawn)[:, None]


def test_a_grid_has_its_ends_and_the_last_axis_runs_fastest():
    assert make_grid([0, 10], [1, 12], [2, 3]).tolist() == [[0, 10], [0, 11], [0, 12], [1, 10], [1, 11], [1, 12]]
    assert make_grid(0, 1, 3).tolist() == [[0], [0.5], [1]]


def test_the_constraint_of_a_grid_sees_one_row_at_a_time():
    assert make_grid([0, 0], [1, 1], 2, lambda x: x.shape == (1, 2) and x.sum() == 1).tolist() == [[0, 1], [1, 0]]
    assert make_grid([0, 0], [1, 1], 2, lambda x: x[:, 0] > 1).shape == (0, 2)


def test_a_simulator_evaluates_rows():
    assert Simulator(X, lambda x: x.sum(axis=1))([2, 0]).tolist() == [9, 1]
    assert Simulator(X, lambda x: x, negate=True)(1).tolist() == [[-2, -3]]


def test_feasibility_is_a_flat_mask():
    assert is_feasible(None, X).tolist() == [True] * 3
    assert is_feasible(lambda x: x[:, :1] > 0, X).tolist() == [False, True, True]


def test_sampling_keeps_the_first_feasible_points():
    assert sample_feasible(Counting(), 3, lambda x: x % 100 == 99, 100).tolist() == [[99], [199], [299]]
    assert sample_feasible(Counting(), 0, None).shape == (0, 1)


@pytest.mark.parametrize(("constraint", "drawn", "gives_up"), [(None, 3, False), (lambda x: x < 2, 30, True)])
def test_sampling_draws_no_more_than_it_needs_or_may(constraint, drawn, gives_up):
    draw = Counting()
    assert (sample_feasible(draw, 3, constraint, 10) is None) == gives_up
    assert draw.drawn == drawn


def test_showing_is_left_to_the_history():
    history = Mock()
    utility.show_search_results(history, 2)
    utility.show_search_results_mo(history, 3, disp_pareto_set=True)
    assert history.mock_calls == [call.show_search_results(2), call.show_search_results_mo(3, True)]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: make_grid([0, 0], [1], 3), "one entry per input"),
        (lambda: make_grid([0, 0], [1, 1], [3, 3, 3]), "one entry per input"),
        (lambda: make_grid([0], [1], 0), "num_X must be an integer of at least 1"),
        (lambda: Simulator([1, 2], sum), r"test_X must have shape \(N, d\)"),
        (lambda: is_feasible(lambda x: x[:, 0], X), "must return booleans"),
        (lambda: is_feasible(lambda x: x > 0, X), "one boolean for each of 3 points"),
        (lambda: sample_feasible(Counting(), 1, None, 0), "max_trials_per_point must be"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
