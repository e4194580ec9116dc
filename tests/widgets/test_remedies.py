"""A message in a panel names a control, and using that control gets past it."""

import html
import re

import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.tabs.oakes.form import CONTROLS
from tests.widgets.pointing import answer, choose, control, rest, tick, upload

PYTHON = re.compile(r"cw\.|\w=|`")
MEASURED = [round(0.5 + 0.37 * row, 2) for row in range(24)]
STUDY = {"x": MEASURED, "days": MEASURED[::-1], "status": [0, 1] * 12}


@pytest.fixture
def opened(explore):
    def opened(**columns):
        panel = explore().widget.panels["Data"]
        upload(panel, pd.DataFrame(STUDY | columns).to_csv(index=False).encode())
        return panel

    return opened


def said(panel):
    """The error or the warnings that follow "Use these roles"."""
    control(panel, "Use these roles").click()
    rest(panel)
    warnings = re.findall('"cw-warning">(.*?)<', panel.warnings.html)
    text = (panel.building_status.shown or {}).get("message") or html.unescape(" ".join(warnings))
    assert not PYTHON.search(text), text
    return text


def test_several_codes_for_a_censoring_can_be_confirmed(opened):
    panel = opened(status=["died", "alive", "moved away"] * 8)
    tick(panel, "Event", "died")
    assert "under Censored" in said(panel)
    tick(panel, "Censored", "alive")
    assert "'moved away'" in said(panel)
    tick(panel, "Censored", "alive", "moved")
    assert said(panel) == ""
    assert (panel.state.data.event == 1).sum() == 8


def test_an_empty_status_can_be_a_censoring(opened):
    panel = opened(status=["died", None] * 12)
    tick(panel, "Event", "died")
    assert "under Censored" in said(panel)
    tick(panel, "Censored", "empty")
    assert said(panel) == ""
    assert panel.state.data.event.values.ravel().tolist() == [1, 0] * 12
    assert panel.state.data.response.notnull().all()


def test_the_order_of_an_ambiguous_date_can_be_chosen(opened):
    panel = opened(days=["01/02/21"] * 24, entry=["01/01/21"] * 24)
    for name, role in (("days", Role.TIME), ("status", Role.STATUS)):
        panel.draft.assign([name], role)
    panel.refresh()
    choose(panel, "Start date", "entry")
    assert "under Date order" in said(panel)
    for order, days in (("day first", 31), ("month first", 1)):
        choose(panel, "Date order", order)
        assert said(panel) == ""
        assert (panel.state.data.response == days).all()


def test_a_click_declares_a_missing_value_in_its_column_alone(opened):
    panel = opened(x=["tube broke", 999, *MEASURED[2:]], days=range(999, 500, -21))
    assert "under Add a code for no value" in said(panel)
    answer(panel, "Treat 'tube broke' as missing in 'x'")
    control(panel, "Codes").value += " 999"
    said(panel)
    assert panel.state.data.marker.isnull().sum() == 2
    assert panel.state.data.response.max() == 999


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [
        ({"x": ["<LOD", *MEASURED[1:]]}, "under Add a detection limit"),
        ({"x": [">ULOQ", *MEASURED[1:]]}, "under Add a detection limit"),
        ({"days": [">9", *MEASURED[1:]]}, "under Add a time to event"),
        ({"age": ["4o", *MEASURED[1:]]}, "under Codes that are categories"),
        ({"score": ["mild", "bad", "none"] * 8}, "under Grades"),
        ({"id": ["Total", *map("p{}".format, range(23))]}, "Remove the row"),
    ],
)
def test_faults_of_a_file_ask_for_no_python(opened, columns, remedy):
    assert remedy in said(opened(**columns))


@pytest.mark.parametrize(
    "options",
    [
        {"family": "binomial"},
        {"method": "known_moments"},
        {"method": "exponential_components", "covariates": ["age"]},
    ],
)
def test_faults_of_a_regression_ask_for_no_python(pbc, options):
    with pytest.raises(ValueError, match=PYTHON) as raised:
        cw.oakes(pbc, predictors="death", responses="albumin", **options)
    assert not PYTHON.search(explain(raised.value, CONTROLS))
