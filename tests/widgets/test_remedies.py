"""A message in a panel names a control, and using that control gets past it."""

import html
import re

import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.tabs.data import draft as roles
from concordwidgets.widgets.tabs.oakes.panel import CONTROLS
from tests.widgets.test_panels import choose, control, rest, upload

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
    warnings = re.findall('"cw-warning">(.*?)<', panel.summary.html)
    text = (panel.building_status.shown or {}).get("message") or html.unescape(" ".join(warnings))
    assert not PYTHON.search(text), text
    return text


def tick(panel, label, *starts):
    boxes = control(panel, label)
    boxes.index = [place for place, text in enumerate(boxes.labels) if text.startswith(starts)]


def test_several_codes_for_a_censoring_can_be_confirmed(opened):
    panel = opened(status=["died", "alive", "moved away"] * 8)
    tick(panel, "Event", "died")
    assert "tick them under Censored" in said(panel)
    tick(panel, "Censored", "alive")
    assert "'moved away' is ticked under none" in said(panel)
    tick(panel, "Censored", "alive", "moved")
    assert said(panel) == ""
    assert (panel.state.data.event == 1).sum() == 8


def test_an_empty_status_can_be_a_censoring(opened):
    panel = opened(status=["died", None] * 12)
    tick(panel, "Event", "died")
    assert "tick 'empty' under Censored" in said(panel)
    tick(panel, "Censored", "empty")
    assert said(panel) == ""
    assert panel.state.data.event.values.ravel().tolist() == [1, 0] * 12
    assert panel.state.data.response.notnull().all()


def test_the_order_of_an_ambiguous_date_can_be_chosen(opened):
    panel = opened(days=["01/02/21"] * 24, entry=["01/01/21"] * 24)
    for name, role in (("days", roles.TIME), ("status", roles.STATUS)):
        panel.draft.assign([name], role)
    panel.refresh()
    choose(panel, "Start date", "entry")
    assert "under Date order" in said(panel)
    for order, days in (("day first", 31), ("month first", 1)):
        choose(panel, "Date order", order)
        assert said(panel) == ""
        assert (panel.state.data.response == days).all()


def test_several_words_can_mean_a_missing_value(opened):
    panel = opened(x=["tube broke", -999, *MEASURED[2:]])
    assert "type 'tube broke' in Also missing" in said(panel)
    control(panel, "Also missing").value = "'tube broke'"
    rest(panel)
    assert "type -999 in Also missing" in said(panel)
    control(panel, "Also missing").value += " -999"
    rest(panel)
    assert said(panel) == ""
    assert panel.state.data.marker.isnull().sum() == 2


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [
        ({"x": ["<LOD", *MEASURED[1:]]}, "under Add a detection limit"),
        ({"x": [">ULOQ", *MEASURED[1:]]}, "under Add a detection limit"),
        ({"days": [">9", *MEASURED[1:]]}, "needs a Time to event"),
        ({"age": ["4o", *MEASURED[1:]]}, "in Also missing"),
        ({"score": ["mild", "bad"] * 12}, "tick them in order"),
        ({"id": ["Total", *map("p{}".format, range(23))]}, "Remove the row in the file"),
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
