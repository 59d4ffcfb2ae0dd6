import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from physbo_mpi import Pool
from physbo_mpi.parallel import Group, outside_environment
from physbo_mpi.pool import Shard

ALL = slice(None)
PROTEIN = "ACDEFGHIKLMNPQRSTVWY"
SMILES = ["CCO", "c1ccccc1Cl", "CC(=O)[O-].[K+]", "N1CCOCC1"]


def kinds(pool):
    return {name: text.split()[0].strip(",") for name, text in pool.describe().items()}


def peptides(count):
    return ["".join(row) for row in np.random.default_rng(0).choice(list(PROTEIN), (count, 6))]


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "ID": [7, 8, 9, 10],
            "solvent": ["THF", "DMF ", "THF", "DMF"],
            "heat": [20, 40, 60, 1e9],
            "note": ["one", "two", "three", "four"],
            "yield": [0.1, None, None, 0.4],
        },
        index=[3, 1, 2, 0],
    )


def test_numbers_and_categories(frame):
    pool = Pool.from_frame(frame, exclude="Yield")
    assert pool.names == ["solvent", "heat"]
    assert list(kinds(pool).values()) == ["carried", "category", "number", "carried", "carried"]
    assert_array_equal(pool.space.levels, [2, 0])
    assert_array_equal(pool.read(ALL), [[1, 20], [0, 40], [1, 60], [0, 1e9]])
    assert_array_equal(Pool.from_frame(frame[::-1], ["yield"]).read(ALL), pool.read(ALL)[::-1])
    pd.testing.assert_frame_equal(pool.frame(np.array([3, 0])), frame.iloc[[3, 0]].reset_index(drop=True))


def test_candidates_from_outside_the_pool(frame):
    pool = Pool.from_frame(frame, ["yield"])
    for candidate in (["DMF", 5], [["DMF", 5]], {"heat": 5, "solvent": "DMF"}):
        assert_array_equal(pool.encode(candidate), [[0, 5]])
    with pytest.raises(ValueError, match=r"'water'; the pool's levels are \['DMF', 'THF'\]"):
        pool.encode(["water", 5])


def test_kinds_override_the_rules(frame):
    pool = Pool.from_frame(frame, ["yield"], kinds={"heat": "category", "ID": "number"})
    assert_array_equal(pool.space.levels, [0, 2, 4])
    assert_array_equal(pool.encode([7, "THF", 20]), pool.read(slice(0, 1)))
    assert_array_equal(Pool.of(pd.DataFrame({"plate": pd.Categorical([1, 2, 1])})).space.levels, [2])
    assert Pool.from_frame(pd.DataFrame({"x": ["Co", "CO"]}), kinds={"x": "category"}).space.levels == [2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "3o", "4"], "row 2, column 'x' is '3o'"),
        ([1, 2, np.nan, 4], "row 2, column 'x' is empty or NaN"),
        (["a", "b", None, "a"], "row 2, column 'x' is empty"),
        (["THF", "THF", "thf", "water"], "row 2, column 'x' is 'thf'; other rows have 'THF'"),
        (["10%", "20%", "10%", "20%"], "row 0, column 'x' is '10%'"),
    ],
)
def test_a_bad_cell_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        Pool.of(pd.DataFrame({"x": cells, "y": range(4)}))


def test_text_becomes_sequences_or_molecules_only_when_it_tells_the_rows_apart():
    def of(**columns):
        return list(kinds(Pool.of(pd.DataFrame(columns))).values())

    assert of(variant=peptides(4)) == ["sequence"]
    assert of(name=["a1", "a2", "a3", "a4"], structure=SMILES) == ["carried", "molecule"]
    assert of(ligand=SMILES * 2, heat=range(8)) == ["category", "number"]
    assert of(variant=peptides(30), heat=range(30)) == ["sequence", "number"]
    assert of(well=["C1", "C2", "B1", "B2"]) == ["category"]
    with pytest.raises(ValueError, match=r"cannot be combined with other inputs; exclude \['price'\]"):
        of(smiles=["C" * length for length in range(1, 31)], price=range(30))


@pytest.mark.parametrize("strings", [peptides(5), SMILES])
def test_a_list_with_no_header_does_not_lose_its_first_row(tmp_path, strings):
    (tmp_path / "list.txt").write_text("\n".join(strings))
    with pytest.raises(ValueError, match="add a header line"):
        Pool.open(tmp_path / "list.txt")


