from types import SimpleNamespace

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from foveate.analysis.sweeps.findings.row_summary import RowSummary
from foveate.analysis.sweeps.space.criteria import Objective, read_constraints

VALUES = st.integers(0, 4) | st.floats(-5, 5)


@given(
    st.lists(st.tuples(*[VALUES] * 4), min_size=1, max_size=40),
    st.lists(st.booleans(), min_size=1, max_size=4),
    st.integers(3, 40),
)
def test_the_streamed_front_equals_a_brute_force_one(rows, maximise, batch):
    signs = [-1 if up else 1 for up in maximise]
    costs = {
        i: tuple(s * v for s, v in zip(signs, row, strict=False)) for i, row in enumerate(rows) if row[3] <= 3
    }
    beaten = {
        i
        for i, a in costs.items()
        for b in costs.values()
        if b != a and all(y <= x for x, y in zip(a, b, strict=True))
    }

    sweep = SimpleNamespace(
        points=SimpleNamespace(count=len(rows)),
        schemes=[SimpleNamespace(name="solo")],
        constraints=read_constraints("d <= 3", "abcd", "", {}),
        objectives=[Objective(*pair) for pair in zip("abcd", maximise, strict=False)],
    )
    table = pd.DataFrame(rows, columns=list("abcd"), dtype=float).reset_index(names="point")
    table = table.assign(scheme="solo", bottleneck="mipi", error="", flags="", max_fps=1)
    gathered = RowSummary(sweep)
    for start in range(0, len(rows), batch):
        gathered.add(table[start : start + batch].copy())
    best_first = sorted(set(costs) - beaten, key=lambda i: (costs[i], i))
    assert gathered.front["point"].tolist() == best_first
    assert gathered.leaders["point"].tolist() == best_first[:1]
    assert gathered.feasible == len(costs)
