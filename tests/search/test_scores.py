import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from searching import DISCRETE, DISCRETE_UNIFIED, RANGE, RANKS, X, bowl, distinct, measure, steps

from physbo_mpi import Variable, blm, gp, misc
from physbo_mpi.parallel import Group
from physbo_mpi.predictor import BasePredictor
from physbo_mpi.search import score

training, test = Variable(X[:10], 100 + 30 * np.sin(9 * X[:10, 0])), Variable(X[10:60])


class Nearest(BasePredictor):
    """A user's model: the nearest result, less sure with distance. It has no finite sample."""

    def prepare(self, training):
        self.X, self.t = training.X, training.t[:, 0]

    def _distances(self, test):
        return np.square(test.X[:, None] - self.X).sum(axis=2)

    def get_post_fmean(self, training, test):
        return self.t[self._distances(test).argmin(axis=1)]

    def get_post_fcov(self, training, test, diag=True):
        return self._distances(test).min(axis=1)

    def get_post_samples(self, training, test, alpha=1):
        return self.get_post_fmean(training, test) + alpha * np.sqrt(self.get_post_fcov(training, test))

    def get_predict_samples(self, training, test, N=1):
        return np.tile(self.get_post_fmean(training, test), (N, 1))


@pytest.fixture(params=[gp, blm], ids=["GP", "BLM"])
def predictor(request):
    predictor = request.param.Predictor(misc.SetConfig())
    predictor.fit(training, 100)
    return predictor


@pytest.mark.parametrize("fmax", [None, 0.0, 120.0])
def test_scores_are_the_textbook_formulas_in_every_spelling(predictor, fmax):
    mean, deviation = predictor.get_post_fmean(training, test), np.sqrt(predictor.get_post_fcov(training, test))
    z = (mean - (predictor.get_post_fmean(training, training).max() if fmax is None else fmax)) / deviation
    for name, function, kind, argument, expected in [
        ("EI", score.EI, score.ExpectedImprovement, fmax, deviation * (z * norm.cdf(z) + norm.pdf(z))),
        ("PI", score.PI, score.ProbabilityOfImprovement, fmax, norm.cdf(z)),
        ("UCB", score.UCB, score.UpperConfidenceBound, 2.5, mean + 2.5 * deviation),
    ]:
        assert kind.name == name
        assert type(score.resolve(name)) is kind
        for values in (
            function(predictor, training, test, argument),
            kind(argument)(predictor, training, test),
            score.score(name, predictor, test, training, fmax=fmax, ucb_beta=2.5, alpha=3),
        ):
            assert_allclose(values, expected, rtol=1e-7, atol=1e-200)


def test_thompson_sampling_draws_from_its_generator_or_the_global_stream(predictor):
    sampler = score.ThompsonSampling(0.5, rng=np.random.default_rng(4))
    first = sampler(predictor, training, test)
    assert (sampler.name, first.shape) == ("TS", (50,))
    assert not np.allclose(first, sampler(predictor, training, test))
    assert_array_equal(first, score.TS(predictor, training, test, 0.5, np.random.default_rng(4)))
    assert_array_equal(first, score.score("TS", predictor, test, training, alpha=0.5, rng=np.random.default_rng(4)))
    unseeded = []
    for seed in (1, 1, 2):
        np.random.seed(seed)
        unseeded.append(score.TS(predictor, training, test))
    assert_array_equal(unseeded[0], unseeded[1])
    assert not np.allclose(unseeded[0], unseeded[2])


def test_a_drawn_sample_is_one_function_everywhere(predictor):
    sampler = score.ThompsonSampling(rng=3)
    sample = sampler.with_sample(sampler.draw(predictor, training))
    values = sample(predictor, training, test)
    assert_allclose(values, score.TS(predictor, training, test, rng=3))
    assert_allclose(sample(predictor, training, test.get_subset([7, 2])), values[[7, 2]])


def test_a_predictor_without_finite_samples_draws_in_each_call():
    sampler = score.ThompsonSampling()
    assert sampler.draw(Nearest(), training) is None
    assert sampler.with_sample(None) is sampler
    assert score.share_sample(sampler, Nearest(), training, Group()) is sampler


def test_resolve_passes_options_to_names_and_leaves_callables():
    generator, own = np.random.default_rng(0), np.random.default_rng(1)
    sampler = score.resolve("TS", alpha=0.3, rng=generator)
    assert (sampler.alpha, sampler.rng) == (0.3, generator)
    assert score.resolve("UCB", ucb_beta=4).beta == 4
    assert score.resolve(bowl, rng=generator) is bowl
    assert score.resolve(score.ThompsonSampling(), rng=generator).rng is generator
    assert score.resolve(score.ThompsonSampling(rng=own), rng=generator).rng is own


@pytest.mark.parametrize(
    ("mode", "error"),
    [("ei", NotImplementedError), ("EHVI", NotImplementedError), (score.ThompsonSampling, TypeError), (3, TypeError)],
)
def test_bad_scores_are_refused_everywhere(predictor, mode, error):
    for call in (
        lambda: score.resolve(mode),
        lambda: score.score(mode, predictor, test, training),
        lambda: DISCRETE.policy().ask(1, mode),
        lambda: DISCRETE.started().ask(1, mode),
        lambda: DISCRETE.started().get_score(mode),
    ):
        with pytest.raises(error):
            call()


