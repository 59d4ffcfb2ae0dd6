import json

import numpy as np
import pandas as pd
import pytest


def replay(cli, name, *options, objective="yield:max", **expected):
    return cli("replay", name, "--objective", objective, "--budget", 20, *options, **expected)


def test_the_figures_are_those_of_the_picks(cli, write, grid):
    result = replay(cli, write("grid.csv", grid), "--batch", 4, "--json").json
    assert len(set(result["picks"])) == 20 and len(result["rounds"]) == 5
    for summary in result["rounds"]:
        best = max(grid[row]["yield"] for row in result["picks"][: summary["evaluated"]])
        entry = summary["objectives"]["yield"]
        assert (entry["best"], entry["regret"], entry["recall"]) == (best, 100 - best, best == 100)
        assert entry["direction"] == "max" and summary["diversity"] > 0
    assert result["objectives"]["yield"]["row"] == 76
    assert result["objectives"]["yield"]["rank_correlation"] > 0.3
    assert result["random"]["objectives"]["yield"]["best"] < 100


def test_labels_that_were_not_asked_for_change_nothing(cli, write, grid):
    picks = replay(cli, write("a.csv", grid), "--json").json["picks"]
    altered = [row if at in picks else row | {"yield": 1000 + at} for at, row in enumerate(grid)]
    assert replay(cli, write("b.csv", altered), "--json").json["picks"] == picks


def test_each_round_shows_its_direction(cli, write, grid):
    out = replay(cli, write("grid.csv", grid), objective="yield:min").out
    assert out.count("min yield") == 4 and "lowest yield  46" in out and "random picks" in out


def test_a_second_label_does_not_leak_silently(cli, write, grid):
    name = write("grid.csv", [row | {"purity": row["yield"] / 2} for row in grid])
    assert "'purity'" in replay(cli, name).err
    reply = replay(cli, name, "--exclude", "purity")
    assert not reply.err and "not an input" in reply.out


@pytest.mark.parametrize("weights", [("", ""), (":0.8", ":0.2")])
def test_several_objectives_reach_the_whole_hypervolume(cli, write, grid, weights):
    name = write("grid.csv", [row | {"cost": row["heat"] + row["time"]} for row in grid[:18]])
    options = "--objective", f"cost:min{weights[1]}", "--batch", 6, "--json"
    result = replay(cli, name, *options, objective=f"yield:max{weights[0]}").json
    volumes = [summary["hypervolume"] for summary in result["rounds"]]
    assert result["evaluated"] == 18 and volumes == sorted(volumes) and volumes[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--objective", "purity:max"], "no column 'purity'"),
        (["--objective", "heat:up"], "'max' or 'min'"),
        (["--score", "best"], "BEST"),
        (["--memory", "lots"], "memory"),
        (["--device", "abacus"], "abacus"),
    ],
)
def test_bad_options_name_their_cause(cli, write, grid, options, cause):
    assert cause in replay(cli, write("grid.csv", grid), *options, status=1).err


def test_a_missing_label_is_named_and_a_failed_one_is_not(cli, write, grid):
    grid[7]["yield"] = ""
    assert "row 7, column 'yield'" in replay(cli, write("grid.csv", grid), status=1).err
    grid[7]["yield"] = "failed"
    assert replay(cli, write("grid.csv", grid[:12]), "--json").json["objectives"]["yield"]["regret"] == 0


def test_a_line_of_totals_is_not_a_candidate(cli, write, grid):
    name = write("grid.csv", [*grid, {"heat": 5400, "time": 300, "solvent": "Total", "yield": 9000}])
    assert "row 120" in replay(cli, name, status=1).err
    assert "totals" in cli("init", "lab", "--pool", name, "--objective", "yield:max", status=1).err


def test_ranks_print_the_same_picks_once(cli, write, grid, launch):
    arguments = "replay", write("grid.csv", grid), "--objective", "yield:max", "--budget", 20, "--json"
    parallel, serial = json.loads(launch("-m", "physbo_mpi", *arguments, ranks=2).stdout), cli(*arguments).json
    assert parallel | {"seconds": 0} == serial | {"seconds": 0}


def test_the_demo_beats_random_picks(cli):
    line = next(line for line in cli("demo", "--save", "screen.csv").out.splitlines() if "highest yield" in line)
    found, random, best = map(float, line.split()[2:])
    assert random < found > 0.95 * best
    assert "exists" in cli("demo", "--save", "screen.csv", status=1).err


@pytest.mark.parametrize(
    ("name", "objective"), [("grain_boundary.csv", "gb_energy:min"), ("direct_arylation.csv", "yield:max")]
)
def test_real_pools(cli, data, name, objective):
    result = cli("replay", data / name, "--objective", objective, "--budget", 80, "--batch", 4, "--json").json
    (column, direction), top = objective.split(":"), result["candidates"] // 100
    labels, entry = pd.read_csv(data / name)[column], result["objectives"][column]
    assert entry["best"] == pytest.approx(labels[result["picks"]].agg(direction))
    assert entry["regret"] == pytest.approx(abs(labels.agg(direction) - entry["best"]))
    assert entry["recall"] == min(
        1, (labels.rank(method="min", ascending=direction == "min")[result["picks"]] <= top).sum() / top
    )


def test_sequences_are_compared_by_edit_distance(cli, write):
    rows = [{"sequence": f"MK{a}V", "yield": at} for at, a in enumerate("ACDEFGHIKL")]
    rounds = replay(cli, write("s.csv", rows), "--batch", 5, "--json").json["rounds"]
    assert np.allclose([summary["diversity"] for summary in rounds], 0.25)
