"""Search steps beside PHYSBO 3.2.1, through the public API: `python benchmarks/speed.py [CASE ...]`."""

import importlib

import numpy as np
from common import duration, in_child, main, objective, peak_memory, problem, quiet, seconds, started, verdict, versus

import physbo_mpi
from physbo_mpi.parallel import world


def both(measure):
    import physbo

    return measure(physbo), measure(physbo_mpi)


def searcher(policy, y, **options):
    def search(steps, interval=-1):
        simulator = y.__getitem__
        return policy.bayes_search(
            max_num_probes=steps, simulator=simulator, interval=interval, is_disp=False, **options
        )

    return search


def step_time(library, rows, d, score, features, batch=1, **options):
    """The mean time of a step between fits. The first step after the fit, which fills the caches, is left out."""
    X, y = problem(rows, d)
    search = searcher(
        started(library, X, y, **options), y, score=score, num_rand_basis=features, num_search_each_probe=batch
    )
    slow = library is not physbo_mpi and (batch > 1 or (score, features) == ("TS", 0))
    with quiet():
        search(0 if slow else 1, interval=0)
    steps = 1 if slow else 2 if batch > 1 else 5
    return seconds(lambda: search(steps)) / steps


def bandwidth():
    """Bytes a second that one core reads in a matrix-vector product too large for the caches."""
    matrix = np.ones((100, 1_000_000), np.float32)
    return matrix.nbytes / seconds(lambda: matrix[:, 0] @ matrix, 9)


def steps():
    speed = bandwidth()
    for case, target, numbers, shape in [
        ("BLM Thompson step; N = 100,000, m = 500", 15, 500, (100_000, 16, "TS", 500)),
        ("BLM EI step; N = 100,000, m = 500", 40, 500, (100_000, 16, "EI", 500)),
        ("GP EI step; N = 100,000", 40, 126, (100_000, 16, "EI", 0)),
        ("BLM Thompson step; N = 18,000, d = 3, m = 5,000", 30, 5000, (18_000, 3, "TS", 5000)),
        ("BLM Thompson batch of 10; N = 20,000", 500, 500, (20_000, 16, "TS", 500, 10)),
        ("GP EI batch of 10; N = 20,000", 500, 1500, (20_000, 16, "EI", 0, 10)),
        ("GP Thompson step; N = 3,000", 500, 626, (3000, 16, "TS", 0)),
        ("GP EI step; N = 1,000, d = 4", 4, 114, (1000, 4, "EI", 0)),
    ]:
        peer, ours = both(lambda library, shape=shape: step_time(library, *shape))
        floor = 4 * numbers * shape[0] / speed
        yield *versus(case, peer, ours, target), f"{ours / floor:.1f}x {duration(floor)}"


def fit():
    X, y = problem(100)

    def measure(library):
        return seconds(lambda: searcher(started(library, X, y), y, score="EI")(0, interval=0))

    yield *versus("Hyperparameter fit", *both(measure), 15), ""


def whole_searches():
    X, y = problem(50_000)
    for name, target, options in [
        ("BLM Thompson", 10, {"score": "TS", "num_rand_basis": 500}),
        ("GP EI", 20, {"score": "EI"}),
    ]:
        times = both(
            lambda library, options=options: seconds(lambda: searcher(started(library, X, y), y, **options)(80, 20))
        )
        yield *versus(f"Whole search, {name}; N = 50,000, 80 steps, `interval=20`", *times, target), ""


def memory_of(name):
    step_time(importlib.import_module(name), 100_000, 16, "TS", 500)
    return peak_memory()


def memory():
    peer, ours = (in_child(memory_of, name) for name in ("physbo", "physbo_mpi"))
    case = "Peak memory of the process, in the first case"
    yield (
        case,
        f"{peer / 1e6:,.0f} MB",
        f"{ours / 1e6:.0f} MB",
        f"{peer / ours:.1f}x",
        "3x",
        verdict(peer >= 3 * ours),
        "",
    )


def time_on_ranks(score, features):
    """A step, and a bare pass over 400 MB that the ranks divide."""
    X, y = problem(1_000_000)
    policy = started(physbo_mpi, X, y, comm=world())
    search, group = searcher(policy, y, score=score, num_rand_basis=features), policy.group
    search(1, interval=0)
    matrix = np.ones((100, 1_000_000 // group.size), np.float32)
    step = min(seconds(lambda: search(5), 1) for _ in range(5)) / 5
    bare = min(seconds(lambda: group.together(lambda: matrix[:, 0] @ matrix), 1) for _ in range(20))
    return None if group.rank else (step, bare)


def ranks():
    for name, *options in [("GP EI", "EI", 0), ("BLM Thompson", "TS", 500)]:
        (one, bare_one), (two, bare_two) = (in_child(time_on_ranks, *options, ranks=count) for count in (1, 2))
        case = f"One rank (in PHYSBO's column) against two; {name} step, N = 1,000,000"
        yield *versus(case, one, two, 1.8), f"a bare pass gains {bare_one / bare_two:.1f}x"


def objectives():
    for score, count in [("EHVI", 2), ("HVPI", 3)]:
        X, y = problem(10_000, objectives=count)
        times = both(
            lambda library, X=X, y=y, score=score: seconds(
                lambda: searcher(started(library, X, y), y, score=score)(8, 0)
            )
        )
        yield *versus(f"Eight {score} steps with the fit; {count} objectives, N = 10,000", *times, 20), ""


def boxes():
    for batch, target in [(1, 5), (3, 20)]:

        def measure(library, batch=batch):
            X, y = problem(100, 4)
            policy = library.search.range.Policy(min_X=[-1.7] * 4, max_X=[1.7] * 4, initial_data=(X, y))
            options = {"simulator": objective, "score": "EI", "num_search_each_probe": batch, "is_disp": False}
            with quiet():
                policy.bayes_search(max_num_probes=0, interval=0, **options)
            return seconds(lambda: policy.bayes_search(max_num_probes=2, interval=-1, **options)) / 2

        yield *versus(f"EI step in a box; d = 4, batch of {batch}", *both(measure), target), ""


if __name__ == "__main__":
    header = ["Case", "PHYSBO", "physbo_mpi", "Gain", "Target", "", "Against the floor"]
    main(header, [steps, fit, whole_searches, memory, ranks, objectives, boxes])
