"""Search quality under published protocols: `PHYSBO_MPI_DATA=FOLDER python benchmarks/quality.py [CASE ...]`."""

import functools
from collections import Counter

import numpy as np
import pandas as pd
import pools
from common import data_folder, main, verdict
from peers import box_search, kept, physbo_search

import physbo_mpi
from physbo_mpi import Pool, search
from physbo_mpi.test_functions import single_objective

FUNCTIONS = (
    "Sphere Rastrigin Ackley Rosenbrock Beale Booth Matyas Himmelblau ThreeHumpCamel Easom StyblinskiTang Schaffer2"
)


def found(pool, labels, seed, starts, budget, batch=1, **options):
    """The labels that the default search finds after random starts."""
    policy = search.discrete.Policy(pool, rng=seed)
    policy.random_search(1, starts, labels.__getitem__, is_disp=False)
    return policy.run(labels.__getitem__, budget, batch, **options).fx


def with_error(values, form):
    return f"{np.mean(values):{form}} ± {np.std(values, ddof=1) / np.sqrt(len(values)):{form}}"


def grain_boundary(seeds=range(30)):
    hits = []
    for seed in seeds:
        features, labels = pools.load(data_folder(), "grain_boundary", seed)
        cut = np.sort(labels)[-30]
        hits.append(found(features, labels, seed, 20, 150, on_tell=lambda _, t, cut=cut: t[0] >= cut).max() >= cut)
    case = f"Grain boundary: runs that find a top-30 row in 150 evaluations, of {len(seeds)}"
    yield case, f"{np.mean(hits):.0%}", "90% (published: 90% in 300)", verdict(np.mean(hits) >= 0.9)


def enamine(seeds=range(10)):
    table = pd.read_csv(data_folder() / "enamine10k.csv").sample(frac=1, random_state=0)
    pool, labels, batch = Pool.from_smiles(table.smiles), -table.score.to_numpy(), len(table) // 100
    top = Counter(np.sort(labels)[-100:])
    shares = [(top & Counter(found(pool, labels, seed, batch, 6 * batch, batch))).total() / 100 for seed in seeds]
    case = f"Enamine 10k: share of the top 100 after 6%, {len(seeds)} runs"
    yield case, with_error(shares, ".1%"), "80% (published: 67.0%)", verdict(np.mean(shares) >= 0.8)


def gb1(seeds=range(70)):
    table = pd.read_csv(data_folder() / "gb1.csv.gz").sample(frac=1, random_state=0)
    pool, labels = Pool.from_sequences(table.sequence), (table.score / table.score.max()).to_numpy()
    best = [found(pool, labels, seed, 96, 480, 96, on_tell=lambda _, t: t.max() == 1).max() for seed in seeds]
    case = f"GB1: best fitness after 480, {len(seeds)} runs"
    yield case, with_error(best, ".3f"), "above 0.930 (published)", verdict(np.mean(best) > 0.93)


def intervals(seeds=range(10)):
    covered = {name: [] for name in pools.TABLES}
    for name in covered:
        for seed in seeds:
            features, labels = pools.load(data_folder(), name, seed)
            policy = search.discrete.Policy(features, initial_data=(np.arange(10), labels[:10]), rng=seed)
            for budget in (25, 50, 100):
                policy.run(labels.__getitem__, budget)
                mean, deviation = policy.predict(features.iloc[policy.actions])
                covered[name].append(np.mean(np.abs(labels[policy.actions] - mean) <= 1.645 * deviation))
    shares = [np.mean(values) for values in covered.values()]
    figure = f"{np.mean(shares):.1%} (tables: {', '.join(f'{share:.0%}' for share in shares)})"
    case = "Unseen rows inside the 90% interval, after 25, 50 and 100 evaluations"
    yield case, figure, "85 to 95%", verdict(0.85 <= np.mean(shares) <= 0.95)


def volumes(labels, picks):
    """The hypervolume after each pick, above the pool's worst labels, as a share of the whole pool's."""
    import moocore

    volume = functools.partial(moocore.hypervolume, ref=labels.min(axis=0), maximise=True)
    return np.array([volume(labels[picks[:count]]) for count in range(1, len(picks) + 1)]) / volume(labels)


def fronts(seeds=range(10)):
    for name, signs in [("arylation_yield_cost", [1, -1]), ("redoxmers", [-1, -1, -1])]:
        theirs, ours = [], []
        for seed in seeds:
            features, labels = pools.shuffled(*pools.table(data_folder(), name, signs), np.random.default_rng(seed))
            peer = functools.partial(physbo_search, features, labels, seed, 10, 100, score="HVPI")
            theirs.append(volumes(labels, kept(f"{name}-physbo_hvpi-{seed}", peer)[0])[-1])
            policy = search.discrete_multi.Policy(features, len(signs), initial_data=(range(10), labels[:10]), rng=seed)
            ours.append(volumes(labels, policy.run(labels.__getitem__, 100).chosen_actions))
        curve, goal = np.mean(ours, axis=0), np.mean(theirs)
        needed = 1 + np.argmax(curve >= goal) if curve[-1] >= goal else np.inf
        figure = f"{needed} (ours is {curve[59]:.3f} at 60, PHYSBO's {goal:.3f} at 100)"
        yield f"{name}: evaluations to reach PHYSBO's mean hypervolume", figure, "60", verdict(needed <= 60)


def boxes(seeds=range(5)):
    import physbo

    ratios = {}
    for name in FUNCTIONS.split():
        function = getattr(single_objective, name)()
        top = function(np.atleast_2d(function.global_minimum_point())).max()
        theirs = [
            kept(f"{name}-box-{seed}", functools.partial(box_search, physbo, function, seed))[0] for seed in seeds
        ]
        ours = [box_search(physbo_mpi, function, seed) for seed in seeds]
        ratios[name] = np.divide(*(np.median(np.maximum(top - np.max(runs, axis=1), 1e-12)) for runs in (ours, theirs)))
    typical, above = (
        np.median(list(ratios.values())),
        [f"{k} {ratio:.2f}" for k, ratio in ratios.items() if ratio > 0.5],
    )
    figure = f"{typical:.3f} for the median function; above a half: {', '.join(above) or 'none'}"
    yield (
        "EI in a box: median regret after 60 evaluations over PHYSBO's, 12 functions",
        figure,
        "0.5",
        verdict(typical <= 0.5),
    )


if __name__ == "__main__":
    main(["Case", "Measured", "Target", ""], [grain_boundary, enamine, gb1, intervals, fronts, boxes])
