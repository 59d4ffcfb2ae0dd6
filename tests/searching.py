"""Small problems for each of the six policies."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from physbo_mpi import Pool, search

X = np.random.default_rng(0).random((300, 2))

RANKS = ["serial", pytest.param("world", marks=pytest.mark.mpi)]
"""Parameters for a test that runs both in one process and under mpirun."""


def bowl(points, centre=0.3):
    return -np.square(points - centre).sum(axis=1)


def measure(rows):
    return bowl(X[rows])


@dataclass(frozen=True)
class Kind:
    """One of the six policies on the unit square, or on the pool `X`. An instance is its own simulator."""

    name: str

    def __str__(self):
        return self.name

    @property
    def box(self):
        return self.name.startswith("range")

    @property
    def several(self):
        return "_" in self.name

    @property
    def multi(self):
        return self.name.endswith("multi")

    @property
    def scores(self):
        return [None, "TS", "UCB", *(["EHVI", "HVPI"] if self.multi else ["EI", "PI"])]

    def policy(self, library=search, **options):
        domain = {"min_X": [0, 0], "max_X": [1, 1]} if self.box else {"test_X": X}
        objectives = {"num_objectives": 2} if self.several else {}
        return getattr(library, self.name).Policy(**domain | objectives | options)

    def started(self, count=8, **options):
        """A seeded policy that holds `count` results."""
        actions = X[:count] if self.box else np.arange(count)
        return self.policy(**{"rng": 0, "initial_data": (actions, self(actions))} | options)

    def points(self, actions):
        return actions if self.box else X[actions]

    def __call__(self, actions):
        points = self.points(actions)
        return np.column_stack([bowl(points), bowl(points, 0.7)]) if self.several else bowl(points)


KINDS = [Kind(domain + mode) for domain in ("discrete", "range") for mode in ("", "_multi", "_unified")]
DISCRETE, DISCRETE_MULTI, DISCRETE_UNIFIED, RANGE, RANGE_MULTI, RANGE_UNIFIED = KINDS


def steps(policy, simulator, count, batch=1, **options):
    """Ask and tell `count` times, and give all the policy's actions."""
    for _ in range(count):
        actions = policy.ask(batch, **options)
        policy.tell(actions, simulator(actions))
    return policy.history.chosen_actions.copy()


def distinct(actions):
    return len(np.unique(actions, axis=0))


def grid(*sizes):
    return np.array(list(product(*(np.linspace(-1, 1, size) for size in sizes))))


@cache
def landscape(name):
    """A pool of that kind of candidate, and two smooth objectives for each of its rows."""
    rng = np.random.default_rng(1)
    if name == "numbers":
        pool = Pool.of(rng.random((2500, 3)) * [1, 50, 1e-3] + [0, 300, 0])
    elif name == "categories":
        rows = product(["water", "ethanol", "toluene", "acetone"], ["Pd", "Ni", "Cu"], np.linspace(20, 90, 40))
        pool = Pool.from_frame(pd.DataFrame(rows, columns=["solvent", "metal", "temperature"]))
    elif name == "sequences":
        pool = Pool.from_sequences("M" + "".join(letters) for letters in product("AKDFLW", "GSEY", "PRVI", "HNQC"))
    else:
        pytest.importorskip("rdkit")
        heads, links = ["C", "O", "N", "F", "Cl", "N#C", "c1ccccc1"], ["C", "CCC", "C(=O)", "C(C)C", "c1ccc(cc1)"]
        pool = Pool.from_smiles(map("".join, product(heads, links, ["S", "OC", "NC(C)C", "Br", "c1ccncc1"])))
    features = pool.space.expand(pool.read(slice(0, len(pool))))
    features = (features - features.mean(axis=0)) / (1e-12 + features.std(axis=0))
    directions = features @ rng.standard_normal((features.shape[1], 2))
    return pool, np.sin(directions / directions.std(axis=0))
