import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from armwise_policies.chances import pack_chances, unpack_chances


def rounded(chance):
    return unpack_chances(pack_chances(np.array([chance])))[0]


@given(st.floats(1e-9, 1))
def test_a_chance_is_kept_to_within_five_percent(chance):
    assert rounded(chance) == approx(chance, rel=0.05)


def test_only_no_chance_becomes_zero():
    assert (rounded(0.0), rounded(1.0)) == (0, 1)
    assert rounded(1e-300) > 0
