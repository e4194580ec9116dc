"""Table 2: a model with every term shown, and whether an effect differs between groups."""

from collections.abc import Hashable, Sequence
from typing import Any

import xarray as xr

import concordwidgets as cw
from concordwidgets.output.labels import show_labels
from concordwidgets.output.regression.phrases import describe_terms
from concordwidgets.widgets.model.selection import current_outcome
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Widget, row
from concordwidgets.widgets.tabs.regression import steps
from concordwidgets.widgets.tabs.regression.form import build_form

_START = (
    "Tick the terms of the model. To ask whether an effect differs between groups, choose them "
    "under Side by side, or press Effect by subgroup."
)


class Regression(forms.Analysis):
    """Cox, logistic and linear models with every term's effect, their checks and interactions."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.summary = self.html_pane(_summarise, "tall")
        self.checks = self.html_pane(
            lambda found: forms.table(_view(found).isel(fit=[-1]), "checks")
        )
        self.figures = [self.figure_pane(x) for x in (steps.FOREST, steps.SHAPE, steps.OVER_TIME)]
        start = controls.hint(lambda: _START if state.source and not steps.all_terms(state) else "")
        help = "Its curve, and its hazard ratio over time. The most doubtful term is listed first"
        checked = controls.setting("term_checked", self._term_drawn)
        menu = controls.when(
            self._term_drawn, controls.dropdown("Check the term", help, self._offered, checked, 240)
        )
        curves = row(*self.figures[1:], look="top medium")
        return self.arrange(start, self.summary, self.figures[0], self.checks, row(menu), curves)

    def form(self) -> list[Widget]:
        return build_form(self.controls)

    def view_key(self) -> Hashable:
        state = self.state
        view = current_outcome(state), state.term_checked
        return (self.work.value, *view) if state.findings(self.name).results else None

    def _term_drawn(self) -> Any:
        figures = self.state.findings(self.name).figures
        drawn = figures.get(steps.SHAPE) or figures.get(steps.OVER_TIME)
        return drawn and drawn.options["term"]

    def _offered(self) -> dict[Any, str]:
        if not self._term_drawn():
            return {}
        view = _view(self.state.findings(self.name))
        words = dict(
            zip(view["term"].values, describe_terms(show_labels(view)).values(), strict=True)
        )
        return {term: words[term].in_full() for term in steps.terms_with_curves(view)}


def _view(found: Findings) -> xr.Dataset:
    """Give the result for the current outcome."""
    view: xr.Dataset = found.figures[steps.FOREST].arguments[0].run()
    return view


def _summarise(found: Findings) -> str:
    view = _view(found)
    last = view.isel(fit=[-1])
    return (
        markup.finding(cw.sentence(view))
        + markup.hint(*found.remarks)
        + forms.table(view, "terms")
        + "".join(forms.table(last, rows) for rows in ("subgroups", "periods"))
    )
