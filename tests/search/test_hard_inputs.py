"""Inputs that break other optimisers."""

import tracemalloc

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist
from searching import DISCRETE, DISCRETE_MULTI, KINDS, RANKS, X, bowl, distinct, grid, landscape, measure, steps
from threadpoolctl import threadpool_limits

from physbo_mpi import Pool, blm, misc
from physbo_mpi.search import discrete, discrete_multi

every_score = pytest.mark.parametrize("score", DISCRETE.scores)


@every_score
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_result_is_not_finite(score, bad):
    policy, best = DISCRETE.started(), bowl(X).argmax()
    policy.tell(best, bad)
    picks = steps(policy, measure, 8, score=score)[9:]
    assert best not in picks
    assert np.sort(bowl(X))[-10] <= policy.history.export_sequence_best_fx()[0][-1] < 0


def test_a_quarter_of_the_grid_always_fails():
    pool = grid(20, 20)
    values = np.where((pool > 0).all(axis=1), np.nan, bowl(pool, [-0.2, 0.4]))
    histories = [discrete.Policy(pool, rng=seed).run(values.__getitem__, 40) for seed in range(3)]
    assert np.mean([~history.valid_mask[10:] for history in histories]) < 0.2
    assert all(np.nanmax(history.fx) == np.nanmax(values) for history in histories)


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_nan_in_the_pool(comm, ranks, bad):
    pool = X.copy()
    pool[271, 1] = bad
    with pytest.raises(ValueError, match="row 271, column 1"):
        discrete.Policy(pool, comm=comm)


@every_score
@pytest.mark.parametrize("known", [0, 1, 2])
def test_hardly_any_observations_give_spread_out_picks(score, known):
    pool = grid(20, 20) * [1, 1e6]
    picks = discrete.Policy(pool, initial_data=(range(known), range(known)), rng=0).ask(6, score)
    assert pdist(pool[picks] / [1, 1e6]).min() > 0.4


def test_a_hundred_ei_steps_on_a_quadratic():
    pool = grid(1001)
    picks = steps(discrete.Policy(pool, rng=0), lambda rows: bowl(pool[rows]), 100, score="EI")
    assert 650 in picks[:15]
    assert np.median(np.abs(pool[picks[50:]] - 0.3)) < 0.2


@pytest.mark.parametrize(
    ("kind", "score", "features"),
    [(DISCRETE, None, 0), (DISCRETE, "UCB", 0), (DISCRETE, "TS", 100), (DISCRETE_MULTI, None, 0)],
    ids=str,
)
def test_units_do_not_matter(kind, score, features):
    def picks(factor=1, shift=0, unit=1, offset=0):
        policy = kind.policy(test_X=X * factor + shift, rng=0)
        return steps(policy, lambda rows: unit * kind(rows) + offset, 3, 5, score=score, num_rand_basis=features)

    plain = picks()
    for change in [(1e-9,), (1e9,), ([1e-9, 1e9],), (1, [1e7, -40]), (1, 0, 1e-9), (1, 0, 1e9), (1, 0, 1, 1e5)]:
        assert len(set(picks(*change)) & set(plain)) >= 14, change


@pytest.mark.parametrize("score", [None, "EI", "TS"])
def test_the_row_order_does_not_matter(score):
    order = np.argsort(bowl(X))
    shuffled = discrete.Policy(X[order], initial_data=(np.argsort(order)[:8], bowl(X[:8])), rng=0)
    picks = steps(shuffled, lambda rows: measure(order[rows]), 3, 2, score=score)
    assert_array_equal(order[picks], steps(DISCRETE.started(), measure, 3, 2, score=score))


@pytest.mark.parametrize(("score", "features"), [(None, 0), ("EI", 0), ("TS", 0), ("TS", 300)])
def test_the_thread_count_and_the_memory_change_no_pick(score, features):
    pool, values = landscape("numbers")

    def picks(threads, memory):
        policy = discrete.Policy(pool, initial_data=(range(150), values[:150, 0]), rng=0, memory=memory)
        with threadpool_limits(threads):
            return steps(policy, lambda rows: values[rows, 0], 3, 3, score=score, num_rand_basis=features)

    assert_array_equal(picks(1, "1GiB"), picks(2, "2MiB"))


