"""Imputing PBC's missing values in JupyterLab, by pointing alone."""

import concordwidgets as cw
from tests.browser.jupyter import Notebook, Server


def test_impute_and_change_your_mind(browser, tmp_path):
    cell = "import concordwidgets as cw\nworkbench = cw.explore(cw.examples.pbc())\nworkbench"
    with (
        Server("jupyterlab", tmp_path) as server,
        Notebook(browser, server, cell, "", width=900) as lab,
    ):
        lab.run_all()
        lab.sees("n = 282 to 418")
        lab.click("Method and design")
        lab.choose("Missing values", "Impute them")
        lab.choose("Imputations", "10")
        lab.sees("n = 418, 161 events, pooled over 10 imputations")
        lab.sees(cw.sentence(cw.rank(cw.impute(cw.examples.pbc(), m=10)), outcome="death"))

        lab.choose("Missing values", "Those with both")
        lab.sees("n = 282 to 418")
        assert (lab.errors, lab.outside) == ([], [])
