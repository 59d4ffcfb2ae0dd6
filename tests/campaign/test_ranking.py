import numpy as np
import pytest
from scipy.stats import spearmanr

from physbo_mpi.campaign.ranking import rank_correlation


def test_it_is_spearmans_with_ties_and_gaps():
    a, b = np.random.default_rng(0).integers(5, size=(2, 40)).astype(float)
    a[3] = b[8] = np.nan
    assert rank_correlation(a, b) == pytest.approx(spearmanr(a, b, nan_policy="omit").statistic)


@pytest.mark.parametrize("measured", [[1, 1, 1], [1, 2, np.nan], [np.nan] * 3])
def test_too_little_gives_none(measured):
    assert rank_correlation(np.arange(3.0), np.array(measured, float)) is None