@pytest.mark.parametrize("kind", KINDS[:3], ids=str)
@pytest.mark.parametrize("level", [0.0, 3e8])
def test_a_replicate_a_constant_column_and_equal_labels(kind, level):
    rows = np.array([0, 0, 0, 1, 2, 3])
    policy = kind.policy(test_X=np.c_[X, np.full(300, 7)], initial_data=(rows, 0 * kind(rows) + level), rng=0)
    picks = np.concatenate([policy.ask(2, score) for score in kind.scores])
    assert distinct(picks) == 10
    assert picks.max() > 50


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("score", [*DISCRETE.scores, lambda _, __, test: test.X[:, 0]])
def test_every_row_four_times(comm, ranks, score):
    pool, config = np.tile(X[:20], (4, 1)), misc.SetConfig()
    config.search.multi_probe_num_sampling = 2
    policy = discrete.Policy(pool, config, (range(6), bowl(X[:6])), comm, rng=0)
    picks = policy.ask(23, score)
    assert (distinct(pool[picks[:20]]), distinct(picks)) == (20, 23)


@every_score
def test_ask_twice_and_tell_in_reverse(score):
    policy = DISCRETE.started()
    picks = np.concatenate([policy.ask(8, score), policy.ask(8, score)])
    assert distinct(picks) == 16
    policy.tell(picks[::-1], measure(picks[::-1]))
    assert_array_equal(policy.history.chosen_actions[8:], picks[::-1])
    assert not len(policy.pending)


@pytest.mark.parametrize("score", [None, "UCB"])
def test_a_second_batch_allows_for_the_first(score):
    policy = DISCRETE.started()
    assert_array_equal(np.append(policy.ask(4, score), policy.ask(4, score)), DISCRETE.started().ask(8, score))


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize(
    ("rows", "message"), [([9, -1], "-1"), ([9, 300], "300"), ([9, 2.5], "2.5"), ([9, 10, 11], "2 values.*3 actions")]
)
def test_a_bad_tell_names_the_value_and_changes_nothing(comm, ranks, rows, message):
    policy = DISCRETE.started(comm=comm)
    with pytest.raises(ValueError, match=message):
        policy.tell(rows, [1.0, 2.0])
    assert_array_equal(policy.ask(2), DISCRETE.started().ask(2))


def test_a_row_whose_simulator_raised_is_offered_again_under_a_mask():
    policy, allowed = DISCRETE.started(), np.arange(300) >= 297
    with pytest.raises(ZeroDivisionError):
        policy.run(lambda rows: 1 / 0, 20, 3, allowed=allowed)
    assert sorted(policy.ask(3, allowed=allowed)) == [297, 298, 299]


def test_more_than_thirty_thousand_results(tmp_path):
    pool, config = np.random.default_rng(0).random((33_000, 2)), misc.SetConfig()
    config.learning.batch_size = 200
    discrete.Policy(pool, checkpoint=tmp_path).tell(np.arange(31_000), bowl(pool[:31_000]))
    policy = discrete.Policy(pool, config, checkpoint=tmp_path)
    picks = policy.ask(3, num_rand_basis=50)
    assert policy.history.total_num_search == 31_000
    assert bowl(pool[picks]).min() > -0.01


@pytest.mark.parametrize("ranks", RANKS)
@every_score
def test_the_pool_runs_out_mid_batch(comm, ranks, score):
    policy = DISCRETE.started(test_X=X[:11], comm=comm)
    assert sorted(policy.ask(5, score)) == [8, 9, 10]
    assert policy.ask(5, score).shape == (0,)
    assert len(policy.run(measure, 50, 2, score=score)) == 11


