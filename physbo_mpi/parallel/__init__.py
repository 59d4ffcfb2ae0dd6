"""Ranks, serial or MPI. This is the only package that imports mpi4py, and it does so on first use."""

from physbo_mpi.parallel.group import Group
from physbo_mpi.parallel.launch import LaunchError, outside_environment, world
from physbo_mpi.parallel.threads import one_thread

__all__ = ["Group", "LaunchError", "one_thread", "outside_environment", "world"]
