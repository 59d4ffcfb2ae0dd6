"""Large pools, many results and large batches: `python benchmarks/scale.py [CASE ...]`.

The file case writes 6.4 GB to the temporary folder. The GPU cases need CuPy and a CUDA build of PyTorch.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from common import duration, in_child, main, objective, peak_memory, problem, seconds, started, verdict

import physbo_mpi
from physbo_mpi.parallel import world
from physbo_mpi.search.discrete import Policy


def write_pool(path, rows):
    rng, pool = np.random.default_rng(0), np.lib.format.open_memmap(path, "w+", np.float32, (rows, 16))
    for start in range(0, rows, 10**6):
        pool[start : start + 10**6] = 3.4 * rng.random((10**6, 16), np.float32) - 1.7
    pool.flush()


def from_file(path, results, **options):
    policy = Policy(path, comm=world(), rng=0, **options)
    policy.tell(np.arange(results), objective(policy.pool.read(slice(0, results)).astype(float)))
    return policy


def timed_ask(path, results, count, options):
    """The seconds of a first ask, and the most memory that any rank has held."""
    policy, start = from_file(path, results), time.perf_counter()
    if len(set(policy.ask(count, **options))) != count:
        raise RuntimeError("the batch is short")
    elapsed, peak = time.perf_counter() - start, max(policy.group.gather(peak_memory))
    return None if policy.mpirank else (elapsed, peak)


def plain_pass(path):
    """One Thompson sample of 500 features, as a blocked float32 loop."""
    X, rng = np.load(path, mmap_mode="r"), np.random.default_rng(0)
    W, b, w = (rng.standard_normal(shape, np.float32) / 4 for shape in ((16, 500), 500, 500))

    def loop(block):
        best = -np.inf
        for start in range(0, len(X), block):
            angles = X[start : start + block] @ W
            angles += b
            best = max(best, (np.cos(angles, out=angles) @ w).max())

    return min(seconds(lambda block=block: loop(block), 1) for block in (256, 1024))


def streamed_pass(path):
    policy = from_file(path, 100, memory="256MiB")
    policy.ask(1, "TS", 500)
    return seconds(lambda: policy.ask(1, "TS"))


def files():
    thompson = {"score": "TS", "num_rand_basis": 500}
    with tempfile.TemporaryDirectory() as folder:
        small, large = str(Path(folder, "small.npy")), str(Path(folder, "large.npy"))
        write_pool(small, 10**7)
        write_pool(large, 10**8)
        (one, _), (two, peak) = (in_child(timed_ask, large, 100, 16, thompson, ranks=count) for count in (1, 2))
        case = "Thompson batch of 16 from a file of 10^8 x 16; m = 500"
        yield f"{case}: memory of each of 2 ranks", f"{peak / 1e9:.2f} GB", "1.3 GB", verdict(peak <= 1.3e9)
        yield (
            "The same: 2 ranks against 1",
            f"{two:.1f} s against {one:.1f} s: {one / two:.2f}x",
            "1.8x",
            verdict(one >= 1.8 * two),
        )
        tenth, tenth_peak = in_child(timed_ask, small, 100, 16, thompson, ranks=2)
        figure = f"{two / tenth:.1f}x the time, {peak / tenth_peak:.2f}x the memory"
        yield (
            "The same: 10^8 rows against 10^7",
            figure,
            "11x, within the budget",
            verdict(two <= 11 * tenth and peak <= 1.3e9),
        )

        plain, ours = in_child(plain_pass, small), in_child(streamed_pass, small)
        figure = f"{duration(ours)} against {duration(plain)}: {plain / ours:.1f}x"
        yield (
            "Streamed Thompson pass over 10^7 rows, against a plain float32 loop",
            figure,
            "2x",
            verdict(plain >= 2 * ours),
        )

        options = {"num_rand_basis": 1000}
        (few, few_peak), (many, peak) = (
            in_child(timed_ask, small, n, 10_000, options, ranks=2) for n in (10**4, 10**5)
        )
        yield (
            "Default batch of 10,000 from 10^7 rows; n = 100,000, m = 1,000, 2 ranks",
            duration(many),
            "120 s",
            verdict(many < 120),
        )
        figure = f"{many / few:.1f}x the time, {(peak - few_peak) / 1e6:+.0f} MB"
        yield (
            "The same: n = 100,000 against 10,000",
            figure,
            "11x, within the budget",
            verdict(many <= 11 * few and peak <= 1.3e9),
        )


def botorch_model(X, y, device):
    import torch
    from botorch.models import SingleTaskGP

    X, y = torch.tensor((X + 1.7) / 3.4, device=device), torch.tensor(y[:100], device=device).reshape(100, -1)
    return SingleTaskGP(X[:100], y).eval(), X, y


def race(rows, device, targets, chunks):
    """A step between fits, beside BoTorch at its best chunk size. Neither side's fit is timed."""
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.optim import optimize_acqf_discrete
    from botorch.sampling.pathwise import draw_matheron_paths

    X, y = problem(rows)
    model, choices, known = botorch_model(X, y, device)

    def improvement(chunk):
        optimize_acqf_discrete(LogExpectedImprovement(model, known.max()), 1, choices, max_batch_size=chunk)[1].item()

    @torch.no_grad()
    def thompson(chunk):
        path = draw_matheron_paths(model, torch.Size([1]))
        torch.cat([path(block) for block in choices.split(chunk)], dim=-1).argmax().item()

    for score, step, target in zip(("EI", "TS"), (improvement, thompson), targets, strict=True):
        peer = min(seconds(lambda step=step, chunk=chunk: step(chunk)) for chunk in chunks)
        policy = started(physbo_mpi, X, y, device=device, **({"memory": "32GiB"} if device == "cuda" else {}))

        def own_step(fit=False, policy=policy, score=score):
            rows = policy.ask(1, score, fit=fit)
            policy.tell(rows, y[rows])

        own_step(fit=True)
        ours = seconds(own_step, 5)
        figure = f"{duration(ours)} against {duration(peer)}: {peer / ours:.1f}x"
        yield (
            f"GP {score} step on {device}, N = {rows:,}, against BoTorch",
            figure,
            f"{target}x",
            verdict(peer >= target * ours),
        )


