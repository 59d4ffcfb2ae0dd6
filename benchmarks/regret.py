"""Regret of the default search beside the peers: `PHYSBO_MPI_DATA=FOLDER python benchmarks/regret.py [CASE ...]`.

Every method starts from the same 10 rows of each shuffled pool. The peers' picks are kept in `benchmarks/.cache`.
"""

import functools
import time
from pathlib import Path

import numpy as np
import pools
from common import data_folder, main, verdict
from peers import botorch_search, kept, physbo_search

from physbo_mpi.search.discrete import Policy

STARTS, BUDGET = 10, 100
PEERS = {
    "physbo_ts": functools.partial(physbo_search, score="TS", num_rand_basis=500),
    "physbo_ei": functools.partial(physbo_search, score="EI"),
    "botorch": botorch_search,
}
METHODS = ["Random", "PHYSBO", "BoTorch", "physbo_mpi"]


def own_search(features, labels, seed):
    start = time.process_time()
    policy = Policy(features, initial_data=(np.arange(STARTS), labels[:STARTS]), rng=seed)
    return policy.run(labels.__getitem__, BUDGET).chosen_actions, time.process_time() - start


@functools.cache
def results(name):
    """For each method, the (seeds, evaluations) regrets and the mean seconds. PHYSBO is its better setting."""
    runs = {}
    for seed in range(30 if name in pools.TABLES else 15):
        features, labels = pools.load(data_folder() if name in pools.TABLES else None, name, seed)
        found = {"Random": (np.arange(BUDGET), 0), "physbo_mpi": own_search(features, labels, seed)}
        for peer, search in PEERS.items():
            found[peer] = kept(
                f"{name}-{peer}-{seed}", functools.partial(search, features, labels, seed, STARTS, BUDGET)
            )
        for method, (picks, seconds) in found.items():
            curve = (labels.max() - np.maximum.accumulate(labels[picks])) / (labels.max() - np.median(labels))
            runs.setdefault(method, []).append((curve[STARTS:], seconds))
    runs = {method: (np.array([c for c, _ in run]), np.mean([s for _, s in run])) for method, run in runs.items()}
    better = min(runs["physbo_ts"], runs["physbo_ei"], key=lambda run: run[0].mean())
    return [runs["Random"], better, runs["botorch"], runs["physbo_mpi"]]


def rows(names):
    for name in names:
        means = [curves.mean(axis=1) for curves, _ in results(name)]
        cells = [f"{mean.mean():.3f} ± {mean.std(ddof=1) / np.sqrt(len(mean)):.3f}" for mean in means]
        yield name, *cells, " / ".join(f"{seconds:.1f}" for _, seconds in results(name)[1:])


def ratios(names):
    logs = np.log([[curves.mean() for curves, _ in results(name)] for name in names]).mean(axis=0)
    return np.exp(logs[-1] - logs[:-1])


def tables():
    yield from rows(pools.TABLES)
    random, physbo, botorch = ratios(pools.TABLES)
    targets = (
        f"{physbo:.2f} (target 0.6: {verdict(physbo <= 0.6)})",
        f"{botorch:.2f} (target 0.85: {verdict(botorch <= 0.85)})",
    )
    yield "**Ours over theirs, geometric mean**", f"{random:.2f}", *targets, "", ""


def generated():
    yield from rows(pools.GENERATED)
    yield "**Ours over theirs, geometric mean**", *(f"{ratio:.2f}" for ratio in ratios(pools.GENERATED)), "", ""


def plot():
    from matplotlib.figure import Figure

    figure, steps = Figure(figsize=(12, 7.5), layout="constrained"), np.arange(STARTS, BUDGET) + 1
    for axes, name in zip(figure.subplots(3, 4, sharex=True).flat, [*pools.TABLES, *pools.GENERATED], strict=True):
        for method, colour, (curves, _) in zip(METHODS, ["0.6", "C1", "C2", "C0"], results(name), strict=True):
            mean, error = curves.mean(axis=0), curves.std(axis=0, ddof=1) / np.sqrt(len(curves))
            axes.plot(steps, mean, color=colour, label=method)
            axes.fill_between(steps, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0)
        axes.set(title=name, ylim=(0, None))
    figure.axes[0].legend()
    figure.supxlabel("Evaluations")
    figure.supylabel("Regret, with its standard error")
    figure.savefig(Path(__file__).parents[1] / "docs/images/regret.png", dpi=80)
    return ()


if __name__ == "__main__":
    main(["Pool", *METHODS, "Seconds a search (PHYSBO / BoTorch / ours)"], [tables, generated, plot])
