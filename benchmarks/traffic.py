"""What a step sends, on up to 16 oversubscribed ranks: `python benchmarks/traffic.py`."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
from common import in_child, main, objective, problem

from physbo_mpi.parallel import world
from physbo_mpi.search.discrete import Policy


class Counting:
    """A communicator that notes the size of what each broadcast and allreduce delivers."""

    def __init__(self, comm):
        self.comm, self.sizes = comm, []

    def __getattr__(self, name):
        def counted(*arguments, **options):
            result = getattr(self.comm, name)(*arguments, **options)
            self.sizes.append(len(pickle.dumps(result)))
            return result

        return counted if name in ("bcast", "allreduce") else getattr(self.comm, name)


def one_step(path):
    comm = Counting(world())
    policy = Policy(path, comm=comm, rng=0)
    policy.tell(np.arange(100), objective(policy.pool.read(slice(0, 100))))
    policy.ask(0, "TS", 500, fit=True)
    comm.sizes.clear()
    rows = policy.ask(16, "TS", fit=False)
    policy.tell(rows, objective(policy.pool.read(rows)))
    return None if policy.mpirank else (comm.sizes, int(rows.sum()))


def steps():
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10**4, 10**6):
            np.save(path := str(Path(folder, f"{rows}.npy")), problem(rows)[0])
            for ranks in (2, 16):
                sizes, picks = in_child(one_step, path, ranks=ranks)
                yield f"{rows:,}", ranks, len(sizes), f"{sum(sizes) / 1e3:.0f} kB", picks


if __name__ == "__main__":
    main(["Rows", "Ranks", "Exchanges", "Delivered to each rank", "Sum of the picked rows"], [steps])
