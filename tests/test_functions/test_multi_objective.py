import inspect

import moocore
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physbo_mpi.test_functions import multi_objective

ZDT = ["ZDT1", "ZDT2", "ZDT3", "ZDT4", "ZDT6"]
ALIASES = ["Binh1", "Binh2", "Binh3", "Binh4", "VLMOP1", "VLMOP2", "VLMOP3"]
# A Pareto-optimal point of each problem and its values, worked out from the formulas.
OPTIMA = {
    "FonsecaFleming": ([0.5**0.5] * 2, [0, 1 - np.exp(-4)]),
    "Viennet": ([0, 0], [0, 17 + 1 / 27, -0.1]),
    "BinhKorn": ([5, 3], [136, 4]),
    "ChankongHaimes": ([-2.5, 5], [38.25, -38.5]),
    "SRN": ([-2.5, 10], [103.25, -103.5]),
    "KitaYabumotoMoriNishikawa": ([2, 4], [0, -6]),
    "Binh5": ([0.5, 0.2], [0.5, 2 - 1.6 / np.e]),
    "Binh6": ([2, 2, 1, 1], [3, 2 / 3]),
    "Binh8": ([0.05, 0], [0.05, 1 - np.exp(-0.2) / 4]),
    "Binh9": ([1 / 16, 0], [1 / 16, 1 - 1 / 256 - 1 / 16]),
    "Kursawe": ([0, 0, 0], [-20, 0]),
    "Schaffer1": ([1], [1, 1]),
    "Schaffer2": ([4.5], [0.5, 0.25]),
    "Poloni": ([1, 2], [1, 25]),
    "OsyczkaKundu": ([5, 1, 5, 0, 5, 0], [-274, 76]),
    "ConstrEX": ([0.5, 1.5], [0.5, 5]),
    "ZDT1": ([0.25] + [0] * 29, [0.25, 0.5]),
    "ZDT2": ([0.5] + [0] * 29, [0.5, 0.75]),
    "ZDT3": ([0.85] + [0] * 29, [0.85, 0.15 - 0.85**0.5]),
    "ZDT4": ([0.25] + [0] * 9, [0.25, 0.5]),
    "ZDT6": ([0.25] + [0] * 9, [1 - 1 / np.e, 1 - (1 - 1 / np.e) ** 2]),
}


def uniform(problem, count=2000):
    return np.random.default_rng(0).uniform(problem.min_X, problem.max_X, (count, problem.dim))


@pytest.mark.parametrize("name", OPTIMA)
def test_a_known_optimum_is_feasible_and_unbeaten_and_the_references_enclose_the_front(name):
    problem = getattr(multi_objective, name)(test_maximizer=False)
    point, value = map(np.array, OPTIMA[name])
    assert_allclose(problem(point), [value], atol=1e-12)
    assert problem.constraint(point[None]).all()
    X = uniform(problem, 20_000)
    if name in ZDT:
        X[::2, 1:] = 0  # on the front, which uniform samples never come near
    values = problem(X[problem.constraint(X)])
    assert not (values < value - 1e-9).all(axis=1).any()
    front = moocore.filter_dominated(np.vstack([values, value]))
    assert ((problem.reference_min - 1e-12 <= front) & (front <= problem.reference_max)).all()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, ()) for name in [*OPTIMA, *ALIASES] if name != "SRN"]
    + [(name, (3,)) for name in [*ZDT, "FonsecaFleming"]]
    + [(name, (-10.0, 12.0, False)) for name in ["BinhKorn", "KitaYabumotoMoriNishikawa", "OsyczkaKundu"]]
    + [("Gaussian", (np.eye(3)[:, :2], [1.0, 2.0, 3.0], [2.0, 3.0, 4.0]))],
)
def test_physbo_agrees(name, arguments):
    peer = pytest.importorskip("physbo").test_functions.multi_objective
    ours, theirs = (getattr(module, name)(*arguments) for module in (multi_objective, peer))
    assert list(inspect.signature(type(ours)).parameters) == list(inspect.signature(type(theirs)).parameters)
    assert (ours.name, ours.dim, ours.nobj) == (theirs.name, theirs.dim, theirs.nobj)
    assert_array_equal([ours.min_X, ours.max_X], [theirs.min_X, theirs.max_X])
    X = uniform(ours)
    assert_allclose(ours(X), theirs(X), atol=1e-12, strict=True)
    assert_array_equal(ours.constraint(X), np.ravel(theirs.constraint(X)))
    assert_allclose(ours.reference_min, theirs.reference_min)
    if name not in ["ZDT1", "ZDT2", "ZDT3", "ZDT4"]:  # there PHYSBO's upper reference cuts off the front
        assert_allclose(ours.reference_max, theirs.reference_max)
