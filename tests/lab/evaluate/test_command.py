import json
import os

import pytest
from typer.testing import CliRunner

from armwise.cli import build
from armwise_lab.export.formats import Csv, JsonLines


@pytest.fixture
def run(tmp_path):
    def run(content, *options):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return CliRunner().invoke(build(), ["evaluate", str(path), *options])

    return run


def rows(count, arms=("a", "b"), **fields):
    """A uniform log, in which only the first arm is rewarded."""
    return [
        {
            "decision_id": f"{arms}-{fields}-{row}",
            "time": "2025-01-01T00:00:00.000Z",
            "mode": "policy",
            "context": {"device": "phone", "tags": ["x"]},
            "arms": list(arms),
            "slot": 0,
            "arm": arms[row % len(arms)],
            "probability": 1 / len(arms),
            "reward": int(row % len(arms) == 0),
            "settled": True,
            "cursor": str(row),
        }
        | fields
        for row in range(count)
    ]


def exported(records, form=JsonLines):
    writer = form()
    return b"".join(writer.encode(json.dumps(each, ensure_ascii=False).encode(), each) for each in records)


def ips(result):
    assert result.exit_code == 0, result.output
    policies = json.loads(result.stdout)["policies"]
    return {each["policy"]: each["estimates"]["ips"]["estimate"] for each in policies}


@pytest.mark.parametrize("form", [JsonLines, Csv])
@pytest.mark.parametrize("arm", ["a", "007", "=1+1", "'tis", 'c:\\ "é",\n', " [bold]spaced ", "total"])
def test_an_export_needs_no_options_whatever_its_arms_are_called(run, form, arm):
    found = ips(run(exported(rows(100, (arm, "b")), form), "--json", "--batch=50"))
    assert found.keys() == {"uniform", "thompson", f"arm {arm}", "arm b"}
    assert (found["uniform"], found[f"arm {arm}"], found["arm b"]) == (0.5, 1, 0)


def test_only_eligible_arms_count(run):
    log = exported(rows(100) + rows(200, ("c", "a", "b", "d"), arm_features={"c": {"topic": "sport"}}))
    found = ips(run(log, "--json", "--policy=uniform", "--arm=a", "--arm=c"))
    assert found == pytest.approx({"uniform": 100 / 300, "arm a": 100 / 300, "arm c": 1})


def test_holdout_and_open_rows_are_left_out(run):
    log = exported(rows(100) + rows(50, mode="holdout", reward=1) + rows(100, settled=False, reward=0))
    assert ips(run(log, "--json", "--policy=uniform")) == {"uniform": 0.5}
    assert ips(run(log, "--json", "--policy=uniform", "--include-open")) == {"uniform": 0.25}
    assert "Left out 100 rows whose window is open" in run(log, "--policy=uniform").stdout


def test_rows_that_stand_in_two_exports_count_once_as_they_were_settled(run):
    log = exported(rows(100) + rows(60) + [each | {"settled": False, "reward": 0} for each in rows(10)])
    report = json.loads(run(log, "--json", "--policy=uniform").stdout)
    assert (report["rows"], report["logged"]["estimate"]) == (100, 0.5)
    assert "Left out 60 rows that stand in the file again." in report["notes"]


def test_arms_that_differ_by_outer_spaces_are_never_merged(run):
    records = rows(100, ("a", "a "))
    assert ips(run(exported(records), "--json", "--arm=a", "--arm=a ")) == {"arm a": 1, "arm a ": 0}
    assert "JSON Lines" in run(exported(records, Csv)).output


@pytest.mark.parametrize("header", ["arm,reward,probability,note", "arm,reward,probability,time"])
@pytest.mark.parametrize("column", [0, 1])
def test_a_log_that_was_sorted_by_arm_or_reward_gives_the_true_values(run, header, column):
    cells = [("a", int(row % 20 == 0)) for row in range(4000)] + [
        ("b", int(row % 10 == 0)) for row in range(4000)
    ]
    lines = [f"{arm},{reward},0.5,2025-01-01" for arm, reward in sorted(cells, key=lambda row: row[column])]
    policies = json.loads(run("\n".join([header, *lines]), "--json").stdout)["policies"]
    found = {each["policy"]: each["estimates"]["doubly_robust"]["estimate"] for each in policies}
    assert found == pytest.approx(
        {"uniform": 0.075, "thompson": 0.095, "arm a": 0.05, "arm b": 0.1}, abs=0.006
    )


def test_a_half_life_needs_times(run):
    assert "--time-column" in run("arm,reward,probability\na,1,1\n", "--half-life=60").stderr


def test_a_slate_is_judged_slot_by_slot(run):
    slates = [
        first | {"slot": slot, "arm": "ab"[(row + slot) % 2], "reward": int(row % 2 == slot == 0)}
        for row, first in enumerate(rows(200))
        for slot in (0, 1)
    ]
    always_a_first = '{"kind": "fixed", "weights": {"a": 1}}'
    found = ips(run(exported(slates), "--json", "--policy=uniform", "--policy", always_a_first))
    assert found == {"uniform": 0.25, always_a_first: 0.5}


def test_arms_that_differ_only_in_case_are_pointed_out(run):
    result = run("arm,reward\nBlue,1\nblue,0\n", "--logged-uniformly", "--policy=uniform")
    assert "'Blue' and 'blue' count as two arms" in result.stdout


def test_a_pipe_is_refused_as_it_cannot_be_read_twice(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in CliRunner().invoke(build(), ["evaluate", str(tmp_path / "pipe")]).stderr


def test_another_systems_columns_can_be_named(run):
    log = "Shown;Bought;Chance\n" + "x;12,5;0,8\n" * 160 + "y;5;0,2\n" * 40
    named = "--arm-column=shown", "--reward-column=bought", "--probability-column=chance"
    assert ips(run(log, "--json", "--policy=uniform", *named)) == pytest.approx({"uniform": 8.75})
    assert "8.75" in run(log, "--policy=uniform", *named).stdout


@pytest.mark.parametrize(
    ("log", "option", "message"),
    [
        ("arm,reward\na,1\n", "--seed=0", "--probability-column, or pass --logged-uniformly"),
        ("arm,reward,prob\na,1,0\n", "--seed=0", "line 2, column 'prob': '0' cannot be the probability"),
        ("arm,reward,prob\na,1,50\n", "--seed=0", "'50' is not a number from 0 up to 1"),
        (exported(rows(2)) + b'\n{"arm": ', "--seed=0", "line 4: unexpected end of data"),
        (exported(rows(2)) + b"[1]\n", "--seed=0", "line 3: [1] is not an object"),
        (exported(rows(2, arm="z")), "--seed=0", "line 1, column 'arm': 'z' is not among"),
        (exported(rows(2, arm_features={"a": {"x": {}}})), "--seed=0", "arm_features of 'a': features.x"),
        (exported(rows(2, settled=False)), "--seed=0", "--include-open"),
        (exported(rows(2, state="cart")), "--seed=0", "journey"),
        (exported(rows(2)), "--arm=z", "no arm 'z'"),
        (exported(rows(2)), '--policy={"kind": "fixed", "weights": {"z": 1}}', "no arm 'z'"),
        (exported(rows(2)), "--policy=thomson", "not one of uniform, thompson"),
        (exported(rows(2)), '--policy={"kind": "ucb", "see": 1}', "policy.ucb.see"),
    ],
)
def test_bad_input_gets_its_cause(run, log, option, message):
    result = run(log, option)
    assert result.exit_code == 2
    assert message in result.stderr
