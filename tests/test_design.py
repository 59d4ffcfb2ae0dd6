import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from physbo_mpi import Pool
from physbo_mpi.design import diverse_subset

X = np.random.default_rng(0).normal(size=(120, 5)) * [1, 2, 3, 4, 50]


@pytest.mark.parametrize(("method", "projection"), [("PCA", PCA), ("TSNE", TSNE)])
def test_picks_are_those_of_the_plain_recipe(method, projection):
    plane = projection(n_components=2, random_state=42).fit_transform(X)
    clusters = KMeans(n_clusters=9, random_state=42).fit(plane)
    expected = [
        min(np.flatnonzero(clusters.labels_ == label), key=lambda row: np.linalg.norm(plane[row] - centre))
        for label, centre in enumerate(clusters.cluster_centers_)
    ]
    assert_array_equal(diverse_subset(X, 9, method), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["PCA", "TSNE"])
@pytest.mark.parametrize(
    ("pool", "k"),
    [(X[:1], 1), (X[:2], 2), (X[:12], 12), (X[:30], 4), (X[:, :1], 7), (np.ones((9, 3)), 4), (X[[0, 1, 2] * 5], 7)],
)
def test_awkward_pools_give_k_distinct_rows(method, pool, k):
    rows = diverse_subset(pool, k, method)
    assert len(set(rows)) == len(rows) == k
    assert len(np.unique(pool[rows], axis=0)) == min(k, len(np.unique(pool, axis=0)))


def test_rows_that_the_projection_merges_are_told_apart():
    pool = Pool.product({"a": [0, 100], "b": [0, 10], "c": [0, 1]})
    assert len(set(diverse_subset(pool, 7, "PCA"))) == 7


@pytest.mark.mpi
@pytest.mark.parametrize(
    ("pool", "method"), [(X[:2], "PCA"), (X[:50], "TSNE"), (Pool.product(dict.fromkeys("abcde", range(99))), "PCA")]
)
def test_any_rank_count_gives_the_same_rows(comm, pool, method):
    assert_array_equal(diverse_subset(pool, 2, method, comm), diverse_subset(pool, 2, method))


def test_a_sample_of_a_large_pool_covers_it():
    pool = Pool.product({"x": range(100_000), "y": range(100_000)})
    quarters = pool.read(diverse_subset(pool, 4, "PCA")) // 50_000
    assert len(np.unique(quarters, axis=0)) == 4


@pytest.mark.parametrize(
    ("pool", "k", "method", "message"),
    [
        (X, 3, "UMAP", "'TSNE' or 'PCA', got 'UMAP'"),
        (X, 121, "PCA", "121 rows from a pool of 120"),
        (X, 0, "PCA", "0 rows"),
        ([[1, 2], [3, np.nan]], 1, "PCA", "row 1, column 1"),
    ],
)
def test_bad_requests(pool, k, method, message):
    with pytest.raises(ValueError, match=message):
        diverse_subset(pool, k, method)


def test_a_design_from_real_proteins(data):
    assert len(set(diverse_subset(data / "avgfp_candidates.fasta", 15, "PCA"))) == 15
