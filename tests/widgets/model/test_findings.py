"""A tab can build on another tab's result."""

import pytest

from concordwidgets.widgets import tabs
from concordwidgets.widgets.model import findings
from concordwidgets.widgets.model.steps import call
from concordwidgets.widgets.model.tab import Findings, Tab
from concordwidgets.widgets.parts.panel import Panel


@pytest.fixture
def with_follower(monkeypatch):
    def find(found, report):
        return Findings([call("rows", "table", found.results[0])])

    def request(state):
        return findings.request_after(state, "Table 1", find)

    follower = Tab("Rows", type("Rows", (Panel,), {}), request=request, attributes={"rows": "rows"})
    monkeypatch.setitem(tabs.TABS, follower.name, follower)


def test_a_tab_follows_the_result_of_a_tab_that_was_never_opened(with_follower, explore, pbc):
    workbench = explore(pbc)
    alone = workbench.rows
    described = workbench.scheduler.own["Table 1"].asked
    assert workbench.rows is alone and workbench.scheduler.own["Table 1"].asked == described
    workbench.table_by = "sex"
    assert workbench.rows.shape != alone.shape or not workbench.rows.equals(alone)


def test_the_other_tabs_error_is_passed_on(with_follower, explore, pbc):
    workbench = explore(pbc, subgroup={"age": (200, None)})
    assert workbench.rows is None
    assert "No subject" in workbench.scheduler.own["Rows"].error
