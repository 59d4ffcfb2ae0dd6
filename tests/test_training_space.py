import numpy as np
import pandas as pd
import pytest

from physbo_mpi.design import diverse_subset
from physbo_mpi.parallel import Group
from physbo_mpi.training_space import generate_sequence_training_file, sample_initial_training_sequnces

X = np.random.default_rng(0).normal(size=(40, 3))
SPACE = pd.DataFrame(X).rename(columns=str).assign(seq_id=["NAN", "INF", "MKV", "MKW"] * 10)
ONE = {"names": ["fitness"], "directions": ["max"]}
TWO = {"names": ["fitness", "cost"], "directions": ["max", "min"], "weights": [0.8, 0.2]}


@pytest.fixture
def folder(tmp_path):
    SPACE.to_csv(tmp_path / "seq_space.csv", index=False)
    sample_initial_training_sequnces(str(tmp_path), 3, manipold="PCA")
    return tmp_path


def test_the_files_hold_the_design_and_then_its_measurements(folder):
    expected = SPACE.iloc[diverse_subset(X, 3, "PCA")]
    assert (folder / "training_seqs.csv").read_text() == expected.to_csv(index=False)
    generate_sequence_training_file(folder, TWO, [[1, 2], [3, 4], [5, np.nan]])
    measured = expected.assign(fitness=[1.0, 3, 5], cost=[2, 4, np.nan])
    assert (folder / "seq_exp_data.csv").read_text() == measured.to_csv(index=False)


def test_measurements_are_never_overwritten(folder):
    generate_sequence_training_file(folder, ONE, [1, 2, 3])
    generate_sequence_training_file(folder, ONE, [[1], [2], [3]])
    with pytest.raises(FileExistsError, match="holds measurements"):
        generate_sequence_training_file(folder, ONE, [4, 5, 6])
    assert pd.read_csv(folder / "seq_exp_data.csv")["fitness"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("config", "values", "message"),
    [
        (ONE, [1, 2], r"each of the 3 rows.*shape \(2,\)"),
        (TWO, [[1, 2, 3], [4, 5, 6]], r"shape \(2, 3\)"),
        (ONE, [1, "x", 3], "'x'"),
        (ONE | {"directions": ["up"]}, [1, 2, 3], "'up'"),
        (ONE | {"names": ["seq_id"]}, [1, 2, 3], "another name"),
    ],
)
def test_bad_measurements_write_nothing(folder, config, values, message):
    with pytest.raises(ValueError, match=message):
        generate_sequence_training_file(folder, config, values)
    assert not (folder / "seq_exp_data.csv").exists()


@pytest.mark.mpi
def test_every_rank_finds_the_files(comm, shared_path):
    Group(comm).on_root(lambda: SPACE.to_csv(shared_path / "seq_space.csv", index=False))
    sample_initial_training_sequnces(shared_path, 3, comm=comm)
    generate_sequence_training_file(shared_path, ONE, [1, 2, 3], comm=comm)
    assert pd.read_csv(shared_path / "seq_exp_data.csv").shape == (3, 5)
