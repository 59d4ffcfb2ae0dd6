"""Every shortcut picks what a dense float64 computation of the same model picks."""

import copy

import dense
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.special import logsumexp
from searching import grid, landscape, steps

from physbo_mpi import Variable, misc
from physbo_mpi.gp.arithmetic import Arithmetic
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.search import discrete, discrete_multi, score, score_multi
from physbo_mpi.search.formulas import Belief, log_gain
from physbo_mpi.search.scan.block import Block
from physbo_mpi.search.scan.board import Board
from physbo_mpi.search.scan.scanner import Scanner

WEIGHTED = score_multi.WeightedUCB({"names": ["a", "b"], "directions": ["max", "min"], "weights": [0.4, 0.6]})
PROBLEMS = pytest.mark.parametrize(
    ("name", "features", "noise", "memory"),
    [
        ("numbers", 0, 0, "1GiB"),
        ("numbers", 0, 0.1, "300KiB"),
        ("numbers", 100, 0, "1MiB"),
        ("numbers", 8, 0.1, "1GiB"),
        ("categories", 0, 0, "1KiB"),
        ("sequences", 0, 0.1, "1GiB"),
        ("sequences", 100, 0, "1GiB"),
        ("molecules", 0, 0, "1GiB"),
        ("molecules", 60, 0.1, "1MiB"),
    ],
)


def started(name, noise, several=False, count=25, **options):
    pool, values = landscape(name)
    rng, config = np.random.default_rng(0), misc.SetConfig()
    values = (values + noise * rng.standard_normal(values.shape))[:, slice(None) if several else 0]
    rows, config.search.multi_probe_num_sampling = rng.permutation(len(pool))[:count], 4
    options |= {"initial_data": (rows, values[rows]), "rng": 0, "config": config}
    return discrete_multi.Policy(pool, 2, **options) if several else discrete.Policy(pool, **options), values


def watch(monkeypatch, owner, name):
    """The arguments and result of each later call."""
    calls, original = [], getattr(owner, name)

    def watched(*arguments):
        calls.append((*arguments, original(*arguments)))
        return calls[-1][-1]

    monkeypatch.setattr(owner, name, watched)
    return calls


def assert_best(scores, pick, taken):
    best = np.delete(scores, taken).max()
    assert pick not in taken
    assert scores[pick] >= best - 1e-5 * (1e-2 + abs(best))


def follow(policy, values, mode, features, reference):
    """Ask for single rows, batches and more while some are pending, and hold each pick to `reference(earlier)`."""
    for step, (batch, told) in enumerate([(1, 1), (1, 1), (3, 1), (1, 3)]):
        waiting = policy.pending.tolist()
        picks = policy.ask(batch, mode, features, fit=not step).tolist()
        scores = reference(waiting, picks)
        for at, pick in enumerate(picks):
            assert_best(next(scores), pick, [*policy.history.chosen_actions, *waiting, *picks[:at]])
        rows = policy.pending[::-1][:told]
        policy.tell(rows, values[rows])


@PROBLEMS
@pytest.mark.parametrize("mode", ["EI", "PI", "UCB"])
def test_moment_scores(monkeypatch, name, features, noise, memory, mode):
    policy, values = started(name, noise, memory=memory)
    fantasies, Z = watch(monkeypatch, Posterior, "fantasise"), policy.test.X

    def reference(waiting, picks):
        surprises = [call[2] for call in fantasies]
        fantasies.clear()
        predictor, rows, t = policy.predictor, policy.history.chosen_actions.tolist(), policy.training.t.T
        for at, row in enumerate(waiting + picks):
            mean, variance = dense.posterior(predictor, Z[rows], t, Z)
            if at >= len(waiting):
                gap, deviation = mean - mean[:, rows].max(axis=1)[:, None], np.sqrt(np.maximum(variance, 1e-30))
                if mode == "UCB":
                    yield mean.mean(axis=0) + deviation
                else:
                    formula = dense.log_improvement if mode == "EI" else dense.log_probability
                    yield logsumexp(formula(gap, deviation), axis=0)
            imagined = mean[:, row] + surprises[at] * np.sqrt(variance[row] + dense.noise(predictor.model))
            rows, t = [*rows, row], np.column_stack([np.broadcast_to(t, (len(imagined), len(rows))), imagined])

    follow(policy, values, mode, features, reference)


