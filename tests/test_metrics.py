import functools
import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from physbo_mpi.metrics import (
    Candidate,
    LabelledCandidates,
    Modality,
    compute_recall,
    compute_regret,
    intra_batch_diversity,
)
from physbo_mpi.parallel import Group

LABELS = st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 0.5, 2.0, 3.0, np.inf, np.nan]), max_size=30)
SMILES = ["CCO", "c1ccccc1O", "CC(=O)O", "CCN", "CCCCO"]


def plain_recall(pool, acquired, count):
    count = min(max(1, count), len(pool))
    threshold = -np.sort(-np.asarray(pool, float))[count - 1]
    return min(1, (np.asarray(acquired) >= threshold).sum() / count)


@functools.cache
def edit_distance(a, b):
    if not a or not b:
        return len(a + b)
    return min(edit_distance(a[1:], b) + 1, edit_distance(a, b[1:]) + 1, edit_distance(a[1:], b[1:]) + (a[0] != b[0]))


def diversity(data, modality, comm=None):
    return intra_batch_diversity([Candidate(item, modality) for item in data], comm)["intra_batch_diversity"]


def labelled(labels):
    return LabelledCandidates([Candidate(str(place), "sequence") for place in range(len(labels))], labels)


@given(LABELS.filter(len), LABELS, st.floats(-0.5, 1.5), st.integers(-2, 40))
def test_recall_matches_a_sorted_pool(pool, acquired, share, top_n):
    expected = [plain_recall(pool, acquired, count) for count in (int(len(pool) * share), top_n)]
    assert list(compute_recall(pool, acquired, share, top_n).values()) == expected


def test_recall_keys_ties_and_unsigned_labels():
    assert compute_recall(labelled([5, 1, 1, 1]), labelled([1, 1]), 0.125, 2) == {
        "optimizer/top_12pc_recall": 0,
        "optimizer/top_2_recall": 1,
    }
    assert compute_recall(np.arange(100), [99], 0.29)["optimizer/top_29pc_recall"] == 1 / 28
    assert compute_recall(np.uint8([0, 3, 9]), np.uint8([0]), top_n=1)["optimizer/top_1_recall"] == 0


def test_regret():
    assert compute_regret(labelled([1.0, 4.0]), [2.5, 1]) == {"optimizer/regret": 1.5}
    assert compute_regret(np.uint8([1]), np.uint8([3])) == {"optimizer/regret": -2}
    assert np.isnan(compute_regret([1, np.nan], [1])["optimizer/regret"])


@pytest.mark.parametrize(
    ("metric", "pool", "acquired", "message"),
    [
        (compute_recall, [], [1], "at least one label"),
        (compute_recall, [[1, 2]], [1], "one label per candidate"),
        (compute_regret, [], [1], "one pool label"),
        (compute_regret, [1], [], "one acquired label"),
    ],
)
def test_bad_labels(metric, pool, acquired, message):
    with pytest.raises(ValueError, match=message):
        metric(pool, acquired)


@pytest.mark.mpi
@pytest.mark.parametrize("size", [1, 7, 200_000])
@pytest.mark.parametrize("arrange", [np.asarray, np.sort, np.round])
def test_sharded_labels_give_the_serial_result(comm, size, arrange):
    rng = np.random.default_rng(size)
    pool, acquired = arrange(rng.normal(size=size)), arrange(rng.normal(1, 1, 300))
    shard = pool[Group(comm).share(size)]
    expected = [plain_recall(pool, acquired, count) for count in (int(size * 0.1), 100)]
    assert list(compute_recall(shard, acquired, comm=comm).values()) == expected
    assert compute_regret(shard, acquired, comm) == {"optimizer/regret": pool.max() - acquired.max()}


@given(st.lists(st.text("ABa", max_size=6), min_size=2, max_size=20))
def test_sequence_diversity_matches_plain_edit_distance(strings):
    pairs = [edit_distance(a, b) / max(len(a), len(b), 1) for a, b in itertools.combinations(strings, 2)]
    assert diversity(strings, "sequence") == pytest.approx(np.mean(pairs))


def test_tokens_are_compared_as_tokens():
    assert diversity([["A", "B"], ["C", "D"]], "sequence") == 1
    assert diversity([["Ala", "Gly"], np.array(["Ala", "Trp"])], "sequence") == 0.5


def test_tabular_diversity_matches_scipy():
    X = np.random.default_rng(0).normal(1, 1, (40, 6))
    expected = pytest.approx(pdist(X, "cosine").mean(), rel=1e-12)
    assert diversity(X.reshape(40, 2, 3), Modality.TABULAR) == expected
    assert intra_batch_diversity(X * 1e200)["intra_batch_diversity"] == expected
    assert diversity([[1, 0], [-1, 0]], "tabular") == 2


def test_molecule_diversity_matches_rdkit():
    from rdkit import Chem, DataStructs
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    bits = [GetMorganGenerator(radius=2).GetFingerprint(Chem.MolFromSmiles(string)) for string in SMILES]
    pairs = [1 - DataStructs.TanimotoSimilarity(a, b) for a, b in itertools.combinations(bits, 2)]
    assert diversity(SMILES, "molecule") == pytest.approx(np.mean(pairs), rel=1e-12)
    assert diversity(["CCO", "OCC"], "molecule") == 0


def test_without_rdkit_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(ImportError, match=r"physbo-mpi\[chem\]"):
        diversity(SMILES, "molecule")


@pytest.mark.mpi
def test_diversity_is_the_same_on_any_ranks(comm):
    X = np.random.default_rng(0).integers(1, 5, (70, 9))
    for data, modality in ((X, "tabular"), (X, "sequence"), (SMILES, "molecule"), (SMILES[:2], "molecule")):
        assert diversity(data, modality, comm) == diversity(data, modality)


@pytest.mark.parametrize(
    ("data", "modality", "error", "message"),
    [
        ([[1, 2], [0, 0]], "tabular", ValueError, "candidate 1 is an all-zero"),
        ([[1, 2], [1]], "tabular", ValueError, "of one size"),
        (["a", "b"], "tabular", ValueError, "numeric"),
        (["CCO", "C1"], "molecule", ValueError, "candidate 1 is 'C1'"),
        (["a", "b"], "materials", NotImplementedError, "materials"),
        (["a", "b"], "image", ValueError, "modality must be one of"),
    ],
)
def test_bad_batches(data, modality, error, message):
    with pytest.raises(error, match=message):
        diversity(data, modality)


def test_small_and_mixed_batches():
    assert intra_batch_diversity([]) == intra_batch_diversity([Candidate("a", "materials")]) == {}
    with pytest.raises(ValueError, match="same modality"):
        intra_batch_diversity([Candidate("a", "sequence"), Candidate([1], "tabular")])


def test_containers():
    batch = labelled(np.uint8([1, 0, 2, 1]))
    assert batch.sort().data == ["1", "0", "3", "2"]
    assert batch.get_top_k(3).data == ["2", "0", "3"]
    assert next(iter(batch)) == (Candidate("0", Modality.SEQUENCE, {}), 1)
    assert batch[-1][0] == [Candidate("3", "sequence")] and batch[1:3][1].tolist() == [0, 2]
    assert Candidate(np.ones(2), "tabular") == Candidate(np.ones(2), "tabular") != Candidate(np.ones(3), "tabular")
    with pytest.raises(ValueError, match="2 labels for 0 candidates"):
        LabelledCandidates([], [1, 2])