@pytest.mark.parametrize("score", [*DISCRETE.scores, "random"])
@pytest.mark.parametrize("known", [0, 20])
def test_ninety_six_wells_share_a_temperature(score, known):
    pool = grid(4, 10, 10)
    allowed, rows = pool[:, 0] == 1, np.arange(known) * 15
    policy = discrete.Policy(pool, initial_data=(rows, bowl(pool[rows])), rng=0)
    policy.config.search.multi_probe_num_sampling = 2
    first, rest = policy.ask(96, score, allowed=allowed), policy.ask(96, score, allowed=allowed)
    assert len(first) == 96
    assert sorted([*first, *rest]) == list(range(300, 400))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DISCRETE.policy().ask(1, allowed=[1, 2]), "300 rows"),
        (lambda: DISCRETE.policy().ask(-1), "-1"),
        (lambda: DISCRETE.policy().ask(1, num_rand_basis=-5), "num_rand_basis"),
        (lambda: DISCRETE.policy().run(measure, 5, 0), "batch"),
        (lambda: DISCRETE.policy(memory="lots"), "lots"),
        (lambda: DISCRETE.policy(rng="fast"), "fast"),
        (lambda: DISCRETE.policy(device="tpu"), "tpu"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("rng", [lambda: 1, lambda: np.random.SeedSequence(1), lambda: np.random.default_rng(1)])
def test_a_seeded_policy_leaves_the_global_stream_alone(rng):
    np.random.seed(0)
    for kind in KINDS:
        assert_array_equal(*(kind.started(rng=rng()).ask(1, "TS") for _ in range(2)))
    assert np.random.random() == np.random.RandomState(0).random()


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize(("known", "batch"), [(30, 20), (30, 300), (2100, 40)])
@pytest.mark.parametrize("kind", [DISCRETE, DISCRETE_MULTI], ids=str)
def test_large_default_batches_and_many_results(comm, ranks, kind, known, batch):
    pool, config = np.random.default_rng(0).random((10_000, 2)), misc.SetConfig()
    values = np.c_[bowl(pool), bowl(pool, 0.5)] if kind.several else bowl(pool)
    config.learning.batch_size = 100
    options = {"test_X": pool, "config": config, "initial_data": (range(known), values[:known]), "rng": 0}
    policy = kind.policy(comm=comm, memory="8MiB", **options)
    picks = policy.ask(batch, num_rand_basis=100 if known > 2000 else None)
    assert distinct(picks) == batch
    assert picks.min() >= known
    assert np.median(values[picks]) > np.quantile(values, 0.6)
    assert_array_equal(picks, kind.policy(**options).ask(batch, num_rand_basis=100 if known > 2000 else None))


def test_past_two_thousand_results_the_model_becomes_linear():
    pool, config = np.random.default_rng(0).random((3000, 2)), misc.SetConfig()
    config.learning.batch_size = 100
    policy = discrete.Policy(pool, config, (range(2001), bowl(pool[:2001])), rng=0)
    assert bowl(pool[policy.ask(1, "TS")]) > -0.01
    assert type(policy.predictor) is blm.Predictor


def peak_mebibytes(make, *asks):
    """The most that a policy allocates, from its construction through `ask(batch, score, features)` for each."""
    DISCRETE.started().ask(2, "TS")  # so that imports are not counted
    DISCRETE.started().ask(2)
    tracemalloc.start()
    try:
        policy = make()
        rows = policy.ask(20, "random")
        policy.tell(rows, np.sin(policy.pool.read(rows)[:, :3] @ np.ones((3, policy.history.num_objectives or 1))))
        for batch, *options in asks:
            assert len(policy.ask(batch, *options)) == batch
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_thompson_sampling_with_an_exact_gp_on_a_large_pool():
    pool = np.random.default_rng(0).random((60_000, 30))
    assert peak_mebibytes(lambda: discrete.Policy(pool, rng=0, memory="32MiB"), (4, "TS")) < 32


def test_ehvi_with_three_objectives_stays_inside_the_budget():
    pool = np.random.default_rng(0).random((100_000, 3))
    assert peak_mebibytes(lambda: discrete_multi.Policy(pool, 3, rng=0, memory="16MiB"), (1, "EHVI")) < 16


@pytest.mark.parametrize("source", ["npy", "h5", "product"])
def test_memory_follows_the_budget_and_not_the_pool(tmp_path, source):
    """The pool's rows take 31 MiB, and one float64 for each of them takes half of the budget."""
    pool = tmp_path / f"pool.{source}"
    if source == "product":
        pool = Pool.product({name: np.linspace(0, 1, 32) for name in "abcd"})
    elif source == "npy":
        np.save(pool, np.random.default_rng(0).random((2**20, 4)))
    else:
        with h5py.File(pool, "w") as file:
            file["rows"] = np.random.default_rng(0).random((2**20, 4))
    asks = (2, "TS", 32), (1, None, 0)
    assert peak_mebibytes(lambda: discrete.Policy(pool, rng=0, memory="16MiB", checkpoint=tmp_path / "run"), *asks) < 16


def test_a_billion_rows_that_are_never_stored_can_be_started():
    pool = Pool.product({f"site {at}": "ACDEFGHIKLMNPQRSTVWY" for at in range(7)})
    policy = discrete.Policy(pool, rng=0)
    picks = np.append(policy.ask(5), policy.ask(5, "random"))
    assert distinct(picks) == 10
    assert 2**28 < picks.max() < 20**7


@pytest.mark.parametrize("options", [{"num_rand_basis": 10**6}, {"ucb_beta": np.nan}], ids=str)
def test_a_refused_option_leaves_the_policy_usable(options):
    policy = DISCRETE.started()
    with pytest.raises(ValueError, match=r"1000000|nan"):
        policy.ask(1, "UCB", **options)
    assert policy.ask(1, "UCB") == DISCRETE.started().ask(1, "UCB")


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_the_pools_number_type_changes_no_pick(dtype):
    pool = (X * 250).round()
    assert_array_equal(*(steps(DISCRETE.started(test_X=each), measure, 2, 3) for each in (pool, pool.astype(dtype))))
