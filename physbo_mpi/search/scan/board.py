"""The best rows seen so far."""

import numpy as np

from physbo_mpi.arrays import Array, scramble

QUANTUM = 2.0**-30
"""Scores are rounded to this, so that those equal but for rounding tie. A seeded hash of the row then decides."""


class Board:
    """For each of C columns of scores, up to `depth` rows in order of merit. An empty place has the score -inf."""

    def __init__(self, columns: int, depth: int, salt: int) -> None:
        self.depth, self.salt = depth, salt
        self.scores, self.rows = np.empty((columns, 0)), np.empty((columns, 0), np.int64)
        self.floor = np.full((columns, 1), -np.inf)
        """A row whose score is at most this cannot enter."""

    def add(self, scores: Array, rows: Array) -> None:
        """Enter (E,) rows with their (C, E) scores."""
        scores = np.rint(np.fmin(np.fmax(scores, -1e290), 1e290) / QUANTUM) * QUANTUM  # NaN comes last
        if len(rows) > 8 * self.depth:
            cut = np.partition(scores, -self.depth, axis=1)[:, -self.depth, None]
            contending = (scores >= np.maximum(cut, self.floor)).any(axis=0)
            scores, rows = scores[:, contending], rows[contending]
        self._enter(scores, rows[None].repeat(len(scores), axis=0))

    def merge(self, other: "Board") -> "Board":
        self._enter(other.scores, other.rows)
        return self

    def ranking(self, column: int = 0) -> Array:
        return self.rows[column, self.scores[column] > -np.inf]

    def _enter(self, scores: Array, rows: Array) -> None:
        scores, rows = np.concatenate([self.scores, scores], axis=1), np.concatenate([self.rows, rows], axis=1)
        best = np.arange(len(scores))[:, None], np.lexsort((scramble(rows, self.salt), -scores))[:, : self.depth]
        self.scores, self.rows = scores[best], rows[best]
        if self.scores.shape[1] == self.depth:
            self.floor = self.scores[:, -1:] - QUANTUM
