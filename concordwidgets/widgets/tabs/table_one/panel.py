"""Table 1: the subjects of the study."""

from collections.abc import Sequence
from functools import partial

from concordwidgets.widgets.parts import forms
from concordwidgets.widgets.parts.controls import Widget, row
from concordwidgets.widgets.tabs.table_one import steps

CONTROLS = {
    "by": "Columns by",
    "groups": "Groups",
    "cuts": "Or cut at",
    "categorical": "As categories",
}


class TableOne(forms.Analysis):
    """The covariates, markers and outcomes of all subjects, and of groups of them."""

    def build(self) -> Sequence[Widget]:
        self.table = self.html_pane(lambda found: forms.table(found.get("description")), "whole")
        return self.arrange(self.table)

    def form(self) -> list[Widget]:
        controls, state = self.controls, self.state
        by = partial(steps.split_by, state)
        names = {name: str(name) for name in state.columns(*steps.KINDS)}
        coded = forms.codes(state, state.columns("covariate"))
        return [
            row(
                controls.dropdown(
                    "Columns by",
                    "A covariate, outcome or marker whose groups stand beside all subjects",
                    lambda: {None: f"{state.by}, as side by side" if state.by else "none"} | names,
                    "table_by",
                    190,
                ),
                controls.when(
                    lambda: steps.is_measurement(state, by()),
                    forms.grouping(controls, "table_groups", "table_cuts", by),
                ),
            ),
            forms.short_list(
                controls,
                "Leave out",
                "Covariates that need no row. Hide markers under Markers and outcomes",
                lambda: state.columns("covariate"),
                "table_without",
            ),
            forms.short_list(
                controls,
                "As categories",
                "These numbers are only codes. Those with up to six values are taken to be",
                lambda: [name for name in coded if steps.is_measurement(state, name)],
                "table_categorical",
            ),
        ]
