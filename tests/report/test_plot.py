import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kernelcheck.report.plot import BOTTOM, LEFT, RIGHT, TOP, Plot


def test_a_point_is_drawn_where_its_ticks_cross():
    drawn = Plot("", "x", "y").add("dots", [0, 4, 10], [-1, 0.5, 1]).drawn()
    x, y = ({text: at for at, text in drawn[key]} for key in ("x_ticks", "y_ticks"))
    assert drawn["paths"][0][1].split("M")[2] == f"{x['4']} {y['0.5']}h0"
    assert x["0"] < x["10"] and y["1"] < y["−1"]


def test_a_line_breaks_at_a_gap():
    plot = Plot("", "x", "y").add("line", range(5), [0, 1, np.nan, 1, 0])
    assert plot.drawn()["paths"][0][1].count("M") == 2


@given(st.lists(st.floats(), min_size=1, max_size=4), st.booleans())
def test_any_values_give_distinct_ticks_inside_the_frame(values, equal):
    drawn = Plot("", "x", "y", equal).add("dots", values, values).drawn()
    for key, low, high in (("x_ticks", LEFT, RIGHT), ("y_ticks", TOP, BOTTOM)):
        assert all(low <= at <= high for at, _ in drawn[key])
        assert len({text for _, text in drawn[key]}) == len(drawn[key]) > 0
