import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physbo_mpi.test_functions import single_objective

MINIMA = dict.fromkeys(["Sphere", "Rastrigin", "Ackley", "Rosenbrock", "Beale", "Booth", "Matyas", "Himmelblau"], 0)
MINIMA |= {"ThreeHumpCamel": 0, "Easom": 0, "StyblinskiTang": -78.33233141, "Schaffer2": 0}


def uniform(problem):
    return np.random.default_rng(0).uniform(problem.min_X, problem.max_X, (2000, problem.dim))


@pytest.mark.parametrize("name", MINIMA)
def test_the_known_minima_are_the_lowest_points(name):
    problem = getattr(single_objective, name)(test_maximizer=False)
    best = problem.global_minimum_point()
    assert_allclose(problem(best), np.full((len(best), 1), MINIMA[name]), atol=1e-8)
    nearby = [best + step for step in 1e-4 * np.vstack([np.eye(2), -np.eye(2)])]
    assert problem(np.vstack([uniform(problem), *nearby])).min() > problem(best).max()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, ()) for name in MINIMA]
    + [("Sphere", (1,)), ("Rastrigin", (3, 4.0)), ("Ackley", (5, 7.0, 0.5)), ("Rosenbrock", (4, 9.0))]
    + [("StyblinskiTang", (3,)), ("Easom", (2.0, [4.0, 5.0], False)), ("Schaffer2", (-3.0, 3.0))],
)
def test_physbo_agrees(name, arguments):
    peer = pytest.importorskip("physbo").test_functions.single_objective
    ours, theirs = (getattr(module, name)(*arguments) for module in (single_objective, peer))
    assert list(inspect.signature(type(ours)).parameters) == list(inspect.signature(type(theirs)).parameters)
    assert (ours.name, ours.dim, ours.nobj) == (theirs.name, theirs.dim, theirs.nobj)
    assert_array_equal([ours.min_X, ours.max_X], [theirs.min_X, theirs.max_X])
    assert_allclose(ours(uniform(ours)), theirs(uniform(ours)), atol=1e-12, strict=True)
    assert_allclose(ours.global_minimum_point(), theirs.global_minimum_point(), atol=1e-6, strict=True)
