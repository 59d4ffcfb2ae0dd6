"""Scores, one loop, and six policies: {pool, box} x {single, multi, unified}."""

from physbo_mpi.search import (
    discrete,
    discrete_multi,
    discrete_unified,
    optimize,
    pareto,
    range,
    range_multi,
    range_unified,
    score,
    score_multi,
    unify,
    utility,
)

__all__ = [
    "discrete",
    "discrete_multi",
    "discrete_unified",
    "optimize",
    "pareto",
    "range",
    "range_multi",
    "range_unified",
    "score",
    "score_multi",
    "unify",
    "utility",
]