def test_a_callable_gets_three_positional_arguments_and_no_options(predictor):
    assert score.score(lambda *given: given, predictor, test, training, fmax=1) == (predictor, training, test)
    assert_array_equal(
        score.score(score.ExpectedImprovement(), predictor, test, training, fmax=1), score.EI(predictor, training, test)
    )
    assert score.score(lambda *_: 1 / 0, predictor, Variable(X[:0]), training).shape == (0,)


def test_nothing_is_shared_without_a_communicator(predictor):
    sampler = score.ThompsonSampling()
    assert score.share_sample(sampler, predictor, training, None) is sampler
    assert score.share_samples(sampler, predictor, lambda k: (predictor, training), 3, None) is None


@pytest.mark.mpi
def test_shared_samples_come_from_rank_zeros_generator(comm, predictor):
    own, root = score.ThompsonSampling(rng=comm.rank), score.ThompsonSampling(rng=0)
    shared = score.share_sample(own, predictor, training, comm)
    assert_allclose(shared(predictor, training, test), root(predictor, training, test))
    subsets = [training.get_subset(slice(0, 8 + k)) for k in range(3)]
    predictors = [gp.Predictor(model=predictor.model) for _ in subsets]
    samples = score.share_samples(own, predictor, lambda k: (predictors[k], subsets[k]), 3, comm)
    for sample, model, data in zip(samples, predictors, subsets, strict=True):
        assert_array_equal(sample, root.draw(model, data))
    assert score.share_sample(score.EI, predictor, training, comm) is score.EI
    assert score.share_samples(score.EI, predictor, None, 3, comm) is None
    with pytest.raises(RuntimeError, match="no training data"):
        score.share_sample(own, predictor, Variable(), comm)


@pytest.mark.parametrize("kind", [DISCRETE, DISCRETE_UNIFIED, RANGE], ids=str)
@pytest.mark.parametrize(("batch", "name"), [(1, "share_sample"), (4, "share_samples")])
def test_policies_share_their_thompson_samples_in_one_call(monkeypatch, kind, batch, name):
    calls, original = [], getattr(score, name)
    monkeypatch.setattr(score, name, lambda *given: calls.append(given) or original(*given))
    assert len(kind.started().ask(batch, "TS")) == batch
    assert len(calls) == 1


@pytest.mark.parametrize("name", ["EI", "PI", "UCB"])
@pytest.mark.parametrize("features", [0, 100])
def test_a_callable_picks_what_the_named_score_does(name, features):
    def wrapped(predictor, training, test):
        return getattr(score, name)(predictor, training, test)

    by_name, by_callable = (
        steps(
            DISCRETE.started(),
            lambda rows: np.sin(rows),
            2,
            1 if name == "UCB" else 3,
            score=mode,
            num_rand_basis=features,
        )
        for mode in (name, wrapped)
    )
    assert_array_equal(by_callable, by_name)


@pytest.mark.parametrize("unit", [1e-300, -1e-9, 1, 1e200])
def test_a_callable_is_maximised_whatever_its_unit(unit):
    picks = DISCRETE.started().ask(3, lambda predictor, training, test: unit * test.X[:, 0])
    assert_array_equal(picks, 8 + np.argsort(-unit * X[8:, 0])[:3])


def test_a_callable_may_rule_rows_out_with_minus_infinity():
    picks = DISCRETE.started().ask(3, lambda _, __, test: np.where(test.X[:, 0] < 0.5, test.X[:, 0], -np.inf))
    assert_array_equal(X[picks, 0], np.sort(X[8:, 0][X[8:, 0] < 0.5])[:-4:-1])


@pytest.mark.parametrize("values", [lambda n: np.zeros(n + 1), lambda n: np.full(n, np.nan), lambda n: None])
def test_a_callable_must_give_a_number_for_each_candidate(values):
    policy = DISCRETE.started()
    with pytest.raises(ValueError, match="one number for each"):
        policy.ask(1, lambda predictor, training, test: values(len(test)))
    assert not len(policy.pending)


def test_a_subclass_of_a_score_or_predictor_is_obeyed():
    class Pessimist(score.UpperConfidenceBound):
        def __call__(self, *arguments):
            return -super().__call__(*arguments)

    class Contrarian(gp.Predictor):
        def get_post_fmean(self, *arguments):
            return -super().get_post_fmean(*arguments)

    by_score, by_model = DISCRETE.started(), DISCRETE.started()
    by_model.predictor = Contrarian()
    for picks in by_score.ask(1, Pessimist(0)), by_model.ask(1, "UCB", ucb_beta=0):
        assert measure(picks) < np.quantile(bowl(X), 0.3)


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("kind", [DISCRETE, RANGE], ids=str)
@pytest.mark.parametrize("name", [None, "TS", "UCB"])
def test_a_users_predictor_drives_the_search(comm, ranks, kind, name):
    config = misc.SetConfig()
    config.search.multi_probe_num_sampling = 2
    policy = kind.started(comm=comm, config=config)
    policy.predictor = mine = Nearest()
    expected = policy.get_score(name or "EI", xs=X[8:])
    picks = policy.ask(3, name)
    assert policy.get_score(name or "EI", xs=kind.points(picks[:1])) >= expected.max() - 0.02 * kind.box
    assert distinct(picks) == 3
    policy.tell(picks, kind(picks))
    assert policy.predictor is mine
    assert_allclose(policy.get_post_fmean(kind.points(picks)), kind(picks))