def test_proteins():
    pool = Pool.from_sequences(["ACDW", "acdy"])
    assert pool.read(ALL).dtype == np.uint8
    assert_array_equal(pool.read(ALL), [[0, 1, 2, 18], [0, 1, 2, 19]])
    assert_array_equal(pool.encode("YWCA"), [[19, 18, 1, 0]])
    assert_allclose(pdist(pool.space.traits, "sqeuclidean").mean(), 2)
    leucine, isoleucine, aspartate = pool.space.traits[[PROTEIN.index(letter) for letter in "LID"]]
    assert np.linalg.norm(leucine - isoleucine) < np.linalg.norm(leucine - aspartate) / 4
    with pytest.raises(ValueError, match="have 4 sites"):
        pool.encode(["ACD"])


def test_other_alphabets_and_unequal_lengths():
    pool = Pool.from_sequences(["ACGT", "tg"])
    assert pool.space.traits.shape == (5, 0)
    assert_array_equal(pool.read(ALL), [[1, 2, 3, 4], [4, 3, 0, 0]])
    assert_array_equal(Pool.from_sequences(["01", "11"], alphabet="10").read(ALL), [[0, 1], [1, 1]])
    assert Pool.from_sequences(["ACGT"], alphabet=PROTEIN).space.traits.shape == (20, 5)


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        (["MKV", "MK1"], "row 1, column 'sequence' is 'MK1'; its letter '1' at site 3"),
        (["ACG"] * 9 + ["AEG"], "row 9.*'E' at site 2 is not in the alphabet ACGT"),
        (["MKV", ""], "row 1.*empty"),
        ([], "no candidates"),
        ("MKV", "list of strings"),
        (["MKV" * 300], "22,500 features, and the limit is 20,000"),
    ],
)
def test_bad_sequences(sequences, message):
    with pytest.raises(ValueError, match=message):
        Pool.from_sequences(sequences)


def test_molecules_match_rdkit():
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator as generators

    smiles = [*SMILES, "C" * 300]
    pool = Pool.from_smiles(smiles)
    X = pool.read(ALL)
    assert X.dtype == np.uint8 and pool.space.counts
    parts = generators.GetMorganGenerator(radius=2), generators.GetAtomPairGenerator()
    for string, row in zip(smiles, X, strict=True):
        for generator, half in zip(parts, row.reshape(2, 2048), strict=True):
            counts = generator.GetCountFingerprint(Chem.MolFromSmiles(string)).GetNonzeroElements()
            assert {bit: half[bit] for bit in np.flatnonzero(half)} == {b: min(n, 255) for b, n in counts.items()}
    assert_array_equal(pool.encode(["OCC"]), X[:1])


@pytest.mark.mpi
@pytest.mark.parametrize("bad", ["C1CC", "CC O"])
def test_a_bad_molecule_is_named_on_every_rank(comm, bad):
    with pytest.raises(ValueError, match=f"row 4, column 'smiles' is '{bad}'"):
        Shard(Pool.from_smiles([*SMILES, bad]), Group(comm), 1 << 20)


def test_fasta_and_smiles_files(tmp_path):
    (tmp_path / "a.fasta").write_text("\n>wild type\r\nMKV\r\nLW\r\n\r\n; a comment\n>short\nmk\n")
    frame = Pool.of(tmp_path / "a.fasta").frame(np.arange(2))
    assert frame.to_dict("list") == {"name": ["wild type", "short"], "sequence": ["MKVLW", "mk"]}
    (tmp_path / "a.smi").write_text("SMILES Name\nCCO ethyl alcohol\n\n# a comment\nC#N\n")
    frame = Pool.of(str(tmp_path / "a.smi")).frame(np.arange(2))
    assert frame.to_dict("list") == {"smiles": ["CCO", "C#N"], "name": ["ethyl alcohol", ""]}


@pytest.mark.parametrize(
    ("name", "exclude", "rows", "levels"),
    [
        ("direct_arylation.csv", ["yield"], 1728, [4, 12, 4, 0, 0]),
        ("edboplus_round7.csv", ["yield", "ee", "priority"], 1728, [16, 2, 3, 3, 0, 2] + [0] * 22),
        ("nimo_candidates.csv", ["objective"], 441, [0, 0]),
        ("enamine10k.csv", ["score"], 10_449, [0] * 4096),
        ("gb1.csv.gz", ["score"], 149_361, [20] * 4),
        ("avgfp_candidates.fasta", [], 2143, [20] * 235),
    ],
)
def test_real_pools(data, name, exclude, rows, levels):
    pool = Pool.open(data / name, exclude)
    assert (len(pool), pool.space.levels.tolist()) == (rows, levels)


def test_heavy_libraries_wait_for_their_first_use():
    script = (
        "import sys, physbo_mpi.metrics, physbo_mpi.training_space; physbo_mpi.Pool.of([[1.0]]);"
        "print([name for name in 'pandas sklearn h5py rdkit pyarrow rapidfuzz'.split() if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=outside_environment(), text=True) == "[]\n"
