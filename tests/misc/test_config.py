import copy
from types import SimpleNamespace

import pytest

from physbo_mpi.misc import SetConfig, set_config

pytestmark = pytest.mark.filterwarnings("error")
DEFAULTS = (20, 1.0, 200, 1000)


def values(config):
    search, learning = config.search, config.learning
    return search.multi_probe_num_sampling, search.alpha, learning.max_iter, learning.batch_size


@pytest.fixture
def ini(tmp_path):
    def write(text):
        (tmp_path / "config.ini").write_text(text)
        return tmp_path / "config.ini"

    return write


def test_show_prints_the_defaults(capsys):
    set_config().show()
    assert capsys.readouterr().out == (
        "(search)\nmulti_probe_num_sampling: 20\nalpha: 1.0\n(learning)\nmax_iter: 200\nbatch_size: 1000\n"
    )


@pytest.mark.parametrize("batch", ["batch", "learning.batch"])
def test_load_reads_config_ini_in_either_spelling(ini, monkeypatch, batch):
    path = ini(f"[search]\nmulti_probe_num_sampling = 0\nalpha = 0.5  # narrow\n[{batch}]\nbatch_size = 300\n")
    monkeypatch.chdir(path.parent)
    config = SetConfig()
    config.learning.max_iter = 7
    config.load()
    assert values(copy.deepcopy(config)) == (0, 0.5, 7, 300)
    assert isinstance(config.learning.batch_size, int)


def test_keys_without_meaning_share_one_warning(ini):
    config = SetConfig()
    with pytest.warns(
        UserWarning, match=r"\[learning\] method, \[online\] batch_size, \[learning.adam\] alpha"
    ) as seen:
        config.load(ini("[learning]\nmethod = adam\n[online]\nbatch_size = 64\n[learning.adam]\nalpha = 0.001\n"))
    assert [warning.filename for warning in seen] == [__file__]
    assert values(config) == DEFAULTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[serach]", r"unknown section \[serach\]"),
        ("[DEFAULT]\nalpha = 3", r"unknown section \[DEFAULT\]"),
        ("[adam]\nrate = 1", r"unknown key 'rate' in \[adam\]"),
        ("[batch]\nmax_iter = many", "max_iter must be an integer of at least 1, got 'many'"),
        ("[batch]\nmax_iter = 2.5", "max_iter must be an integer"),
        ("[batch]\nbatch_size = 0", "batch_size must be an integer of at least 1"),
        ("multi_probe_num_sampling = inf", "multi_probe_num_sampling must be an integer"),
        ("just words", "parsing errors"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(ini, text, message):
    config = SetConfig()
    with pytest.raises(ValueError, match=f"config.ini: .*{message}"):
        config.load(ini(f"[search]\nalpha = 2\n{text}\n"))
    assert values(config) == DEFAULTS


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        SetConfig().load(tmp_path / "config.ini")


def test_assignments_are_checked():
    config = SetConfig()
    with pytest.warns(UserWarning, match="ignoring is_disp"):
        config.learning.is_disp = False
    assert config.learning.is_disp is False
    with pytest.raises(ValueError, match="alpha must be a finite number of at least 0, got -1"):
        config.search.alpha = -1


def test_parts_may_be_passed_in():
    first = SetConfig(search_config=SimpleNamespace(alpha=2))
    assert values(first) == (20, 2.0, 200, 1000)
    assert SetConfig(first.search).search is first.search
    with pytest.warns(UserWarning, match="ignoring max_epoch, batch_size"):
        adam = SetConfig(learning_config=SimpleNamespace(max_epoch=500, batch_size=64))
    assert values(adam) == DEFAULTS
    with pytest.raises(TypeError, match="search_config must be an object with attributes"):
        SetConfig({"alpha": 2})
