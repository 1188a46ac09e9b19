import pytest
from hypothesis import given
from hypothesis import strategies as st

from latent.report.axis import Axis


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1), st.booleans())
def test_ticks_stand_at_the_values_that_they_name(values, log):
    axis = Axis.over(values, "log" if log else "linear")
    shares, labels = zip(*axis.ticks(), strict=True)
    named = [float(x.replace("k", "e3").replace("M", "e6").replace("G", "e9")) for x in labels]
    assert 2 <= len(labels) <= 10 and axis.shares(named) == pytest.approx(shares, abs=1e-3)