def cpu():
    yield from race(10**6, "cpu", (50, 5), (512, 2048))


def gpu():
    import torch

    if torch.cuda.is_available():
        yield from race(10**7, "cuda", (20, 3), (2**12, 2**14, 2**16, 2**18))


def hypervolume():
    import torch
    from botorch.acquisition.multi_objective import ExpectedHypervolumeImprovement
    from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning

    X, y = problem(100_000, objectives=3)
    policy = started(physbo_mpi, X, y)
    policy.ask(0, "EHVI", fit=True)
    tracemalloc.start()
    policy.release(policy.ask(1, "EHVI", fit=False))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield "EHVI, 3 objectives, N = 100,000: memory", f"{peak / 2**20:.0f} MiB", "1,024 MiB", verdict(peak <= 2**30)

    model, choices, known = botorch_model(X, y, "cpu")
    reference = torch.tensor(policy.history.pareto.reference_min)
    score = ExpectedHypervolumeImprovement(model, reference.tolist(), FastNondominatedPartitioning(reference, known))
    with torch.no_grad():
        peer = seconds(lambda: [score(block[:, None]) for block in choices.split(512)])
    ours = seconds(lambda: started(physbo_mpi, X, y).ask(1, "EHVI"))
    figure = f"{duration(ours)} against {duration(peer)}: {peer / ours:.1f}x"
    yield (
        "The same: a first ask with its fits, against BoTorch's scoring alone",
        figure,
        "5x",
        verdict(peer >= 5 * ours),
    )


if __name__ == "__main__":
    main(["Case", "Measured", "Target", ""], [files, cpu, gpu, hypervolume])
