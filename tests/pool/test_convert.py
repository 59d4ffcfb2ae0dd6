import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from physbo_mpi import Pool
from physbo_mpi.parallel import Group
from physbo_mpi.pool import convert as module
from physbo_mpi.pool.convert import convert

ROWS = np.arange(60)
TABLE = pd.DataFrame(
    {
        "id": [f"µ{row**2}" for row in ROWS],
        "heat": ROWS * 10,
        "dose": [1] * 50 + [0.25] * 10,
        "metal": ["Ni", "Fe"] * 29 + ["Ag", "Zn"],
        "score": [np.nan, *ROWS[1:] / 4],
    }
)
SOURCES = {
    "table.csv": ("Screen\n" + TABLE.to_csv(index=False, sep=";", decimal=","), ["score"]),
    "table.csv.gz": (TABLE.to_csv(index=False), ["score"]),
    "peptides.csv": ("sequence\n" + "MKV\nMKW\n" * 70 + "MXWY", []),
    "drugs.smi": ("smiles name\n" + "".join(f"{'C' * size}O alcohol {size}\n" for size in range(1, 30)), []),
    "one.csv": ("x\n1\n", []),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_BYTES", 300)


def write(path, content, comm):
    data = gzip.compress(content.encode()) if path.suffix == ".gz" else content.encode()
    Group(comm).on_root(lambda: path.write_bytes(data))
    return path


@pytest.fixture(params=["serial", pytest.param("ranks", marks=pytest.mark.mpi)])
def place(request, comm, tmp_path):
    return (None, tmp_path) if request.param == "serial" else (comm, request.getfixturevalue("shared_path"))


@pytest.mark.parametrize("name", SOURCES)
def test_a_converted_pool_equals_its_source(place, name):
    (comm, folder), (content, exclude) = place, SOURCES[name]
    source = write(folder / name, content, comm)
    count = convert(source, folder / "pool.h5", exclude, comm)
    expected, pool, rows = Pool.open(source, exclude), Pool.open(folder / "pool.h5", exclude), np.arange(count)[::-1]
    assert (len(pool), pool.names, pool.describe()) == (len(expected), expected.names, expected.describe())
    X = expected.read(rows)
    assert_array_equal(pool.read(rows), X, strict=True)
    assert_array_equal([pool.space.low, pool.space.high], [X.min(axis=0), X.max(axis=0)])
    assert pool.frame(rows).to_csv() == expected.frame(rows).to_csv()
    assert_array_equal(pool.encode(pool.frame(rows)), X)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n" + "1,2\n" * 200 + "1,2o\n", "row 200, column 'y' is '2o'"),
        ("x,y\n" + "1,\n" * 200 + "1,2\n", "starts empty"),
        ('x,y\n1,"a\nb"\n', "one candidate per line"),
        ("x,y\n", "no candidates"),
    ],
)
def test_a_failure_leaves_no_file(place, content, message):
    comm, folder = place
    with pytest.raises(ValueError, match=message):
        convert(write(folder / "bad.csv", content, comm), folder / "pool.h5", comm=comm)
    assert [path.name for path in folder.iterdir()] == ["bad.csv"]


def test_files_are_neither_overwritten_nor_misread(tmp_path):
    source = write(tmp_path / "one.csv", "x\n1\n", None)
    convert(source, tmp_path / "pool.h5")
    with pytest.raises(FileExistsError, match="exists already"):
        convert(source, tmp_path / "pool.h5")
    with h5py.File(tmp_path / "pool.h5", "r+") as file:
        file.attrs["physbo_mpi_pool"] = 99
    with pytest.raises(ValueError, match="pool format 99"):
        Pool.open(tmp_path / "pool.h5")