@PROBLEMS
def test_thompson_sampling(monkeypatch, name, features, noise, memory):
    policy, values = started(name, noise, memory=memory)
    calls = watch(monkeypatch, score, "share_samples")

    def reference(waiting, picks):
        for sample in calls[-1][-1]:
            yield score.ThompsonSampling().with_sample(sample)(policy.predictor, policy.training, policy.test)

    follow(policy, values, "TS", features, reference)


@PROBLEMS
@pytest.mark.parametrize("mode", ["EHVI", "HVPI", "UCB"])
def test_scores_of_several_objectives(name, features, noise, memory, mode):
    policy, values = started(name, noise, several=True, memory=memory)
    Z = policy.test.X

    def reference(waiting, picks):
        rows, t, pareto = (
            policy.history.chosen_actions.tolist(),
            policy.training.t,
            copy.deepcopy(policy.history.pareto),
        )
        pareto.reference_min, pareto.reference_max = pareto.reference_min, pareto.reference_max
        for at, row in enumerate(waiting + picks):
            pairs = [dense.posterior(model, Z[rows], t[:, k], Z) for k, model in enumerate(policy.predictor_list)]
            mean, variance = np.transpose(pairs, (1, 2, 0))
            deviation = np.sqrt(np.maximum(variance, 1e-30))
            if at >= len(waiting) and mode == "UCB":
                yield (mean * [1, -1] + 2 * deviation) @ [0.4, 0.6]
            elif at >= len(waiting):
                scores = getattr(score_multi, mode)(mean, deviation, pareto)
                if np.delete(scores, rows).max() == 0:
                    scores = score_multi.EHVI(mean, deviation, pareto)
                yield np.log(scores + 1e-300)
            rows, t = [*rows, row], np.vstack([t, mean[row]])
            pareto.update_front(np.maximum(mean[row], pareto.reference_min))

    follow(policy, values, WEIGHTED if mode == "UCB" else mode, features, reference)


@pytest.mark.parametrize(("features", "memory"), [(0, "1GiB"), (100, "1GiB"), (0, "1MiB")])
def test_caches_do_not_drift_over_many_steps_between_fits(features, memory):
    policy, values = started("numbers", 0, memory=memory)
    for step in range(75):
        (pick,) = policy.ask(1, "EI", features, fit=not step)
        if step % 6 == 2:
            rows = policy.history.chosen_actions
            mean, variance = dense.posterior(policy.predictor, policy.training.X, values[rows], policy.test.X)
            assert_best(dense.log_improvement(mean - mean[rows].max(), np.sqrt(np.abs(variance))), pick, rows)
        policy.tell(pick, values[pick])


def score_every_row(scanner, acquisition, depth, where, salt):
    rows = where.open(slice(scanner.shard.start, scanner.shard.stop))
    rows = rows[[x.tobytes() not in where.copies for x in scanner.shard.read(rows)]]
    board = Board(acquisition.columns, depth, salt)
    board.add(acquisition.exactly(scanner.shard.read(rows)), rows)
    return board


@pytest.mark.parametrize("name", ["numbers", "sequences"])
@pytest.mark.parametrize(("several", "mode"), [(False, None), (True, None), (True, "TS")])
def test_screening_changes_no_pick_of_the_default_search_with_failures(monkeypatch, name, several, mode):
    def search():
        policy, values = started(name, 0, several)
        values[::7] = np.nan
        return steps(policy, values.__getitem__, 4, 3, score=mode)

    screened = search()
    monkeypatch.setattr(Scanner, "top", score_every_row)
    assert_array_equal(screened, search())


@pytest.mark.parametrize("mode", [None, "EI", "PI", "UCB"])
def test_exact_ties_are_broken_by_the_seed_and_not_by_the_row_order(mode):
    pool = grid(9, 9)
    values, corners = -np.square(pool).sum(axis=1), [0, 8, 72, 80, 40]

    def picks(seed, memory="1GiB"):
        policy = discrete.Policy(pool, initial_data=(corners, values[corners]), rng=seed, memory=memory)
        return steps(policy, values.__getitem__, 3, score=mode)[5:]

    assert_array_equal(picks(0), picks(0, "1KiB"))
    assert len({picks(seed)[0] for seed in range(6)}) > 1


