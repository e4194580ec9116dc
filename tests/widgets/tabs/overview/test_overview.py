import numpy as np
import pandas as pd

import concordwidgets as cw
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.tabs.overview.steps import rows
from tests.widgets.pointing import opened, text


def test_the_headline_is_the_reports(explore, pbc):
    panel = opened(workbench := explore(pbc))
    report = bytes(cw.report([workbench.result, workbench.ranking])).decode()
    assert "bili" in (said := text(panel.summary).strip().split(". ")[0]) and said in report
    assert panel.volcano.html == ""


def test_an_auc_is_never_called_c(explore, pbc):
    panel = opened(explore(pbc, measure="auc", horizon="5 years"))
    shown = panel.table.content
    assert "AUC at 5 years" in text(panel.summary) and shown["interval"].startswith("AUC")
    assert shown["horizons"][0] == ["at 5 years"] and " C " not in text(panel.remarks)


def test_a_screen_has_corrected_p_values_and_a_volcano_plot(explore):
    c = pd.Series([0.7, 0.68, *[0.5] * 38]).add_prefix("m").to_frame("y")
    panel = opened(workbench := explore(cw.simulate(150, c, seed=1), correction="bh"))
    corrected = workbench.result.c_p_adjusted.sel(outcome="y").to_series()
    shown = panel.table.content
    assert shown["p_name"] == "Corrected p" and "<img" in panel.volcano.html
    assert abs(float(shown["p"][-1]) - corrected[shown["markers"][-1]]) < 0.005
    workbench.only = "discovered"
    listed = rows(Selection.of(workbench))
    assert set(listed) == set(corrected.index[corrected <= 0.05]) >= {"m0", "m1"}
    assert f"{len(listed)} of the 40 markers differ from chance" in text(panel.summary)
    assert np.sum(workbench.result.c_p <= 0.05) > len(listed)
