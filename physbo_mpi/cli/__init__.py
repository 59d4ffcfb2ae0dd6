"""The command line: parse, call, print."""

from physbo_mpi.cli.app import main

__all__ = ["main"]
