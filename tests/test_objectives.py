import json

import pytest
from numpy.testing import assert_array_equal

from physbo_mpi.objectives import Objectives


def test_strings_and_configs_describe_the_same_objectives():
    objectives = Objectives.of(["yield:max:0.7", "cost a:b:MIN:0.3"])
    config = {"names": ["yield", "cost a:b"], "directions": ["max", "min"], "weights": [0.7, 0.3]}
    assert objectives == Objectives.of(config) == Objectives.of(json.loads(json.dumps(objectives.config())))
    assert_array_equal(objectives.signs, [1, -1])


def test_weights_are_equal_by_default():
    objectives = Objectives.of(["a:max", "b:min"])
    assert objectives.weights is None
    assert_array_equal(objectives.shares, [0.5, 0.5])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("yield", "NAME:max"),
        ("yield:up", "'max' or 'min', got 'up'"),
        ([], "at least one"),
        (["a:max", "a:min"], "a name of its own"),
        (["a:max:1", "b:min"], "1 weights for 2 objectives"),
        (["a:max:0.5", "b:min:0.6"], "sum to 1"),
        (["a:max:1.5", "b:min:-0.5"], "negative"),
        (["a:max:nan"], "sum to 1"),
        ({"names": ["a", "b"], "directions": ["max"]}, "1 directions for 2"),
        ({"names": "a", "directions": "max"}, "must be lists"),
        ({"names": ["a"], "directions": ["max"], "weight": [1]}, "optional weights"),
    ],
)
def test_bad_objectives(source, message):
    with pytest.raises(ValueError, match=message):
        Objectives.of(source)
