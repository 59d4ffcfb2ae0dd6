import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest


def filled(rows):
    return [row | {"yield": row["truth"]} for row in rows]


def exported(cli, folder="lab"):
    return [(row["id"], row["yield"]) for row in cli("export", folder).rows]


def test_results_are_matched_by_id_and_count_once(cli, lab, write, counts):
    rows = cli("ask", lab, "-n", 8).rows + cli("ask", lab, "-n", 8).rows
    assert len({row["id"] for row in rows}) == 16 and counts() == (0, 0, 16)
    assert list(rows[0]) == ["id", "heat", "time", "solvent", "truth", "predicted_yield", "deviation_yield", "yield"]
    told = filled(rows)[::-1]
    told[0]["yield"], told[1]["yield"] = "", "Failed"
    for _ in range(2):
        cli("tell", lab, write("results.csv", told))
        assert counts() == (15, 1, 1)
    assert all(
        row["yield"] == "failed" or float(row["yield"]) == float(row["truth"]) for row in cli("export", lab).rows
    )
    assert cli("ask", lab, "--pending").rows == rows[-1:]


def test_predictions_are_in_the_users_units_and_kept(cli, write, grid):
    rows = [row | {"yield": row["yield"] if at % 3 == 0 else ""} for at, row in enumerate(grid)]
    cli("init", "lab", "--pool", write("pool.csv", rows), "--objective", "yield:min")
    asked = cli("ask", "lab", "-n", 6).rows
    truth = [grid[int(row["id"])]["yield"] for row in asked]
    assert np.mean(truth) < 75 and all(float(row["deviation_yield"]) > 0 for row in asked)
    assert np.allclose([float(row["predicted_yield"]) for row in asked], truth, atol=10)
    cli("tell", "lab", write("results.csv", [row | {"yield": t} for row, t in zip(asked, truth, strict=True)]))
    assert [row["predicted_yield"] for row in cli("export", "lab").rows[-6:]] == [r["predicted_yield"] for r in asked]
    status = cli("status", "lab", "--json").json
    assert status["best"]["yield"]["value"] == 46 and status["rank_correlation"]["yield"][0] > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"yield": "4o.5"}, "column 'yield' (line 4 of results.csv) is '4o.5'"),
        ({"id": "120"}, "no row with that id"),
        ({"id": "-1"}, "'-1'"),
        ({"id": ""}, "needs the id"),
        ({"heat": "555"}, "sorted whole"),
        ({"solvent": "oil"}, "'oil'"),
    ],
)
def test_one_bad_cell_records_nothing(cli, lab, write, counts, change, cause):
    rows = filled(cli("ask", lab, "-n", 4).rows)
    rows[2] |= change
    assert cause in cli("tell", lab, write("results.csv", rows), status=1).err
    assert counts() == (0, 0, 4)


def test_replicates_and_corrections(cli, lab, write):
    def tell(values, *options, **expected):
        return cli("tell", lab, write("r.csv", [{"id": 5, "yield": value} for value in values]), *options, **expected)

    assert "2 times" in tell([1, 2], status=1).err
    tell([1])
    assert "--correct" in tell([2], status=1).err
    for _ in range(2):
        tell([2], "--correct")
        assert exported(cli) == [("5", "2.0")]
    for _ in range(2):
        tell([3], "--replicate")
        assert exported(cli) == [("5", "2.0"), ("5", "3.0")]
    assert "each of its results" in tell([4], "--correct", status=1).err
    tell([2, "failed"], "--correct")
    tell([2, 2], "--replicate")
    assert exported(cli) == [("5", "2.0"), ("5", "failed"), ("5", "2.0")]


def test_release(cli, lab, counts):
    first, *_ = cli("ask", lab, "-n", 3).rows
    cli("release", lab, first["id"])
    assert "not pending" in cli("release", lab, first["id"], status=1).err and counts() == (0, 0, 2)
    cli("release", lab, "--all")
    assert counts() == (0, 0, 0)


def test_filters(cli, lab):
    conditions = "solvent=THF", "heat=20", "Heat = 70.0", "time<=2"
    reply = cli("ask", lab, "-n", 96, *(f"--where={condition}" for condition in conditions))
    assert {(row["solvent"], row["heat"], row["time"]) for row in reply.rows} == {
        ("THF", heat, time) for heat in ("20", "70") for time in "012"
    }
    assert "only 6 rows" in reply.err
    for condition, cause in ("solvent=oil", "no row"), ("heat", "COLUMN=VALUE"), ("heat>hot", "needs a number"):
        assert cause in cli("ask", lab, "--where", condition, status=1).err


