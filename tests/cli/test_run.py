import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ECHO = "echo {truth}"


def script(body, name="sim"):
    Path(name).write_text(f"#!/bin/sh\n{body}\n")
    Path(name).chmod(0o755)
    return f"./{name} {{id}} {{truth}}"


def history(cli, folder="lab"):
    return [(row["id"], row["yield"]) for row in cli("export", folder).rows]


def until(done):
    deadline = time.monotonic() + 60
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state) and not state.startswith("Z")


def test_the_budget_is_a_total_and_a_restart_changes_nothing(cli, lab):
    shutil.copytree(lab, "twin")
    assert "Highest yield: 100 at id 76" in cli("run", lab, "--command", ECHO, "--budget", 20).out
    for budget in 7, 20, 3:
        cli("run", "twin", "--command", ECHO, "--budget", budget)
    assert history(cli) == history(cli, "twin") and len(history(cli)) == 20
    assert all(row["predicted_yield"] for row in cli("export", lab).rows[5:])


def test_values_are_single_arguments_and_never_reach_a_shell(cli, write, counts):
    texts = ["a b", "$(touch made)", "; touch made", "it's {x}", "*"]
    cli("init", "lab", "--pool", write("pool.csv", [{"the text": t} for t in texts]), "--objective", "yield:max")
    script('printf %s "$1" >got; echo chatter; echo $#; echo')
    assert "no rows are left" in cli("run", "lab", "--command", "./sim {the text} {{}}", "--budget", 9).err
    assert [Path(f"lab/evaluations/{row}/got").read_text() for row in range(5)] == texts
    assert {value for _, value in history(cli)} == {"2.0"} and not list(Path().rglob("made"))


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("body", ["echo no licence >&2; exit 3", "echo no licence"])
def test_a_command_that_always_fails_costs_nothing(cli, lab, counts, body, workers):
    reply = cli("run", lab, "--command", script(body), "--budget", 50, "--workers", workers, status=1)
    assert "no licence" in reply.err and counts() == (0, 0, 0)
    assert 5 <= len(list(Path("lab/evaluations").iterdir())) <= 6
    cli("run", lab, "--command", script("echo $2"), "--budget", 6)
    cli("run", lab, "--command", "false", "--budget", 8, status=1)
    assert counts() == (6, 0, 0)


def test_a_command_that_breaks_later_stops_too(cli, lab, counts):
    cli("run", lab, "--command", script("echo $2"), "--budget", 2)
    cli("run", lab, "--command", script("exit 1"), "--budget", 50, "--max-failures", 1, status=1)
    assert counts() == (6, 4, 0)


@pytest.mark.parametrize("how", [[], ["--workers", 3], ["--workers", 3, "--spread"]])
def test_a_failure_or_a_hang_costs_one_row(cli, lab, counts, how):
    bad, hung, _ = (row["id"] for row in cli("ask", lab, "-n", 3).rows)
    command = script(
        f"case $1 in {bad}) echo '<b>oh' >&2; exit 3;; {hung}) sleep 99 & echo $! >pid; wait;; esac; echo $2"
    )
    cli("run", lab, "--command", command, "--budget", 8, "--timeout", 1, *how)
    assert counts() == (8, 2, 0) and {row for row, value in history(cli) if value == "failed"} == {bad, hung}
    outcome = json.loads(Path(f"lab/evaluations/{bad}/outcome.json").read_text())
    assert (outcome["status"], outcome["stderr"]) == (3, "<b>oh")
    until(lambda: not alive(int(Path(f"lab/evaluations/{hung}/pid").read_text())))
    if not how:
        cli("report", lab)
        assert all(part in Path("lab/report.html").read_text() for part in ("&lt;b&gt;oh", "past the timeout"))


def test_a_function_of_several_objectives(cli, write, grid):
    write("pool.csv", grid)
    cli("init", "lab", "--pool", "pool.csv", "--objective=a:max", "--objective=b:min", "--exclude=yield")
    Path("model.py").write_text(
        "def named(row):\n    print('busy', end='')\n    return {'b': row['time'] + 1, 'a': row['heat']}\n"
        "def listed(row):\n    return row['heat'], row['time'] + 1\n"
    )
    cli("run", "lab", "--function", "model.py:named", "--budget", 2)
    cli("run", "lab", "--function", "model:listed", "--budget", 4)
    rows = cli("export", "lab").rows
    assert [(float(r["a"]), float(r["b"])) for r in rows] == [(int(r["heat"]), int(r["time"]) + 1) for r in rows]
    assert "no attribute" in cli("run", "lab", "--function", "model:lost", "--budget", 5, status=1).err


@pytest.mark.parametrize(
    ("command", "cause"),
    [("echo {hot}", "no column 'hot'"), ("echo 1 | cat", "shell"), ("no-such {heat}", "missing"), ("echo '", "quot")],
)
def test_a_bad_command_is_refused_before_any_pick(cli, lab, counts, command, cause):
    assert cause in cli("run", lab, "--command", command, "--budget", 5, status=1).err
    assert counts() == (0, 0, 0)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGUSR1, 75), (signal.SIGTERM, 75), (signal.SIGKILL, -9)])
def test_stopped_with_3_of_8_results_in(cli, lab, counts, number, status):
    ids = [row["id"] for row in cli("ask", lab, "-n", 8).rows]
    hang = f"case $1 in {'|'.join(ids[3:])}) [ -e ../../../go ] || {{ echo $$ >p; mv p pid; exec sleep 99; }};; esac"
    arguments = ["run", lab, "--command", script(f"{hang}; echo $2"), "--budget", "8", "--workers", "8"]
    with subprocess.Popen([sys.executable, "-m", "physbo_mpi", *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: counts() == (3, 0, 5) and len(list(Path(lab).rglob("pid"))) == 5)
            assert "another process" in cli("ask", lab, status=1).err
            assert len(history(cli)) == 3
        finally:
            process.send_signal(number)
    left = [pid for path in Path(lab).rglob("pid") if alive(pid := int(path.read_text()))]
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    assert process.returncode == status and counts() == (3, 0, 5) and (not left or number == signal.SIGKILL)
    Path("go").touch()
    cli(*arguments)
    assert counts() == (8, 0, 0) and sorted(row for row, _ in history(cli)) == sorted(ids)


def test_ranks_share_the_evaluations_and_are_hidden_from_them(cli, lab, launch, counts):
    shutil.copytree(lab, "twin")
    command = script('echo $PPID >parent; [ -z "$PMI_SIZE$OMPI_COMM_WORLD_SIZE" ] && [ $(($1 % 5)) != 0 ] && echo $2')
    options = "--command", command, "--budget", 14, "--spread", "--workers", 2
    assert launch("-m", "physbo_mpi", "run", lab, *options, ranks=2).stdout.count("14/14") == 1
    cli("run", "twin", *options)
    assert history(cli) == history(cli, "twin")
    assert len({path.read_text() for path in Path(lab).rglob("parent")}) == 2
    before = counts()
    refused = launch("-m", "physbo_mpi", "run", lab, "--command", "false", "--budget", 30, ranks=2)
    assert refused.returncode == 1 and refused.stderr.count("error:") == 1 and counts() == before
