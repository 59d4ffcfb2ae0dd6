"""What the benchmarks share: clocks, a test problem, child processes and Markdown tables."""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np


@contextlib.contextmanager
def quiet():
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def seconds(work, repeats=3):
    """The best time of a few, or the only one if it is long."""
    times = []
    while len(times) < repeats and sum(times) < 3:
        start = time.perf_counter()
        with quiet():
            work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def objective(X, which=0):
    """A smooth function with no noise, in which every input matters, the first ones most."""
    weights = 1 / np.sqrt(1 + np.roll(np.arange(X.shape[1]), which))
    return np.sin(1.5 * X + which) @ weights + 0.5 * np.cos(X[:, 0] * X[:, -1] + which)


def problem(rows, d=16, objectives=None):
    """A pool and its labels."""
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (rows, d))
    return X, np.column_stack([objective(X, which) for which in range(objectives)]) if objectives else objective(X)


def started(library, X, y, n=100, **options):
    """A policy of PHYSBO or physbo_mpi that knows the first n labels."""
    first = (np.arange(n), y[:n])
    if y.ndim == 1:
        policy = library.search.discrete.Policy(X, initial_data=first, **options)
    else:
        policy = library.search.discrete_multi.Policy(X, y.shape[1], initial_data=first, **options)
    policy.set_seed(0)
    return policy


def data_folder():
    if "PHYSBO_MPI_DATA" not in os.environ:
        sys.exit("set PHYSBO_MPI_DATA to the folder of real pools that docs/benchmarks.md lists")
    return Path(os.environ["PHYSBO_MPI_DATA"])


def in_child(function, *arguments, ranks=None):
    """The result of `function(*arguments)` in a new process, or on rank 0 of a new MPI job."""
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    command = [*launcher, sys.executable, sys.argv[0], "--child", function.__name__, json.dumps(arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=1800)
    return json.loads(done.stdout.splitlines()[-1])


def peak_memory(field="VmHWM"):
    """Bytes, from Linux's account of this process."""
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith(field))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(met):
    return "met" if met else "**missed**"


def versus(case, peer, ours, target):
    """The cells of a race."""
    return (
        case,
        duration(peer),
        duration(ours),
        f"{peer / ours:,.{(peer < 100 * ours) + (peer < 5 * ours)}f}x",
        f"{target}x",
        verdict(peer / ours >= target),
    )


def main(header, cases):
    """Print a table of the rows that the cases yield. Arguments choose cases by name."""
    if sys.argv[1:2] == ["--child"]:
        if (result := getattr(sys.modules["__main__"], sys.argv[2])(*json.loads(sys.argv[3]))) is not None:
            print(json.dumps(result))
        return
    row(*header)
    row(*["---"] * len(header))
    for case in cases:
        if case.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            for cells in case():
                row(*cells)
