"""BLAS threads."""

import functools
import os
from contextlib import ContextDecorator
from typing import Any

_USER_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")


@functools.cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class one_thread(ContextDecorator):
    """Run BLAS on one thread, so that sums round alike whatever the thread count."""

    def _recreate_cm(self) -> "one_thread":
        return one_thread()

    def __enter__(self) -> None:
        self._before = [(library, count) for library in _libraries() if (count := library.num_threads) != 1]
        for library, _ in self._before:
            library.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        for library, count in self._before:
            library.set_num_threads(count)


def own_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def share_cores(neighbours: list[set[int]]) -> None:
    """Give this rank its part of the cores that it shares with the ranks on its node, unless the user chose."""
    if any(name in os.environ for name in _USER_SETTINGS):
        return
    cores = own_cores()
    threads = max(1, len(cores) // sum(bool(cores & other) for other in neighbours))
    for library in _libraries():
        library.set_num_threads(min(threads, library.num_threads))
