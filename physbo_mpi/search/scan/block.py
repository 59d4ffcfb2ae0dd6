"""A run of a shard's rows, with what is cached for them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from physbo_mpi.arrays import Array, spans
from physbo_mpi.gp.arithmetic import Arithmetic
from physbo_mpi.gp.features import Features, Similarities
from physbo_mpi.gp.kernels import Kernel
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.pool import Shard

_HEADROOM = 32
_BAND = 192


def capacity(basis: Features) -> int:
    """How many feature rows a cache holds for `basis`. An exact GP gets room to grow."""
    return (basis.size // _HEADROOM + 2) * _HEADROOM if isinstance(basis, Similarities) else basis.size


@dataclass
class _Moments:
    """Means (K, B) and variances (B,) under the first `count` rows of U, for the posteriors with these marks."""

    mean: Array
    variance: Array
    count: int
    marks: tuple[object, ...]

    def leads_to(self, posterior: Posterior) -> bool:
        return posterior.marks[len(self.marks) - 1 : len(self.marks)] == self.marks[-1:]


@dataclass
class _Cache:
    """What a block holds for one kernel."""

    points: Array | None = None
    features: dict[Features, Array] = field(default_factory=dict)
    similarities: Array | None = None
    anchors: tuple[Any, ...] = ()
    moments: dict[bool, _Moments] = field(default_factory=dict)


class Block:
    """Rows `span` of the pool. Whatever it may not keep is computed again, in tiles, on each pass."""

    def __init__(self, shard: Shard, span: slice, maths: Arithmetic) -> None:
        self.shard, self.span, self.maths = shard, span, maths
        self.size = span.stop - span.start
        self._caches: dict[Kernel, _Cache] = {}
        self._keep_moments = self._keep_features = False

    def plan(self, bases: dict[Kernel, list[Features]], keep_moments: bool, keep_features: bool) -> None:
        """Say what the next pass needs for each kernel, and what may be kept. The rest is freed."""
        self._keep_moments, self._keep_features = keep_moments, keep_features
        self._caches = {kernel: self._caches.get(kernel) or _Cache() for kernel in bases}
        for kernel, cache in self._caches.items():
            if not keep_features:
                cache.points, cache.features, cache.similarities, cache.anchors = None, {}, None, ()
            if cache.features:
                cache.features = {basis: kept for basis, kept in cache.features.items() if basis in bases[kernel]}
            if not keep_moments:
                cache.moments = {}

    def finish(self) -> None:
        """End a pass."""
        if not self._keep_features:
            for cache in self._caches.values():
                cache.points = None

    def project(self, posterior: Posterior, basis: Features, weights: Array) -> Array:
        """(C, B) products of (C, F) weights with the features."""
        weights = self.maths.cast(weights)
        if self._keep_features:
            return weights @ self._features(posterior, basis)
        return basis.project(weights, self._points(posterior), self.maths)

    def moments(self, posterior: Posterior) -> tuple[Array, Array]:
        """(K, B) means and (B,) variances, which the caller must not change."""
        kept, imagined = self._caches[posterior.kernel].moments, posterior.observed is not None
        state = kept.get(imagined)
        if state is not None and not state.leads_to(posterior):
            state = None
        if state is None and posterior.observed is not None and self._keep_moments:
            mean, variance = self.moments(posterior.observed)
            state = _Moments(mean.repeat(len(posterior.z), axis=0), variance.copy(), kept[False].count, ())
        if state is None:
            zeros = self.maths.xp.zeros
            state = _Moments(
                zeros((len(posterior.z), self.size), self.maths.dtype), self.maths.empty(1, self.size)[0], 0, ()
            )
        if state.count < len(posterior.rows):
            kept.pop(imagined, None)  # an interrupt must not leave a half-updated state behind
            self._advance(state, posterior)
        if self._keep_moments:
            kept[imagined] = state
        return state.mean, state.variance

    def _advance(self, state: _Moments, posterior: Posterior) -> None:
        """Take in the rows of U that `state` has not seen: between fits, one matrix-vector product."""
        maths = self.maths
        rows, z = maths.cast(posterior.rows[state.count :]), maths.cast(posterior.z[:, state.count :])
        for span, features in self._tiles(posterior, min(len(rows), _BAND) + len(z)):
            if not state.count:
                state.variance[span] = posterior.prior_variance(features, maths)
            for band in spans(len(rows), _BAND):  # an exact GP's U is triangular, so its early bands are short
                used = posterior.features_in(state.count + band.stop)
                whitened = rows[band, :used] @ features[:used]
                state.variance[span] -= maths.squares(whitened)
                state.mean[:, span] += z * whitened if len(rows) == 1 else z[:, band] @ whitened
        state.count, state.marks = len(posterior.rows), posterior.marks

    def _tiles(self, posterior: Posterior, height: int) -> Iterator[tuple[slice, Array]]:
        basis = posterior.basis
        if self._keep_features:
            features = self._features(posterior, basis)
            return ((span, features[:, span]) for span in spans(self.size, self.maths.tile(height)))
        points = self._points(posterior)
        return ((span, basis(points[:, span], self.maths)) for span in spans(self.size, self.maths.tile(basis.size)))

    def _points(self, posterior: Posterior) -> Array:
        cache = self._caches[posterior.kernel]
        if cache.points is None:
            cache.points = posterior.kernel.points(self.shard.read(self.span), self.maths)
        return cache.points

    def _features(self, posterior: Posterior, basis: Features) -> Array:
        cache = self._caches[posterior.kernel]
        if not isinstance(basis, Similarities):
            if basis not in cache.features:
                cache.features[basis] = self._fill(posterior, basis, self.maths.empty(basis.size, self.size))
            return cache.features[basis]
        # An exact GP has a feature for each observation, so only the new ones are computed.
        anchors = (posterior.marks[0], *posterior.added)
        shared = next((at for at, (a, b) in enumerate(zip(anchors, cache.anchors, strict=False)) if a != b), None)
        shared = min(len(anchors), len(cache.anchors)) if shared is None else shared
        valid = shared and basis.size - len(anchors) + shared
        if cache.similarities is None or len(cache.similarities) < basis.size:
            old, cache.similarities = cache.similarities, self.maths.empty(capacity(basis), self.size)
            if old is not None:
                cache.similarities[:valid] = old[:valid]
        if valid < basis.size:
            cache.anchors = ()
            self._fill(posterior, basis.after(valid), cache.similarities[valid : basis.size])
            cache.anchors = anchors
        return cache.similarities[: basis.size]

    def _fill(self, posterior: Posterior, basis: Features, target: Array) -> Array:
        points = self._points(posterior)
        for span in spans(self.size, self.maths.tile(basis.size)):
            target[:, span] = basis(points[:, span], self.maths)
        return target
