"""ODAT-SE's algorithms as the maximiser of a range policy. This needs the `odatse` extra."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import odatse
import odatse.solver.function

from physbo_mpi.arrays import Array

_TEMPERATURES = {"Tmin": 0.1, "Tmax": 10.0, "Tlogspace": True}
_SETTINGS: dict[str, dict[str, Any]] = {
    "exchange": {"exchange": _TEMPERATURES | {"numsteps": 1000, "numsteps_exchange": 10, "nreplica_per_proc": 10}},
    "pamc": {
        "pamc": _TEMPERATURES
        | {
            "numsteps_annealing": 10,
            "Tnum": 11,
            "nreplica_per_proc": 100,
            "resampling_interval": 2,
            "fix_num_replicas": True,
        }
    },
    "minsearch": {"minimize": {"maxiter": 100}},
    "mapper": {},
    "bayes": {"bayes": {"random_max_num_probes": 10, "bayes_max_num_probes": 40, "score": "EI", "num_rand_basis": 0}},
}


def default_alg_dict(min_X: Any, max_X: Any, algorithm_name: str = "mapper") -> dict[str, Any]:
    """ODAT-SE's `[algorithm]` table for "exchange", "pamc", "minsearch", "mapper" or "bayes"."""
    if algorithm_name not in _SETTINGS:
        raise ValueError(f"unknown algorithm {algorithm_name!r}; use one of {', '.join(_SETTINGS)}")
    low, high = np.array(min_X, float), np.array(max_X, float)
    if points := {"mapper": 11, "bayes": 21}.get(algorithm_name):
        mesh = {"num_list": np.full(len(low), points)}
    else:
        mesh = {} if algorithm_name == "minsearch" else {"step_list": (high - low) / 100}
    param = {"min_list": low, "max_list": high} | mesh
    return {"name": algorithm_name, "seed": 12345, "param": param} | copy.deepcopy(_SETTINGS[algorithm_name])


class Optimizer:
    """Runs the algorithm that `alg_dict` describes. ODAT-SE uses every rank of the job, and writes `odatse_output/`."""

    def __init__(self, alg_dict: dict[str, Any]) -> None:
        self.alg_dict = alg_dict

    def __call__(self, fn: Callable[[Array], float], mpicomm: Any = None) -> Array:
        with contextlib.suppress(RuntimeError):  # it may be set up only once
            odatse.mpi.setup()
        base = {"dimension": len(self.alg_dict["param"]["min_list"]), "output_dir": "odatse_output"}
        # ODAT-SE expects lists, as from a TOML file. Given an array, its mapper walks only the diagonal.
        param = {key: np.asarray(value).tolist() for key, value in self.alg_dict["param"].items()}
        info = odatse.Info({"base": base, "solver": {}, "algorithm": copy.deepcopy(self.alg_dict) | {"param": param}})
        solver = odatse.solver.function.Solver(info)
        solver.set_function(lambda x: -fn(x))
        algorithm = odatse.algorithm.choose_algorithm(self.alg_dict["name"]).Algorithm
        return np.asarray(algorithm(info, odatse.Runner(solver, info)).main()["x"])
