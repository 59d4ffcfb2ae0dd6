"""Candidates: reading a shard from an array, table or file, and encoding it."""

from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.shard import Shard
from physbo_mpi.pool.space import Space

__all__ = ["Pool", "Shard", "Space"]
