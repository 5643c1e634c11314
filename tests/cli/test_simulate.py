import json
import re

import pytest
from typer.testing import CliRunner

from armwise.cli import build
from tests.servers import ROOT

TWO_ARMS = "runs = 3\nperiods = 5\n[arms]\nmeans = {old = 0.1, new = 0.3}\n"


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, toml=None, jobs=1):
        if toml is not None:
            (tmp_path / "mine.toml").write_text(toml)
        return CliRunner().invoke(build(), ["simulate", *words, "--jobs", str(jobs)])

    return run


def cases(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["cases"]


def test_a_file_gives_a_table_and_a_plot(simulate, tmp_path):
    result = simulate("mine.toml", toml=TWO_ARMS + '[[policies]]\nname = "[b]$_$"\nkind = "ucb"')

    assert "[b]$_$" in result.stdout
    assert "Lai–Robbins" in result.stdout
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")


def test_an_even_split_loses_half_the_gap_on_every_decision(simulate):
    (case,) = cases(simulate("mine.toml", "--json", toml=TWO_ARMS))
    even, *_, default = case["policies"]

    assert even["mean"] == pytest.approx(5000 * 0.1, rel=0.03)
    assert even["pac_mistakes"] == pytest.approx(2500, rel=0.03)
    assert default["share_of_first"] < 0.3


def test_the_seed_alone_decides_the_outcome(simulate):
    alone, together = (simulate("mine.toml", "--json", toml=TWO_ARMS, jobs=jobs) for jobs in (1, 2))
    assert cases(alone) == cases(together) != cases(simulate("mine.toml", "--json", "--seed", "1"))


def test_each_run_replays_one_past_test(simulate, tmp_path):
    (tmp_path / "past.csv").write_text("Test ID;Impressions;Clicks\nx;100;10\nx;100;30\ny;10;1\ny;10;5\n")
    toml = 'runs = 2\nperiods = 10\narms.csv = "past.csv"\n[[policies]]\nkind = "fixed"'
    (case,) = cases(simulate("mine.toml", "--json", toml=toml))
    assert case["policies"][0]["mean"] == pytest.approx(10_000 * (0.1 + 0.2) / 2, rel=0.03)


def test_rows_of_totals_are_no_arms_but_a_headline_may_end_in_that_word(simulate, tmp_path):
    rows = "x,a,100,1\nx,In total,120,3\nx Total,,220,4\ny,a,10,1\ny,b,10,5\ny,Summe,20,6\n,Total,240,10"
    (tmp_path / "past.csv").write_text(f"Test name,Headline,Views,Clicks\n{rows}")
    case, *_ = cases(simulate("headlines", "--json", "--data=past.csv", "--runs=1", "--decisions=20"))
    assert case["data"] == "Tests read: 2. Their arms: 4."


def test_the_table_says_how_a_file_of_classes_was_read(simulate, tmp_path):
    (tmp_path / "set.csv").write_text("income,city,churned\n" + "$5,Oslo,yes\n$7,Rome,no\n" * 9)
    shown = simulate("classes", "--data=set.csv", "--runs=1", "--no-plot").stdout
    assert "Classes: 2, in 'churned'. Amounts: income. Categories: city." in " ".join(shown.split())


@pytest.mark.parametrize(
    "name", ["broken-toes", "five-gaussians", "delay-table", "long-run", "revenue", "headlines", "frontpage"]
)
def test_a_built_in_scenario_is_listed_and_runs(simulate, name):
    assert name in simulate().stdout
    for case in cases(simulate(name, "--json", "--runs", "1", "--decisions", "20")):
        assert {"textbook", "thompson"} <= {row["policy"] for row in case["policies"]}


def test_the_manuals_example_runs(simulate):
    toml = re.search(r"```toml\n(.*?)```", (ROOT / "docs/simulate.md").read_text(), re.DOTALL)[1]
    (case,) = cases(simulate("mine.toml", "--json", "--runs", "1", "--decisions", "5000", toml=toml))
    assert len(case["policies"]) == toml.count("[[policies]]")


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("runs = 3\nperiods == 5", "line 2"),
        ("", "arms: Field required"),
        ("trafic = 5\n" + TWO_ARMS, "trafic: there is no such field"),
        (TWO_ARMS + "[feedback]\ndelay = [1, 2, 3]", "feedback.delay"),
        (TWO_ARMS + "[feedback]\nstall = [3, 2]", "earlier period first"),
        (TWO_ARMS + '[[policies]]\nkind = "fixed"\nweights = {old = 1, New = 9}', "'New' is not among"),
        (TWO_ARMS + "[change]\nturnover = 7", "change.turnover"),
        ("arms.means = [3, 4]", "arms.means: a chance is from 0 to 1"),
        ("arms.beta = [1, 1]", "beta needs count"),
        ('arms.csv = "gone.csv"', "gone.csv"),
        (TWO_ARMS + '[[policies]]\n[[policies]]\nkind = "ucb"\nepsilon = 1', "policy 2: .*epsilon"),
        (TWO_ARMS + "[[policies]]\n[[policies]]", "policy 2: name"),
        (TWO_ARMS + '[[policies]]\nkind = "psrl"', "is for journeys"),
        (TWO_ARMS + "[[policies]]\npriors.other = {mean = 0.1, weight = 5}", "priors: .*old, new"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_line_or_field(simulate, toml, cause):
    result = simulate("mine.toml", toml=toml)
    assert result.exit_code == 2
    assert re.search(cause, result.stderr)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nothing"], "frontpage"),
        (["headlines", "--case", "quick"], "fast, slow"),
        (["headlines", "--policy", "best"], "neither JSON nor one of"),
        (["headlines", "--policy", '{"spread": -1}'], "spread"),
        (["headlines", "--plot", "a.doc"], ".png"),
        (["classes", "--period-seconds", "-1"], "--period-seconds"),
        (["past.csv"], "--data past.csv"),
    ],
)
def test_a_bad_option_gets_a_message_that_names_the_fix(simulate, words, cause):
    result = simulate(*words)
    assert result.exit_code == 2
    assert cause in result.stderr
