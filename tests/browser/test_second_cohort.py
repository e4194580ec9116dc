"""From the Rotterdam and GBSG files, as they are, to a report of a validated model."""

from pathlib import Path

import pandas as pd
import pytest

import concordwidgets as cw
from tests.browser.jupyter import Notebook, Server

EXAMPLES = Path(cw.examples.__file__).parent
MARKERS, BASE = ["nodes", "pgr", "er"], ["age", "size", "grade"]


def expected_validation():
    """The same in Python, with GBSG recoded by hand."""
    relapse = {"recur": cw.TimeToEvent("rtime", "recur", unit="days")}
    first = cw.dataset(EXAMPLES / "rotterdam.csv", MARKERS, relapse, BASE)
    table = pd.read_csv(EXAMPLES / "gbsg.csv")
    size = pd.cut(table["size"], [0, 20, 50, 999], labels=["<=20", "20-50", ">50"]).astype(str)
    relapse = {"recur": cw.TimeToEvent("rfstime", "status", unit="days")}
    table = table.assign(size=size, grade=table["grade"].clip(2))
    second = cw.dataset(table, MARKERS, relapse, BASE)
    return cw.validate(cw.combine(first, base=BASE, horizon="5 years"), second)


def test_from_two_unedited_files_to_a_report(browser, tmp_path):
    cell = "import concordwidgets as cw\nworkbench = cw.explore()\nworkbench"
    with (
        Server("jupyterlab", tmp_path) as server,
        Notebook(browser, server, cell, width=900) as lab,
    ):
        lab.run_all()
        lab.upload(EXAMPLES / "rotterdam.csv")
        lab.sees("2,982 rows")
        for place in range(2):
            lab.field("Unit").nth(place).select_option("days")
        lab.click("Use these roles")
        lab.sees("See the results")

        lab.click("Combine")
        lab.type("Up to time", "5 years")
        for name in BASE:
            lab.tick("Base model", name)
        lab.type("Treat from a risk of (%)", "40")
        for name in MARKERS:
            lab.tick("Markers to combine", name)
        lab.sees("a score of nodes, pgr and er added to age, size and grade")

        lab.click("Validate on a second file")
        lab.bench.locator(".cw-drawer input[type=file]").first.set_input_files(
            EXAMPLES / "gbsg.csv"
        )
        lab.sees("What the model needs")
        assert lab.field("Class 20-50").input_value() == "<=50"
        lab.choose("Unit", "days")
        lab.field("Name").click()
        lab.type("Name", "relapse or death")
        lab.click("Use this cohort")
        lab.sees("has categories that the model never saw")
        lab.choose("grade 1 counts as", "2")
        lab.sees("For relapse or death")
        lab.type("Name of this cohort", "GBSG")
        lab.type("Name of the model's", "Rotterdam")
        lab.field("This cohort is external").check()
        lab.until("workbench.validation.attrs.get('external')")
        found = lab.python("print(*(workbench.validation[x].item() for x in ('c', 'brier')))")
        expected = expected_validation()
        assert list(map(float, found.split())) == pytest.approx(
            [expected.c.item(), expected.brier.item()]
        )

        lab.choose("In each group of", "meno")
        lab.until("'group' in workbench.validation.dims")
        lab.click("Export")
        lab.choose("Report format", "HTML")
        page = lab.download("Download report").read_text(encoding="utf-8")
        assert lab.errors == [] and lab.outside == []

    wanted = ["Rotterdam", "GBSG", "external", "relapse or death", "meno", "1 as 2", "Brier score"]
    wanted += [
        "Decision curves",
        "Apparent calibration",
        "Total points",
        "risk of 40%",
        "classes of",
    ]
    assert [words for words in wanted if words not in page] == []
