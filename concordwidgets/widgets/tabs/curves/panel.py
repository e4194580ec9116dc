"""One marker's ROC curve, and the outcome in groups of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import concordwidgets as cw
from concordwidgets.analysis.descriptive.roc import has_cases
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.model.selection import current_outcome
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import forms, markup, texts
from concordwidgets.widgets.parts.controls import Widget, column, flag, row
from concordwidgets.widgets.tabs.curves import steps

CONTROLS = {
    "cutoffs": "Cut-offs",
    "specificity": "At specificity",
    "sensitivity": "At sensitivity",
    "groups": "Groups",
    "cuts": "Or cut at",
}


class Curves(forms.Analysis):
    """A marker's ROC curve with its accuracy at cut-offs, and survival in groups of the marker."""

    def build(self) -> Sequence[Widget]:
        self.summary, self.tables = (
            self.html_pane(self._write_summary),
            self.html_pane(_write_tables),
        )
        self.figures = [self.figure_pane(name) for name in (steps.ROC, steps.BY_GROUP)]
        return self.arrange(self.summary, row(*self.figures, look="top medium"), self.tables)

    def form(self) -> list[Widget]:
        controls, state = self.controls, self.state
        markers, marker = state.labels("biomarker"), partial(steps.current_marker, state)
        outcome, comparing = partial(current_outcome, state), flag()

        def has_roc() -> bool:
            return outcome() is not None and has_cases(state.dataset(), outcome())

        def more() -> str:
            count = len(state.roc_markers)
            return f"More markers ({count})" if count else "More markers"

        help = "The one picked in Overview, or else the leader"
        menu = controls.dropdown("Marker", help, markers, controls.setting("marker", marker))
        times = controls.text(
            "At times",
            "When to give survival and the numbers at risk, such as 1, 5, 10 years",
            forms.entry(state, "curve_times", outcome, []).convert(_format_times, texts.times),
        )
        of_roc = row(
            controls.numbers(
                "Cut-offs",
                "Values of this marker that were named before seeing the results, such as 1.2 3",
                forms.entry(state, "cutoffs", marker, []),
            ),
            controls.numbers(
                "At specificity",
                "Take the cut-off that first reaches this, such as 95%. It is 90% without cut-offs",
                "specificity",
            ),
            controls.numbers(
                "At sensitivity",
                "Take the cut-off that first finds this share of the cases, such as 95%",
                "sensitivity",
            ),
            controls.toggle(more, "Draw their ROC curves in the same figure", comparing),
            look="flush",
        )
        help = "Each uses all the subjects who have it. Pairs tests the difference of two AUCs"
        others = controls.checklist("Also on the ROC plot", help, markers, "roc_markers")
        by_help = "The marker's groups, or those of a covariate such as the arm"
        covariates = {None: "the marker"} | {x: state.label(x) for x in state.columns("covariate")}
        help = "Draw these curves again in each of the marker's groups"
        within = controls.checkbox("Within the marker's groups", help, "curves_within")
        cutting = forms.grouping(controls, "curve_groups", "curve_cuts", marker)
        return [
            row(
                menu,
                controls.dropdown("Curves by", by_help, covariates, "curves_by"),
                controls.when(lambda: state.curves_by is not None, within),
                controls.when(lambda: state.curves_by is None or state.curves_within, cutting),
                controls.when(lambda: outcome() in timed_outcomes(state.dataset()), times),
                controls.when(has_roc, of_roc),
            ),
            controls.when(lambda: comparing.get() and has_roc(), column(others, look="drawer")),
        ]

    def _write_summary(self, found: Findings) -> str:
        curves, roc = found.get("curves"), found.get("roc")
        told = [] if roc is None else [cw.sentence(roc.isel(biomarker=0))]
        refused = [f"No ROC curve. {explain(found.error, self.remedies)}"] if found.error else []
        return (
            "".join(map(markup.finding, [*told, cw.sentence(curves)]))
            + markup.warnings(refused)
            + markup.hint(*found.remarks)
        )


def _format_times(times: list[Any]) -> str:
    return "; ".join(map(str, times))


def _write_tables(found: Findings) -> str:
    curves, roc = found.get("curves"), found.get("roc")
    parts = [] if roc is None else [(roc, "cutoffs"), (roc, "counts")]
    parts += [(curves, rows) for rows in ("groups", "times", "shares")]
    return "".join(forms.table(result, rows) for result, rows in parts)
