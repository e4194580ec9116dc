import numpy as np
import pandas as pd

import concordwidgets as cw


def cohort(seed, subjects=400, drift=0.0, useless=0):
    """A strong marker, times in whole years, and entry over six years before one closing date."""
    random = np.random.default_rng(seed)
    risk, entry = random.normal(size=subjects), random.integers(0, 6, subjects)
    event, end = np.ceil(4 * random.exponential(size=subjects) * np.exp(-risk)), 7 - entry
    markers = {"marker": risk + drift * entry}
    markers |= {f"echo{k}": risk + random.normal(size=subjects) for k in range(useless)}
    table = pd.DataFrame(markers | {"t": np.minimum(event, end), "d": event <= end, "era": entry})
    return cw.dataset(table, list(markers), {"death": cw.TimeToEvent("t", "d")}, ["era"])


def test_it_is_the_share_of_pairs_in_which_the_higher_marker_is_censored_first():
    data = cohort(0, drift=0.5)
    found = cw.diagnostics(data, horizon=5).squeeze(["biomarker", "outcome"])
    x, t, d = (data[name].values.ravel() for name in ("marker", "response", "event"))
    pairs = ((d == 0) & (t < 5))[:, None] & (t[:, None] < t)
    assert found["censoring_direction"] == -1
    np.testing.assert_allclose(found["censoring_c"], (x[:, None] > x)[pairs].mean())


def test_a_marker_of_the_event_is_not_taken_for_one_of_censoring():
    p = [cw.diagnostics(cohort(seed))["censoring_p_adjusted"].item() for seed in range(150)]
    # Under the null, the share under 0.3 is 0.3 with an error of 0.037.
    assert 0.19 < np.mean(np.array(p) < 0.3) < 0.41


def test_the_finding_names_a_marker_that_drifted_with_entry():
    data = cohort(1, drift=0.5, useless=2)
    said = cw.sentence(cw.diagnostics(data))
    assert "strongly predicted by marker." in said and "echo" not in said
    assert "strongly" not in cw.sentence(cw.diagnostics(data.sel(biomarker=["echo0"])))
    assert said in cw.report(cw.diagnostics(data), parts="findings").html
