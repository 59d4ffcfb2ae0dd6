import sys

import numpy as np
import pretend_cupy
import pytest
from numpy.testing import assert_array_equal
from searching import DISCRETE, DISCRETE_MULTI, landscape, steps


def has_gpu():
    try:
        import cupy

        return cupy.cuda.runtime.getDeviceCount() > 0
    except (ImportError, RuntimeError):
        return False


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_a_clear_error_before_anything_is_written(tmp_path):
    with pytest.raises(RuntimeError, match="needs an NVIDIA GPU and CuPy"):
        DISCRETE.policy(device="cuda", checkpoint=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.fixture(params=["real", "pretend"])
def cupy(request, monkeypatch):
    if request.param == "pretend":
        monkeypatch.setitem(sys.modules, "cupy", pretend_cupy)
    elif not has_gpu():
        pytest.skip("needs a GPU and CuPy")


@pytest.mark.parametrize(("name", "features"), [("numbers", 0), ("numbers", 200), ("sequences", 0), ("molecules", 60)])
@pytest.mark.parametrize("kind", [DISCRETE, DISCRETE_MULTI], ids=str)
@pytest.mark.parametrize("memory", ["1GiB", "1MiB"])
def test_a_gpu_picks_what_the_cpu_does(cupy, name, features, kind, memory):
    pool, values = landscape(name)
    values = values[:, slice(None) if kind.several else 0].copy()
    values[::11] = np.nan

    def picks(device):
        policy = kind.policy(test_X=pool, rng=0, device=device, memory=memory)
        for score in ["random"] * 3 + kind.scores:
            steps(policy, values.__getitem__, 2, 3, score=score, num_rand_basis=features)
        return np.append(policy.history.chosen_actions, policy.ask(300))

    assert_array_equal(picks("cuda"), picks("cpu"))
