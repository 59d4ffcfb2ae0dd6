from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.utility import plot_pareto_front, plot_pareto_front_all

FX = np.array([[0, 1, 2], [np.nan, 9, 9], [3, 4, 5], [6, 0, 1], [1, 1, 1]])


def history_of(fx):
    pareto = Pareto(fx.shape[1])
    pareto.update_front(fx)
    valid = np.isfinite(fx).all(axis=1)
    return SimpleNamespace(fx=fx, total_num_search=len(fx), valid_mask=valid, export_pareto_front=pareto.export_front)


def points(ax):
    return [collection.get_offsets().tolist() for collection in ax.collections]


def colours(ax):
    return [collection.get_facecolor()[0, :3].tolist() for collection in ax.collections]


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_the_front_is_red_over_blue_and_failures_are_left_out():
    ax = plot_pareto_front(history_of(FX), x=2, y=1)
    assert points(ax) == [[[2, 1], [1, 1]], [[5, 4], [1, 0]]]
    assert colours(ax) == [[0, 0, 1], [1, 0, 0]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Objective 3", "Objective 2")


def test_slices_can_be_laid_over_each_other():
    ax = plot_pareto_front(history_of(FX), steps_end=2)
    assert plot_pareto_front(history_of(FX), steps_begin=3, ax=ax, ylim=(-1, 2)) is ax
    assert points(ax) == [[[0, 1]], [], [[1, 1]], [[6, 0]]]
    assert ax.get_xlim()[1] > 6
    assert ax.get_ylim() == (-1, 2)


def test_a_specific_style_overrides_the_common_one_in_either_spelling():
    ax = plot_pareto_front(history_of(FX), style_common={"c": "lime", "s": 7}, style_pareto_front={"color": "black"})
    assert colours(ax) == [[0, 1, 0], [0, 0, 0]]
    assert [collection.get_sizes()[0] for collection in ax.collections] == [7, 7]


def test_all_pairs_fill_the_lower_triangle():
    panels = plot_pareto_front_all(history_of(FX), steps_begin=2, steps_end=3)
    assert [points(panel)[1] for panel in panels.flat if panel.get_visible()] == [[[3, 4]], [[3, 5]], [[4, 5]]]
    ax = plt.subplots()[1]
    assert plot_pareto_front_all(history_of(FX[:, :2]), ax=ax).tolist() == [[ax]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot_pareto_front(history_of(FX), y=3), "objectives from 0 to 2"),
        (lambda: plot_pareto_front(SimpleNamespace(fx=FX[:, 0])), "at least two objectives"),
        (lambda: plot_pareto_front_all(history_of(FX), ax=plt.subplots()[1]), r"ax must have shape \(2, 2\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
