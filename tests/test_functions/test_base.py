import pytest

from physbo_mpi.test_functions.base import TestFunction
from physbo_mpi.test_functions.multi_objective import ZDT1, Gaussian
from physbo_mpi.test_functions.single_objective import Rosenbrock, Sphere


class Triangle(TestFunction):
    def f(self, x):
        return x.sum(axis=1)

    def constraint(self, x):
        return x[:, 0] <= x[:, 1]


def test_a_subclass_gets_the_sign_the_grid_and_a_name():
    problem = Triangle(1, 2, 0, [1, 2])
    assert problem.make_grid(2).tolist() == [[0, 0], [0, 2], [1, 2]]
    assert problem(problem.make_grid(2)).tolist() == [[0], [-2], [-3]]
    assert Triangle(1, 2, 0, 1, test_maximizer=False)([1, 1]).tolist() == [[2]]
    assert problem.name == "Triangle"
    problem.set_name("wedge")
    assert problem.name == "wedge"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Sphere()([[1, 2, 3]]), r"Sphere takes points of shape \(N, 2\), got \(1, 3\)"),
        (lambda: Sphere(3, min_X=[0, 0]), "min_X must be one number or 3"),
        (lambda: Sphere(min_X=6), "min_X must not exceed max_X"),
        (lambda: Rosenbrock(1), "dim must be an integer of at least 2"),
        (lambda: ZDT1(1), "dim must be an integer of at least 2"),
        (lambda: Gaussian([0, 1]), "centers must have shape"),
        (lambda: Gaussian([[0], [1]], widths=[1, 0]), "must be positive"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