@pytest.mark.parametrize("name", ["numbers", "categories", "sequences", "molecules"])
@pytest.mark.parametrize("features", [0, 100])
@pytest.mark.parametrize("several", [False, True])
def test_block_bounds_never_fall_below_the_exact_scores(monkeypatch, name, features, several):
    policy, values = started(name, 0, several, count=90)
    calls = watch(monkeypatch, Scanner, "top")
    for mode in ["EHVI", "HVPI", "UCB", "TS"] if several else ["EI", "PI", "UCB", "TS"]:
        steps(policy, values.__getitem__, 1, 2, score=mode, num_rand_basis=features, fit=False)
    size = min(len(values), 400)
    for scanner, acquisition, *_ in calls:
        exact = acquisition.exactly(policy.test.X[:size])
        for dtype in (np.float32, np.float64):
            block = Block(scanner.shard, slice(0, size), Arithmetic(dtype))
            block.plan(acquisition.bases(), True, True)
            bounds, tighten = acquisition.bounds(block)
            assert (bounds >= exact).all()
            assert tighten is None or (tighten(np.arange(size)) >= exact).all()


MODES = {
    "default": (False, None),
    "EI": (False, "EI"),
    "PI": (False, "PI"),
    "lower bound": (False, score.UpperConfidenceBound(-1.0)),
    "default for two": (True, None),
    "weighted UCB": (True, WEIGHTED),
    "EHVI": (True, "EHVI"),
    "HVPI": (True, "HVPI"),
}


@pytest.fixture(scope="module", params=MODES.values(), ids=MODES)
def acquisitions(request):
    """What a policy that has seen a failure maximises for the first and the second pick of a batch."""
    several, mode = request.param
    policy, values = started("numbers", 0.1, several)
    policy.tell([0], values[[0]] * np.nan)
    with pytest.MonkeyPatch.context() as monkeypatch:
        calls = watch(monkeypatch, Scanner, "top")
        policy.ask(2, mode)
    return calls[0][1], calls[-1][1]


@given(seed=st.integers(0, 2**32), dtype=st.sampled_from([np.float32, np.float64]), slack=st.sampled_from([1e-5, 0.1]))
def test_rough_and_tight_bounds_never_fall_below_the_score(acquisitions, seed, dtype, slack):
    rng = np.random.default_rng(seed)
    formula, models = acquisitions[seed % 2].formula, acquisitions[seed % 2].posteriors
    exact, vague = [], []
    for model in models:
        mean, variance = rng.uniform(-4, 4, (len(model.z), 200)), 10 ** rng.uniform(-12, 0, 200)
        errors = slack * rng.uniform(-0.8, 0.8, (2, 200))
        exact.append(Belief(mean, variance))
        vague.append(Belief(mean + errors[0], variance + errors[1], slack, slack))
    scores = formula(models, exact)
    rounded = [Belief(mean.astype(dtype), variance.astype(dtype), *slacks) for mean, variance, *slacks in vague]
    assert (formula(models, vague) >= scores - 1e-12).all()
    assert (formula.rough(models, rounded) >= scores).all()


def test_log_ei_stays_accurate_where_ei_underflows():
    z = np.concatenate([-np.logspace(7, -3, 300), np.logspace(-3, 3, 100)])
    assert log_gain(z) == pytest.approx(dense.log_improvement(z, 1.0), rel=1e-8)


def test_without_fantasies_a_batch_is_the_best_scores():
    policy, _ = started("numbers", 0.1)
    policy.config.search.multi_probe_num_sampling = 0
    rows, scores = policy.actions, policy.get_score("EI")
    assert_array_equal(policy.ask(5, "EI"), rows[np.argsort(-scores)[:5]])


@pytest.mark.parametrize("mode", [score.ExpectedImprovement(0.5), score.ProbabilityOfImprovement(1.2)])
def test_a_given_fmax_is_in_the_users_units(mode):
    policy, _ = started("numbers", 0.1)
    (pick,) = policy.ask(1, mode)
    assert_best(mode(policy.predictor, policy.training, Variable(policy.test.X)), pick, policy.history.chosen_actions)
