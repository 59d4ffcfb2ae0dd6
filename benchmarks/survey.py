"""Every kind of call beside PHYSBO 3.2.1, small and large: `python benchmarks/survey.py [CASE ...]`.

The target is 2x wherever PHYSBO takes over 5 ms.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import physbo
from common import duration, main, problem, quiet, seconds, started, verdict

import physbo_mpi


def race(case, prepare, peer=True):
    """`prepare(library)` gives the work to time."""
    times = []
    for library in [physbo] * peer + [physbo_mpi]:
        with quiet():
            work = prepare(library)
        times.append(seconds(work))
    if not peer:
        return case, "", duration(times[0]), "", ""
    gain = times[0] / times[1]
    return case, *map(duration, times), f"{gain:,.1f}x", verdict(gain >= 2) if times[0] > 5e-3 else ""


def fitted(library, X, y, n=100, **options):
    policy = started(library, X, y, n)
    policy.bayes_search(max_num_probes=0, interval=0, is_disp=False, **options)
    return policy


def new_rounds():
    """A new policy, a fit and one batch, as NIMO makes them for each round."""
    for rows, d, n, objectives, score, features, batch, peer in [
        (200, 2, 10, None, "EI", 0, 1, True),
        (5000, 6, 30, None, "TS", 1000, 1, True),
        (10_000, 500, 100, None, "EI", 0, 1, True),
        (10_000, 8, 1000, None, "EI", 0, 1, True),
        (10_000, 8, 5000, None, "EI", 0, 1, True),
        (10_000, 8, 5000, None, "TS", 500, 1, True),
        (1000, 8, 50, None, "EI", 0, 96, True),
        (2000, 8, 30, 4, "HVPI", 0, 1, True),
        (10_000, 8, 100, 4, "TS", 500, 1, True),
        (100_000, 8, 100, 4, None, 0, 8, False),
        (100_000, 8, 100, None, None, 0, 96, False),
        (100_000, 8, 100, None, None, 0, 1000, False),
        (20_000, 8, 100, None, "EI", 0, 1000, False),
        (100_000, 8, 100, None, "TS", 0, 1000, False),
        (100_000, 8, 100, None, a_users_score, 0, 4, False),
    ]:
        options = {"score": score, "num_rand_basis": features, "num_search_each_probe": batch}
        sizes = {"N": rows, "d": d, "n": n, "k": objectives, "m": features, "q": batch}
        name = getattr(score, "__name__", score or "default").replace("a_users_", "a user's ")
        case = f"{name}; " + ", ".join(f"{letter} = {size:,}" for letter, size in sizes.items() if size)
        X, y = problem(rows, d, objectives)

        def prepare(library, X=X, y=y, n=n, options=options):
            return lambda: started(library, X, y, n).bayes_search(is_disp=False, **options)

        yield race(f"New policy, fit and ask: {case}", prepare, peer)


def a_users_score(predictor, training, test):
    return predictor.get_post_fmean(training, test) + 2 * np.sqrt(predictor.get_post_fcov(training, test))


def queries():
    X, y = problem(1_000_000)
    for features in (0, 500):
        with quiet():
            policies = {
                library: fitted(library, X[:1000], y, score="EI", num_rand_basis=features)
                for library in (physbo, physbo_mpi)
            }
        for name, rows, call in [
            ("`get_post_fmean`", 1000, lambda policy, xs: policy.get_post_fmean(xs)),
            ("`get_post_fmean`", 10**6 // (1 + features // 125), lambda policy, xs: policy.get_post_fmean(xs)),
            ("`get_post_fcov`", 10**6 // (1 + features // 125), lambda policy, xs: policy.get_post_fcov(xs)),
            ("full `get_post_fcov`", 3000, lambda policy, xs: policy.get_post_fcov(xs, diag=False)),
            ("EI by `get_score`", 10**5, lambda policy, xs: policy.get_score("EI", xs=xs)),
        ]:

            def prepare(library, policies=policies, call=call, rows=rows):
                return lambda: call(policies[library], X[:rows])

            yield race(f"{'BLM' if features else 'GP'}: {name} at {rows:,} rows", prepare)

    def importance(library):
        policy = fitted(library, X[:1000], y, score="EI")
        return lambda: policy.get_permutation_importance(20)

    yield race("Permutation importance, 20 shuffles", importance)


def regression():
    X, y = problem(10_500, 8)

    def prepare(library):
        def work():
            gp = library.gp
            model = gp.Model(gp.lik.Gauss(), gp.mean.Const(), gp.cov.Gauss(8, ard=True))
            model.fit(X[:500], y[:500], library.misc.SetConfig())
            model.prepare(X[:500], y[:500])
            return model.get_post_fmean(X[:500], X[500:]), model.get_post_fcov(X[:500], X[500:])

        return work

    yield race("`gp.Model` with ARD: fit on 500, predict 10,000", prepare)


def bookkeeping():
    X, y = problem(1_000_000)
    _, pairs = problem(2000, objectives=3)
    yield race("`centering` of 10^6 x 16", lambda library: lambda: library.misc.centering(X))
    yield race("`min_max_scaling` of 10^6 x 16", lambda library: lambda: library.misc.min_max_scaling(X))
    yield race("`make_grid` of 100^3", lambda library: lambda: library.search.utility.make_grid([0] * 3, [1] * 3, 100))
    yield race("A policy on 10^6 x 16 with 100 results", lambda library: lambda: started(library, X, y))
    yield race("`NDS` of 2,000 x 3", lambda library: lambda: library.search.unify.NDS(3)(pairs))

    def front(library):
        pareto = library.search.pareto.Pareto(3)
        pareto.update_front(pairs)
        return pareto.volume_in_dominance([-9] * 3, [9] * 3)

    def random(library):
        policy = started(library, X[:100_000], y)
        return lambda: policy.random_search(200, simulator=y.__getitem__, is_disp=False)

    def exports(library):
        return started(library, X[:100_000], y, 20_000).history.export_all_sequence_best_fx

    yield race("Front and hypervolume of 2,000 x 3", lambda library: lambda: front(library))
    yield race("200 random steps; N = 100,000", random)
    yield race("Best so far of 20,000 results", exports)
    with tempfile.TemporaryDirectory() as folder:

        def reload(library):
            policy, path = started(library, X[:100_000], y, 5000), str(Path(folder, f"{library.__name__}.npz"))
            return lambda: (policy.save(path), library.search.discrete.Policy(X[:100_000]).load(path))

        yield race("`save`, a new policy and `load`; n = 5,000, N = 100,000", reload)
        for results in (100, 100_000):
            policy = started(physbo_mpi, X, y, results, checkpoint=Path(folder, str(results)))

            def tells(_, policy=policy):
                return lambda: [policy.tell([row], y[[row]]) for row in range(100)]

            yield race(f"100 `tell`s to a checkpoint of {results:,} results", tells, peer=False)


def start_up():
    def importing(library):
        return lambda: subprocess.run([sys.executable, "-c", f"import {library.__name__}"], check=True)

    yield race("Starting Python and importing", importing)


if __name__ == "__main__":
    main(["Case", "PHYSBO", "physbo_mpi", "Gain", ""], [new_rounds, queries, regression, bookkeeping, start_up])
