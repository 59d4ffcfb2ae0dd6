import itertools
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from physbo_mpi import Pool
from physbo_mpi.pool import parquet

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"
X = np.random.default_rng(0).random((30_000, 3), np.float32)


def save(path, X, form):
    if form == "h5":
        with h5py.File(path, "w") as file:
            file["group/X"], file["labels"] = X, X[:, 0]
    elif form == "parquet":
        pd.DataFrame(X).add_prefix("x").to_parquet(path, row_group_size=len(X) // 4 + 7)
    else:
        np.save(path, {"npy": X, "fortran.npy": np.asfortranarray(X), "swapped.npy": X.astype(">f4")}[form])
    return path


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 3000)


@pytest.mark.parametrize("form", ["npy", "fortran.npy", "swapped.npy", "h5", "parquet"])
def test_files_give_any_rows(tmp_path, form):
    pool = Pool.open(save(tmp_path / f"pool.{form}", X, form))
    assert len(pool) == len(X) and not pool.resident
    scattered = np.array([29_999, 4, 4, 0, 7507, 7506, 15_000])
    for rows in (slice(7000, 16_000), slice(5, 5), slice(0, 9), slice(29_990, 40_000), scattered, scattered[:0]):
        found = pool.read(rows)
        assert_array_equal(found, X[rows], strict=True)
        assert found.flags.c_contiguous
    assert_array_equal(pool.frame(scattered), X[scattered])
    with pytest.raises(IndexError, match="row 30000 is not in the pool"):
        pool.read(np.array([30_000]))


@pytest.mark.parametrize("form", ["npy", "h5", "parquet"])
def test_reading_takes_no_memory_by_the_row(tmp_path, form):
    path = save(tmp_path / f"pool.{form}", np.zeros((1_000_000, 2), np.float32), form)
    Pool.open(path).read(slice(0, 1))
    tracemalloc.start()
    pool = Pool.open(path)
    total = sum(len(pool.read(slice(start, start + 10_000))) for start in range(0, len(pool), 10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 1_000_000 and peak < total / 2


def test_parquet_carries_columns_and_takes_categories(tmp_path):
    frame = pd.DataFrame({"id": [f"c{row}" for row in range(5000)], "x": np.arange(5000) / 7, "y": np.arange(5000)})
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=1200)
    pool = Pool.open(tmp_path / "a.parquet", ["y"])
    assert pool.names == ["x"] and not pool.resident
    assert pool.frame(np.array([4999, 3])).to_dict("list") == frame.iloc[[4999, 3]].to_dict("list")
    frame.assign(metal=["Fe"] * 4999 + ["Ni"]).to_parquet(tmp_path / "b.parquet")
    assert_array_equal(Pool.open(tmp_path / "b.parquet").space.levels, [0, 0, 2])


def test_files_that_are_not_pools(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(ValueError, match="plain numbers"):
        Pool.open(tmp_path / "objects.npy")
    with h5py.File(tmp_path / "two.h5", "w") as file:
        file["a"], file["b"] = X[:2], X[:5]
    with pytest.raises(ValueError, match=r"\['a', 'b'\]; name one"):
        Pool.open(tmp_path / "two.h5")
    assert len(Pool.open(tmp_path / "two.h5", dataset="b")) == 5
    with pytest.raises(ValueError, match="leave out exclude"):
        Pool.open(tmp_path / "two.h5", ["x0"], dataset="b")
    with pytest.raises(ValueError, match="limit is 20,000"):
        Pool.of(np.zeros((1, 20_001)))


def test_a_product_equals_its_table():
    levels = {"heat": range(100, 0, -1), "metal": ["Ni", "Fe", "Co"], "dose": np.linspace(0, 1, 40), "gas": [True]}
    frame = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    pool, rows = Pool.product(levels), np.arange(len(frame))
    assert_array_equal(pool.read(slice(0, len(pool))), Pool.of(frame).read(rows))
    assert pool.frame(rows).to_dict("list") == frame.to_dict("list")
    assert_array_equal([pool.space.low, pool.space.high], [[1, 0, 0, 0], [100, 2, 1, 0]])


def test_a_product_of_sites_is_a_protein():
    pool = Pool.product({f"site{site}": PROTEIN for site in range(7)})
    rows = np.array([0, 20**7 - 1, 1_234_567_890])
    strings = ["".join(PROTEIN[int(digit, 20)] for digit in np.base_repr(row, 20).zfill(7)) for row in rows]
    listed = Pool.from_sequences(strings)
    assert len(pool) == 20**7
    assert_array_equal(pool.read(rows), listed.read(np.arange(3)), strict=True)
    assert_array_equal(pool.space.traits, listed.space.traits)
    assert_array_equal(pool.encode(strings), pool.read(rows))


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"a": []}, "give each column a level"),
        ({str(column): range(10) for column in range(19)}, "too many"),
        ({"a": [1, 2, 1]}, "given twice"),
        ({"a": [1, np.nan]}, "finite"),
    ],
)
def test_bad_products(levels, message):
    with pytest.raises(ValueError, match=message):
        Pool.product(levels)