def test_own_ids_and_text_that_looks_like_formulas_or_markup(cli, write, counts):
    texts = ["=1+1", "@SUM(A1)", "[bold]x[/red]", "<script>alert(1)</script>", "\x1b[2Jx", "$\\frac$"]
    rows = [{"ID": f"-a{at}", "=cmd": texts[at % 6], "$x^$": -at / 7} for at in range(12)]
    cli("init", "lab", "--pool", write("pool.csv", rows), "--objective", "<b>:max")
    asked = cli("ask", "lab", "-n", 11).rows
    assert {"'=1+1", "'@SUM(A1)"} <= {row["'=cmd"] for row in asked} and all(row["id"][:2] == "'-" for row in asked)
    results = [row | {"<b>": int(row["id"][3:]) % 6 == 4, "$x^$": f"{float(row['$x^$']):.2f}"} for row in asked]
    results = [row | {"<b>": int(row["<b>"]), "id": row["id"][at % 2 :]} for at, row in enumerate(results)]
    out = cli("tell", "lab", write("results.csv", results)).out
    assert "\x1b" not in out and "\\x1b[2Jx" in out and counts() == (11, 0, 0)
    (left,) = {row["ID"] for row in rows} - {row["id"][1:] for row in asked}
    cli("tell", "lab", write("more.csv", [{"id": left, "<b>": 0}]))
    cli("report", "lab")
    page = Path("lab/report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>," not in page


def test_a_workbook_and_a_european_csv(cli, lab, counts):
    table = pd.DataFrame(cli("ask", lab, "-n", 4).rows).assign(**{"yield": [1.5, 2.25, 3.0, None]})
    table.to_excel("results.xlsx", index=False)
    table.to_csv("results.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    cli("tell", lab, "results.xlsx")
    assert "3 known already" in cli("tell", lab, "results.csv").out and counts() == (3, 0, 1)


def test_several_objectives(cli, write, grid, counts):
    rows = [
        row | {"yield": "nan", "cost": "nan"} if at % 7 else row | {"cost": row["heat"]} for at, row in enumerate(grid)
    ]
    write("pool.csv", rows)
    cheapest = {}
    for folder, weights in ("lab", ("", "")), ("thrifty", (":0.01", ":0.99")), ("lavish", (":0.99", ":0.01")):
        objectives = f"--objective=yield:max{weights[0]}", f"--objective=cost:min{weights[1]}"
        cli("init", folder, "--pool", "pool.csv", *objectives)
        cheapest[folder] = cli("ask", folder, "-n", 3).rows
    assert max(int(row["heat"]) for row in cheapest["thrifty"]) < min(int(row["heat"]) for row in cheapest["lavish"])
    cells = {"yield": 200, "cost": -1}, {"yield": 5}, {"cost": "failed"}
    reply = cli("tell", "lab", write("r.csv", [a | b for a, b in zip(cheapest["lab"], cells, strict=True)]))
    assert "every objective" in reply.err and counts() == (20, 1, 1)
    assert cli("status", "lab", "--json").json["front"] == [cheapest["lab"][0]["id"]]
    cli("report", "lab")
    assert "<h2>Pareto front" in Path("lab/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"yield": "1O"}, "row 3, column 'yield'"), ({"heat": ""}, "row 3, column 'heat'"), ({"id": 2}, "one of its own")],
)
def test_a_failed_init_leaves_nothing(cli, write, grid, change, cause):
    rows = [{"id": at} | row for at, row in enumerate(grid)]
    rows[3] |= change
    assert cause in cli("init", "lab", "--pool", write("pool.csv", rows), "--objective", "yield:max", status=1).err
    assert not Path("lab").exists()


def test_the_folder_is_protected(cli, lab, counts):
    assert "already" in cli("init", lab, "--pool", "pool.csv", "--objective", "yield:max", status=1).err
    assert "not a campaign" in cli("status", "elsewhere", status=1).err
    Path("pool.csv").unlink()
    cli("ask", Path(lab).rename("moved"))
    header, *lines = Path("moved/pool/pool.csv").read_text().splitlines()
    Path("moved/pool/pool.csv").write_text("\n".join([header, *reversed(lines)]))
    assert "another order" in cli("ask", "moved", status=1).err
    Path("moved/pool/pool.csv").unlink()
    assert counts("moved") == (0, 0, 1)
    settings = Path("moved/campaign.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"format": 2}))
    assert "upgrade" in cli("status", "moved", status=1).err


def test_an_ask_that_was_killed_before_its_note(cli, lab):
    rows = cli("ask", lab, "-n", 3).rows
    Path("lab/rows.log").write_bytes(Path("lab/rows.log").read_bytes()[:30])
    assert cli("ask", lab, "--pending").rows == rows


def test_an_alsebo_folder(cli, counts):
    from physbo_mpi import training_space

    Path("exp").mkdir()
    space = pd.DataFrame(np.random.default_rng(0).random((30, 4))).assign(seq_id=[f"MK{'A' * n}" for n in range(30)])
    space.to_csv("exp/seq_space.csv", index=False)
    training_space.sample_initial_training_sequnces("exp", 6, "PCA")
    objectives = "--objective=glow:max:0.7", "--objective=cost:min:0.3"
    cli("init", "early", "--pool", "exp", *objectives)
    design = pd.read_csv("exp/training_seqs.csv")["seq_id"]
    assert {row["seq_id"] for row in cli("ask", "early", "--pending").rows} == set(design)
    values = [[1, 6], [2, 5], [3, 4], [4, 3], [5, 2], [np.nan, 1]]
    config = {"names": ["glow", "cost"], "directions": ["max", "min"]}
    training_space.generate_sequence_training_file("exp", config, values)
    cli("init", "exp", "--pool", "exp", *objectives)
    assert counts("exp") == (6, 1, 0)
    assert cli("status", "exp", "--json").json["best"]["cost"]["row"]["seq_id"] == design[4]
    assert not {row["seq_id"] for row in cli("ask", "exp", "-n", 5).rows} & set(design)


@pytest.mark.parametrize("name", ["pool.h5", "pool.parquet", "pool.npy", "pool.fasta"])
def test_other_kinds_of_pool(cli, write, grid, counts, name):
    table = pd.DataFrame(grid)
    table.loc[6:, "yield"] = np.nan
    table.to_csv("pool.csv", index=False)
    table.to_parquet("pool.parquet")
    np.save("pool.npy", table[["heat", "time"]])
    Path("pool.fasta").write_text("".join(f">{a}\nMK{a}V\n" for a in "ACDEFGHIKL"))
    assert "120 candidates" in cli("convert", "pool.csv", "pool.h5", "--exclude", "yield").out
    cli("init", "lab", "--pool", name, "--objective", "yield:max")
    cli("tell", "lab", write("r.csv", [row | {"yield": 1} for row in cli("ask", "lab", "-n", 2).rows]))
    assert counts() == (8 if name in ("pool.h5", "pool.parquet") else 2, 0, 0)


def test_exports(cli, lab, write):
    cli("tell", lab, write("r.csv", [{"id": 76, "yield": 0.1 + 0.2}, {"id": 3, "yield": "failed"}]))
    cli("export", lab, "out.h5")
    with h5py.File("out.h5") as file:
        assert file["solvent"].asstr()[:].tolist() == ["THF", "water"] and file["heat"][:].tolist() == [60, 0]
        np.testing.assert_array_equal(file["yield"], [0.1 + 0.2, np.nan])
    cli("export", lab, "out.csv")
    assert "2 known already" in cli("tell", lab, "out.csv").out
    assert "--force" in cli("export", lab, "out.csv", status=1).err


def test_real_part_measured_pools(cli, data, counts):
    cli("init", "nimo", "--pool", data / "nimo_candidates.csv", "--objective", "objective:max")
    edbo = "--pool", data / "edboplus_round7.csv", "--objective", "yield:max"
    assert "'ee'" in cli("init", "edbo", *edbo, status=1).err
    lines = cli("init", "edbo", *edbo, "--objective", "ee:max").out.splitlines()
    assert "not an input" in next(line for line in lines if "priority" in line)
    assert (counts("nimo"), counts("edbo")) == ((3, 0, 0), (21, 0, 0))
    assert all(int(row["id"]) < 1707 for row in cli("ask", "edbo", "-n", 3).rows)


def test_a_campaign_on_ranks(cli, lab, write, launch):
    def on_ranks(*arguments):
        return launch("-m", "physbo_mpi", *arguments, ranks=2)

    on_ranks("init", "twin", "--pool", "pool.csv", "--objective", "yield:max", "--exclude", "truth").check_returncode()
    write("r.csv", filled(cli("ask", lab, "-n", 8).rows))
    cli("tell", lab, "r.csv")
    assert on_ranks("tell", "twin", "r.csv").stdout.count("Recorded 8") == 1
    assert on_ranks("ask", "twin", "-n", 4).stdout == cli("ask", lab, "-n", 4).out
    refused = on_ranks("tell", "twin", write("bad.csv", [{"id": 1, "yield": "x"}]))
    assert refused.returncode == 1 and refused.stderr.count("error:") == 1 and "Traceback" not in refused.stderr


@pytest.mark.parametrize(
    ("ids", "typed", "meant"),
    [
        (["1.1", "1.10", "1.2a"], "1.10", "1.10"),
        (["1.1", "1.10", "2.5"], "1.10", "1.10"),
        (["2E3", "2000", "2A3"], "2E3", "2E3"),
        (["9007199254740992", "9007199254740993", "5"], "9007199254740993", "9007199254740993"),
        (["11", "12", "13"], "12.0", "12"),
    ],
)
def test_an_id_that_looks_like_a_number_keeps_its_row(cli, write, ids, typed, meant):
    pool = write("pool.csv", [{"id": name, "heat": at} for at, name in enumerate(ids)])
    cli("init", "lab", "--pool", pool, "--objective", "yield:max")
    lines = [{"id": typed, "yield": 5, "note": ""}, {"id": "", "yield": "", "note": "plate ok"}]
    cli("tell", "lab", write("results.csv", lines))
    assert [(row["id"], int(row["heat"])) for row in cli("export", "lab").rows] == [(meant, ids.index(meant))]
