import numpy as np
import pytest

from armwise_lab.errors import LabError
from armwise_lab.simulate.case import Request
from armwise_lab.simulate.choice import choose_cases
from armwise_lab.simulate.runner import play


def totals(scenario, cases=(), **request):
    chosen = choose_cases(scenario, Request(**request), cases, ["thompson", "contextual_thompson"], runs=1)
    return [outcomes[0].curve[-1] for outcomes in play(chosen)[0].values()]


@pytest.mark.parametrize("case", ["fast", "topics", "slots", "revenue"])
def test_context_halves_the_regret_where_tastes_differ(case):
    without, with_context = totals("segments", [case], decisions=150_000)
    assert with_context < without / 2


def test_no_segment_stays_on_a_wrong_arm():
    cases = choose_cases(
        "segments-long-run", Request(decisions=2_000_000), ["low-rates"], ["contextual_thompson"], runs=1
    )
    assert play(cases)[0]["contextual_thompson"][0].figures == {"locked runs, %": 0}


@pytest.mark.parametrize("header", ["size;colour;verdict", "Label;size;colour"])
def test_a_files_classes_are_in_the_column_named_so_or_else_the_last(tmp_path, header):
    sizes = np.random.default_rng(0).integers(100, size=1000)
    rows = [{"size": size, "colour": "red", "class": "big" if size > 50 else "small"} for size in sizes]
    lines = [";".join(str(row.get(name, row["class"])) for name in header.split(";")) for row in rows]
    (tmp_path / "set.csv").write_text("\n".join([header, *lines]))

    without, with_context = totals("classes", data=tmp_path / "set.csv")
    assert without == pytest.approx(500, abs=60)
    assert with_context < 100


def test_a_column_of_ids_is_not_taken_for_classes(tmp_path):
    (tmp_path / "set.csv").write_text("kind,id\n" + "\n".join(f"a,row {each}" for each in range(10)))
    with pytest.raises(LabError, match="'id' has 10 different values"):
        totals("classes", data=tmp_path / "set.csv")
