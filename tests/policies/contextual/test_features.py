import subprocess
import sys

import numpy as np
import pytest

from armwise_policies.models.context.layout import Layout
from armwise_policies.models.context.terms import Terms


def laid_out(rows, layout=None, width=256):
    return (layout or Layout()).revised(Terms.of(rows), np.ones(len(rows)), added=len(rows), width=width)[0]


def test_keys_are_the_same_in_another_process():
    rows = [{"device": "téléphone", "new": True, "hour": 3, "tags": ["a"]}]
    code = f"from {Terms.__module__} import Terms; print(Terms.of({rows!a}).keys.tolist())"
    environment = {"PYTHONHASHSEED": "7", "PYTHONPATH": ":".join(sys.path)}
    printed = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert printed.stdout.strip() == str(Terms.of(rows).keys.tolist())


def test_true_and_1_and_the_text_1_are_three_things():
    assert len(set(Terms.of([{"x": True}, {"x": 1}, {"x": "1"}]).keys)) == 3


def test_a_tag_is_a_category_and_counts_once():
    layout = laid_out([{"topic": ["a", "b"]}] * 2)
    text, tag, both = layout.matrix(Terms.of([{"topic": "a"}, {"topic": ["a", "a"]}, {"topic": ["b", "a"]}]))
    assert (text == tag).all()
    assert (text.sum(), both.sum()) == (2, 3)


def test_what_is_missing_or_unknown_leaves_only_the_constant():
    layout = laid_out([{"device": "phone", "age": age} for age in range(50)])
    x = layout.matrix(Terms.of([None, {}, {"age": None}, {"device": "watch", "other": 3}, {"age": "old"}]))
    assert (x == np.eye(len(layout))[0]).all()


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-300), (0, 1e48), (1.8e9, 1), (5, -1)])
def test_an_amount_is_a_z_score_whatever_its_unit(origin, unit):
    rows = [{"x": origin + unit * each} for each in (1, 2, 3, 4, 5)]
    line = laid_out(rows).matrix(Terms.of(rows))[:, 1]
    assert line == pytest.approx(np.sign(unit) * np.arange(-2, 3) / np.sqrt(2))


def test_an_outlier_does_not_flatten_the_other_values():
    rows = [{"x": each} for each in [*range(500), 1e50]]
    line = laid_out(rows).matrix(Terms.of(rows))[:, 1]
    assert line[:-1].std() == pytest.approx(1, abs=0.05)


def test_constants_and_user_ids_get_no_columns():
    assert len(laid_out([{"version": 3, "user": f"u{each % 300}"} for each in range(1000)])) == 1


def test_an_amount_that_leaves_its_range_is_scaled_anew():
    layout = laid_out([{"price": each / 1000} for each in range(1000)])
    dearer = [{"price": 50 + each / 100} for each in range(1000)]
    x = laid_out(dearer, layout).matrix(Terms.of([{"price": 51}, {"price": 59}]))
    assert (x[0] != x[1]).any()


def test_the_commonest_terms_get_the_room_that_there_is():
    rows = [{"kind": kind} for kind in "a" * 50 + "b" * 5 + "c" * 20]
    x = laid_out(rows, width=3).matrix(Terms.of({"kind": kind} for kind in "abc"))
    assert x[:, 1:].sum(axis=1).tolist() == [1, 0, 1]
