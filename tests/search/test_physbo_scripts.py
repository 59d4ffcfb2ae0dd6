"""Scripts written for PHYSBO keep working."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from searching import DISCRETE, DISCRETE_MULTI, DISCRETE_UNIFIED, KINDS, RANGE, X, bowl, distinct, measure

import physbo_mpi as physbo
from physbo_mpi.search import unify

every_kind = pytest.mark.parametrize("kind", KINDS, ids=str)


@pytest.fixture
def peer():
    return pytest.importorskip("physbo")


@pytest.fixture
def fits(monkeypatch):
    """How many results each later hyperparameter fit saw."""
    sizes, fit = [], physbo.gp.Model.fit
    monkeypatch.setattr(physbo.gp.Model, "fit", lambda self, X, *rest: sizes.append(len(X)) or fit(self, X, *rest))
    return sizes


def find(root, path):
    for name in path.split("."):
        root = getattr(root, name)
    return root


def assert_takes_the_arguments_of(ours, theirs):
    parameters = inspect.signature(theirs).parameters.values()
    positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    keywords = {each.name: each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    bound = inspect.signature(ours).bind(*positional, **keywords)
    assert list(bound.arguments)[: len(positional)] == positional, theirs.__qualname__


@every_kind
def test_policies_take_physbos_arguments_in_physbos_order(peer, kind):
    ours, theirs = (getattr(library.search, kind.name).Policy for library in (physbo, peer))
    methods = "__init__ set_seed write random_search bayes_search get_score get_post_fmean get_post_fcov save load"
    for name in {*methods.split(), "get_permutation_importance", "export_history", "export_training"} & {*dir(theirs)}:
        assert_takes_the_arguments_of(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        ("search.score", "EI PI TS score"),
        ("search.score_multi", "EHVI HVPI TS score"),
        ("gp.Model", "__init__ fit prepare get_post_fmean get_post_fcov post_sampling predict_sampling eval_marlik"),
        ("gp.Predictor", "__init__ fit prepare update get_post_fmean get_post_fcov get_post_samples"),
        ("blm.Predictor", "__init__ fit prepare update get_post_fmean get_post_samples get_predict_samples"),
        ("gp", "SFS cov.Gauss mean.Const lik.Gauss"),
        ("search", "discrete.History.write discrete_multi.History range.History range_multi.History"),
    ],
)
def test_building_blocks_take_physbos_arguments(peer, owner, names):
    for name in names.split():
        assert_takes_the_arguments_of(*(find(library, f"{owner}.{name}") for library in (physbo, peer)))


def test_lower_case_spellings():
    paths = """search.discrete.Policy search.discrete.History search.discrete_multi.Policy search.discrete_multi.History
        gp.Model gp.Predictor gp.SFS gp.cov.Gauss gp.mean.Const gp.mean.Zero gp.lik.Gauss blm.Predictor Variable"""
    for path in paths.split():
        assert find(physbo, path.lower()) is find(physbo, path)
    assert physbo.misc.set_config is physbo.misc.SetConfig


@every_kind
def test_the_tutorial_search(kind, capsys):
    policy, options = kind.policy(), {"unify_method": unify.NDS(2)} if "unified" in kind.name else {}
    policy.set_seed(0)
    first = policy.random_search(max_num_probes=3, num_search_each_probe=2, simulator=kind, is_disp=False)
    assert not capsys.readouterr().out
    result = policy.bayes_search(max_num_probes=2, simulator=kind, score="TS", num_rand_basis=50, **options)
    assert "0008" in capsys.readouterr().out
    assert (first.total_num_search, result.total_num_search, result.num_runs) == (6, 8, 5)
    assert_array_equal(result.fx[0 : result.total_num_search], kind(result.chosen_actions))
    proposal = policy.bayes_search(max_num_probes=5, num_search_each_probe=2, score="TS", **options)
    policy.write(proposal, kind(proposal))
    assert policy.history.total_num_search == 10
    assert len(policy.bayes_search(simulator=lambda actions: 1 / 0, score="TS", **options)) == 1
    with pytest.raises(ValueError, match="num_search_each_probe"):
        policy.random_search(1, 0)


def test_best_values_keep_the_earlier_of_equals_and_skip_failures():
    policy = DISCRETE.policy()
    for actions, values in ([5], [np.nan]), ([6, 7, 8], [1, 3, 3]), (9, 2.0):
        policy.write(actions, values, time_total=np.full(np.size(actions), 0.5))
    assert_array_equal(policy.history.export_all_sequence_best_fx(), [[np.nan, 1, 3, 3, 3], [-1, 6, 7, 7, 7]])
    assert_array_equal(policy.history.export_sequence_best_fx(), [[np.nan, 3, 3], [-1, 7, 7]])
    assert policy.history.time_total.tolist() == [0.5] * 3
    assert policy.actions.tolist() == [*range(5), *range(10, 300)]


def test_write_may_record_other_inputs_than_the_pools(tmp_path):
    DISCRETE.policy(checkpoint=tmp_path).write([3], [1.0], X=np.array([[0.25, 0.75]]))
    assert DISCRETE.policy(checkpoint=tmp_path).training.X.tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize("kind", [DISCRETE, DISCRETE_MULTI, DISCRETE_UNIFIED], ids=str)
@pytest.mark.parametrize(("interval", "expected"), [(0, [8]), (2, [8, 10, 12]), (-1, [])])
@pytest.mark.parametrize("features", [0, 50])
def test_interval_says_when_to_fit_and_the_model_persists(fits, kind, interval, expected, features):
    policy, options = kind.started(), {"score": "TS", "num_rand_basis": features, "is_disp": False}
    assert len(policy.bayes_search(max_num_probes=0, interval=0, **options)) == 8
    assert set(fits) == {8}
    fits.clear()
    policy.bayes_search(max_num_probes=5, simulator=kind, interval=interval, **options)
    policy.get_post_fmean(X)
    assert sorted(set(fits)) == expected


def test_by_default_the_model_is_fitted_as_the_data_grow(fits):
    DISCRETE.started(30).bayes_search(max_num_probes=30, simulator=measure, score="EI", is_disp=False)
    assert 2 < len(fits) < 30


def test_num_rand_basis_and_ard_change_the_model_and_then_hold():
    policy = DISCRETE.started()
    assert policy.predictor is policy.get_kernel_length_scale() is None
    for features, ard, module, widths in [
        (0, True, physbo.gp, 2),
        (40, None, physbo.blm, 2),
        (None, False, physbo.blm, 1),
        (0, None, physbo.gp, 1),
    ]:
        policy.bayes_search(score="EI", num_rand_basis=features, ard=ard, interval=-1)
        assert type(policy.predictor) is module.Predictor
        assert policy.get_kernel_length_scale().shape == (widths,)


def test_alpha_holds_for_every_pick_of_a_batch():
    policy = DISCRETE.started()
    policy.config.search.alpha = 0
    picks = policy.bayes_search(num_search_each_probe=4, score="TS", num_rand_basis=50)
    assert_array_equal(picks, 8 + np.argsort(-policy.get_post_fmean(X[8:]))[:4])


@pytest.mark.parametrize("features", [0, 300])
def test_a_unified_model_follows_the_latest_scalarisation_of_all_results(features):
    policy = DISCRETE_UNIFIED.started(30)
    with pytest.raises(RuntimeError, match="bayes_search"):
        policy.get_post_fmean(X)
    for column in (0, 1):
        options = {"num_rand_basis": features, "interval": -column, "is_disp": False}
        method = lambda t, column=column: t[:, [column]]  # noqa: E731
        policy.bayes_search(max_num_probes=1, simulator=DISCRETE_UNIFIED, unify_method=method, **options)
        assert_allclose(policy.get_post_fmean(X[:30]), DISCRETE_UNIFIED(np.arange(30))[:, column], atol=0.02)


@pytest.mark.parametrize("own_model", [False, True])
def test_nimo_builds_a_policy_for_each_round(own_model):
    def one_round():
        pool, known = physbo.misc.centering(X), list(range(10))
        policy = physbo.search.discrete.policy(test_X=pool, initial_data=[known, measure(known)])
        if own_model:
            cov = physbo.gp.cov.gauss(2, ard=True)
            model = physbo.gp.core.model(cov=cov, mean=physbo.gp.mean.const(), lik=physbo.gp.lik.gauss())
            policy.predictor = physbo.gp.predictor(policy.config, model)
        policy.set_seed(0)
        actions = policy.bayes_search(
            max_num_probes=1, num_search_each_probe=4, simulator=None, score="TS", interval=0, num_rand_basis=500
        )
        assert not np.isin(actions, policy.actions).any()
        assert np.corrcoef(policy.get_post_fmean(pool), bowl(X))[0, 1] > 0.8
        assert policy.get_post_fcov(pool).shape == policy.get_score(mode="EI", xs=pool).shape == (300,)
        return actions

    assert_array_equal(one_round(), one_round())


def test_odatse_steps_one_at_a_time_and_resumes_from_files(tmp_path):
    files = {f"file_{name}": tmp_path / name for name in ("history", "training", "predictor")}

    def simulator(action):
        return float(measure(action)[0])

    def search(stop_at):
        policy = physbo.search.discrete.policy(test_X=X, comm=None)
        policy.set_seed(3)
        policy.random_search(max_num_probes=5, simulator=simulator, is_disp=False)
        for step in range(12):
            if step == stop_at:
                policy.save(**files)
                policy = physbo.search.discrete.policy(test_X=X)
                policy.load(**files)
            options = {"score": "TS", "interval": -1 if step % 5 else 0, "num_rand_basis": 5000, "is_disp": False}
            result = policy.bayes_search(max_num_probes=1, simulator=simulator, **options)
        return result.chosen_actions

    assert_array_equal(search(stop_at=7), search(stop_at=None))


@pytest.mark.parametrize("kind", [DISCRETE, RANGE], ids=str)
def test_physbos_own_archives_load(peer, tmp_path, kind):
    theirs, ours = kind.policy(peer.search), kind.policy(rng=0)
    theirs.set_seed(0)
    result = theirs.random_search(3, 2, kind, is_disp=False)
    theirs.save(str(tmp_path / "history"), str(tmp_path / "training"))
    ours.load(tmp_path / "history", tmp_path / "training.npz")
    assert_array_equal(ours.history.fx, result.fx[:6])
    assert_array_equal(ours.training.X, theirs.training.X)
    assert ours.history.terminal_num_run.tolist() == [2, 4, 6]
    assert distinct(ours.run(kind, 8).chosen_actions) == 8


def test_a_file_saved_without_a_suffix_loads_by_the_name_that_physbo_gave_it(tmp_path):
    """PHYSBO adds `.npz` on saving but not on loading, so its users write exactly this."""
    DISCRETE.started().save(tmp_path / "history")
    policy = DISCRETE.policy()
    policy.load(tmp_path / "history.npz")
    assert len(policy.history) == 8


def test_pickles_are_refused_with_a_way_out(tmp_path):
    (tmp_path / "history").write_bytes(pickle.dumps({"fx": np.zeros((3, 2))}))
    policy = DISCRETE_MULTI.started()
    with pytest.raises(ValueError, match=r"pickle.*initial_data"):
        policy.load(tmp_path / "history")
    assert len(policy.history) == 8


def test_get_score_names_what_is_missing():
    for call, message in [
        (lambda: DISCRETE.policy().get_score("EI"), "no training data"),
        (lambda: DISCRETE.started().get_score("EI", actions=[1], xs=X), "not both"),
        (lambda: RANGE.started().get_score("EI"), "xs"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()


def test_when_the_pool_runs_out_the_history_comes_back_with_a_warning():
    policy = physbo.search.discrete.Policy(physbo.Variable(X[:5]), rng=0)
    with pytest.warns(RuntimeWarning, match="every candidate"):
        assert policy.bayes_search(None, 9, 2, simulator=measure, is_disp=False).terminal_num_run.tolist() == [2, 4, 5]
    with pytest.warns(RuntimeWarning, match="every candidate"):
        assert policy.random_search(1).total_num_search == 5


@every_kind
def test_training_data_may_be_passed_in_place_of_a_history(kind):
    training = physbo.Variable(X[:30], kind(X[:30] if kind.box else np.arange(30)))
    point = kind.points(kind.policy(rng=0).bayes_search(training))
    assert abs(point[0, 0] - point[0, 1]) < 0.2


def test_an_assigned_model_keeps_its_hyperparameters_with_a_negative_interval():
    policy = DISCRETE.started()
    model = physbo.gp.Model(physbo.gp.lik.Gauss(0.1), physbo.gp.mean.Zero(), physbo.gp.cov.Gauss(2, 0.3))
    policy.bayes_search(None, 3, 1, physbo.gp.Predictor(policy.config, model), False, measure, "EI", -1)
    assert_allclose(np.exp(policy.predictor.model.params), [0.1, 0.3, 1])
