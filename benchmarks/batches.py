"""Speed of the batch metrics and initial designs against their targets: `python benchmarks/batches.py`.

Prints a Markdown table. The recall case starts two ranks with the `mpirun` on the path.
"""

import itertools
import tracemalloc

import numpy as np
from common import in_child, main, seconds, verdict

from physbo_mpi import design, metrics
from physbo_mpi.parallel import Group, world

LABELS = 10**8


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def plain_edit_distance(a, b):
    above = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
        above = row
    return above[-1]


def sequence_diversity():
    letters = np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVWY"), (96, 235))
    strings = ["".join(row) for row in letters]
    batch = [metrics.Candidate(string, "sequence") for string in strings]
    pairs = list(itertools.combinations(strings, 2))
    ours = seconds(lambda: metrics.intra_batch_diversity(batch))
    plain = 40 * seconds(lambda: [plain_edit_distance(*pair) for pair in pairs[::40]], 1)
    figure = f"{ours * 1e3:.0f} ms, {plain / ours:,.0f}x plain Python (timed on one pair in 40)"
    yield "Diversity of 96 sequences of length 235", figure, "200x", verdict(plain / ours >= 200)


def cosine_diversity():
    def cost(rows):
        batch = [metrics.Candidate(row, "tabular") for row in np.random.default_rng(0).random((rows, 64))]
        return np.array([measure(lambda: metrics.intra_batch_diversity(batch)) for measure in (seconds, peak_bytes)])

    large = cost(100_000)
    growth = large / cost(10_000)
    figure = f"{large[0]:.2f} s, {large[1] / 1e6:.0f} MB; {growth[0]:.1f}x and {growth[1]:.1f}x those of 10,000 rows"
    yield (
        "Cosine diversity of 100,000 x 64",
        figure,
        "linear: under 20x, where pairs give 100x",
        verdict(growth.max() < 20),
    )


def recall_on_ranks():
    group = Group(world())
    part = group.share(LABELS)
    labels = np.random.default_rng(group.rank).normal(size=part.stop - part.start)
    acquired = np.random.default_rng(9).normal(1, 1, 960)
    group.together(lambda: None)
    taken = min(seconds(lambda: metrics.compute_recall(labels, acquired, comm=group), 1) for _ in range(3))
    return None if group.rank else taken


def recall():
    ours = in_child(recall_on_ranks, ranks=2)
    labels = np.random.default_rng(0).normal(size=LABELS)
    plain = seconds(lambda: np.partition(labels, LABELS - LABELS // 10))
    figure = f"{ours:.2f} s, against {plain:.2f} s"
    yield "Recall of 960 in 10^8 labels, 2 ranks", figure, "no slower than `numpy.partition`", verdict(ours <= plain)


def designs():
    X = np.random.default_rng(0).normal(size=(1_000_000, 64))
    for method, limit in (("PCA", 5), ("TSNE", 30)):
        taken = seconds(lambda method=method: design.diverse_subset(X, 96, method), 1)
        yield (
            f"Design of 96 from 1,000,000 x 64, {method}",
            f"{taken:.1f} s",
            f"under {limit} s",
            verdict(taken < limit),
        )


if __name__ == "__main__":
    main(["Case", "Measured", "Target", ""], [sequence_diversity, cosine_diversity, recall, designs])
