"""How campaigns stand up to kills, and how quick they are: `python benchmarks/campaigns.py [CASE ...]`.

Half of the kills hit two ranks, started with the `mpirun` on the path.
"""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import main, verdict

from physbo_mpi.campaign.state import State

PROGRAM = [sys.executable, "-m", "physbo_mpi"]
MPIRUN = ["timeout", "-k", "5", "600", "mpirun", "-n", "2"]
BUDGET = 40


def in_a_folder(case):
    @functools.wraps(case)
    def rows():
        with tempfile.TemporaryDirectory() as name:
            yield from case(Path(name))

    return rows


def call(*arguments):
    start = time.perf_counter()
    subprocess.run([*PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True, timeout=3600)
    return time.perf_counter() - start


def write_pool(path, rows, inputs, measured=0, **columns):
    """Uniform inputs, and a smooth `loss` that is filled in for the first `measured` rows."""
    table = pd.DataFrame(np.random.default_rng(0).random((rows, inputs)).round(4)).add_prefix("x")
    loss = ((table - 0.3) ** 2 / np.arange(1, inputs + 1)).sum(axis=1) + np.sin(6 * table["x0"]) / 10
    table.assign(truth=loss, **columns, loss=loss[:measured]).to_csv(path, index=False)
    return ["--pool", path, "--objective", "loss:min", *(f"--exclude={name}" for name in ("truth", *columns))]


def history(folder):
    state = State(folder)
    return list(zip(state.rows.tolist(), np.nan_to_num(state.values[:, 0], nan=-9).tolist(), strict=True))


def family(pid):
    """A process and its descendants. A launcher's ranks are not in its process group."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    parents, members = dict(map(int, line.split()) for line in listing.splitlines()), [pid]
    for member in members:
        members += [child for child, parent in parents.items() if parent == member]
    return members


def killed_runs(work, kills, launcher, budget=BUDGET):
    """Kill and restart campaigns. Gives (results lost, restarts that failed, histories that differ, campaigns)."""
    rng = np.random.default_rng(len(launcher))
    fails = np.random.default_rng(1).random(2000) < 0.2
    pool = write_pool(work / "pool.csv", 2000, 3, status=fails.astype(int))
    options = ["--budget", budget, "--command", """sh -c 'echo "$0"; exit "$1"' {truth} {status}"""]
    call("init", work / "whole", *pool)
    call("run", work / "whole", *options)
    expected, lost, broken, different, campaigns = history(work / "whole"), 0, 0, 0, 0
    while kills:
        folder, campaigns, told = work / f"killed{campaigns}", campaigns + 1, 0
        call("init", folder, *pool)
        while told < budget:
            command = [*launcher, *PROGRAM, "run", *map(str, [folder, *options])]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
                # The first line ends the start-up. Most kills come after it, while files are being written.
                early = rng.random() < 0.1
                lines = [] if early else [process.stdout.readline() for _ in range(rng.integers(1, 6))]
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(rng.uniform(0, 2 if early else 0.1) if kills else 600)
                if process.poll() is None:
                    for pid in reversed(family(process.pid)):
                        with contextlib.suppress(ProcessLookupError):
                            os.kill(pid, signal.SIGKILL)
                    kills = max(0, kills - 1)
                elif process.returncode:
                    broken += 1
                    break
                announced = sum("]" in line and " id " in line for line in [*lines, *process.stdout])
            before, told = told, len(history(folder))
            lost += max(0, before + announced - told)
        different += history(folder) != expected
        if broken:
            break
    return lost, broken, different, campaigns


@in_a_folder
def kills(work, count=200):
    for name, share, launcher in ("serial", count - count // 2, []), ("2 ranks", count // 2, MPIRUN):
        (work / name).mkdir()
        lost, broken, different, campaigns = killed_runs(work / name, share, launcher)
        figure = f"{lost} results lost, {broken} restarts failed, {different} of {campaigns} histories differ"
        yield (
            f"{share} SIGKILLs at random moments, {name}",
            figure,
            "none of each",
            verdict(not lost + broken + different),
        )


@in_a_folder
def occupancy(work, rows=100_000, budget=200, workers=8):
    naps = np.random.default_rng(2).uniform(0.5, 5, rows).round(2)
    call("init", work / "busy", *write_pool(work / "busy.csv", rows, 8, nap=naps))
    command = """sh -c 'sleep "$0"; echo "$1"' {nap} {truth}"""
    call("run", work / "busy", "--budget", budget, "--workers", workers, "--command", command)
    inputs = list((work / "busy").glob("evaluations/*/input.json"))
    starts = np.array([path.stat().st_mtime for path in inputs])
    ends = starts + [json.loads(path.read_text())["nap"] for path in inputs]
    busy = (np.minimum(ends, starts.max()) - starts).sum() / (workers * np.ptp(starts))
    case = f"{workers} workers, {budget} evaluations of 0.5 to 5 s, N = {rows:,}"
    yield case, f"{busy:.1%} busy", "at least 95%, until the last one starts", verdict(busy >= 0.95)


@in_a_folder
def commands(work, rows=150_000):
    call("init", work / "lab", *write_pool(work / "lab.csv", rows, 16, measured=400))
    taken = call("ask", work / "lab", "-n", 96)
    yield f"`ask -n 96` on {rows:,} x 16 with 400 results", f"{taken:.1f} s", "under 5 s", verdict(taken < 5)
    taken = min(call("status", work / "lab") for _ in range(3))
    yield "`status` of that campaign", f"{taken:.2f} s", "under 1 s", verdict(taken < 1)


if __name__ == "__main__":
    main(["Case", "Measured", "Target", ""], [commands, occupancy, kills])
