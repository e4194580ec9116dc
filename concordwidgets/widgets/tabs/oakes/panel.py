"""Regression on a censored predictor."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.oakes import methods
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS
from concordwidgets.output import formats, wording
from concordwidgets.output.results import alpha_of
from concordwidgets.widgets.model.selection import timed_outcomes
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Tie, Widget, attribute, column, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.tabs.oakes import steps
from concordwidgets.widgets.tabs.oakes.settings import FAMILIES
from concordwidgets.widgets.tabs.oakes.steps import METHODS, Fits, cell_of, finding, slope_digits

CONTROLS = {
    "method": "Method",
    "family": "Family",
    "covariates": "Adjust for",
    "distribution": "Distribution",
    "residual_mean": "Mean",
    "residual_variance": "Variance",
}
_NEEDED: dict[str, dict[str, Any]] = {
    "likelihood": {"distribution": "lognormal"},
    "known_moments": {"residual_mean": None, "residual_variance": None},
}


class Oakes(Panel):
    """Regress a response on a predictor that is censored, by several methods side by side."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        form = controls.rebuilt(lambda: state.source, self._form)
        self.summary = controls.pane(self._summary, key=lambda: (state.revision, self._fits()))
        self.figures = [
            self.figure(name, self._fits) for name in ("Regression fit", "Regression residuals")
        ]
        return [
            form,
            self.status,
            column(self.summary, row(*self.figures, look="top large"), look="result"),
        ]

    def _fits(self) -> Any:
        return self.work.value

    def _form(self) -> list[Widget]:
        controls, state, terms = self.controls, self.state, self.state.about_data(steps.Terms)

        def term(setting: str) -> Tie:
            def read() -> Any:
                return steps.arguments_of(state)[f"{setting}s"]

            return Tie(read, attribute(state, setting).set)

        def option(name: str, default: Any = None) -> Tie:
            def write(value: Any) -> None:
                state.oakes_options = state.oakes_options | {name: value}

            return Tie(lambda: state.oakes_options.get(name, default), write)

        def for_method(method: str, control: Widget) -> Widget:
            return controls.when(lambda: state.oakes_method == method, control)

        censored = set(terms.censored)
        predictors = {x: f"{x} (censored)" if x in censored else str(x) for x in terms.predictors}
        beyond = "of the distance by which a censored value lies beyond its limit"
        return [
            row(
                controls.dropdown(
                    "Predictor",
                    "A marker or outcome; it may be under a limit, top-coded or a time to event",
                    predictors,
                    term("predictor"),
                    190,
                ),
                controls.dropdown(
                    "Response",
                    "An outcome or marker that is not censored",
                    lambda: [x for x in terms.uncensored if x != term("predictor").get()],
                    term("response"),
                ),
                controls.dropdown(
                    "Family",
                    "Linear for a score, logistic for 0 or 1, Poisson for a count",
                    FAMILIES,
                    Tie(lambda: state.family, lambda x: self._choose(x, state.oakes_method)),
                    100,
                ),
                controls.dropdown(
                    "Method",
                    "Automatic uses the censored subjects where that is safe, and says why",
                    lambda: _methods(state.family),
                    Tie(lambda: state.oakes_method, lambda x: self._choose(state.family, x)),
                    190,
                ),
                for_method(
                    "likelihood",
                    controls.dropdown(
                        "Distribution",
                        "Of the predictor; a wrong choice biases the slope",
                        list(DISTRIBUTIONS),
                        option("distribution", "lognormal"),
                        120,
                    ),
                ),
                for_method(
                    "known_moments",
                    controls.number("Mean", f"Mean {beyond}", option("residual_mean")),
                ),
                for_method(
                    "known_moments",
                    controls.number("Variance", f"Variance {beyond}", option("residual_variance")),
                ),
            ),
            controls.checklist(
                "Adjust for",
                "Numbers enter as a straight line, and text as categories",
                layout.covariate_names(state.dataset()),
                Tie(lambda: as_list(state.covariates), attribute(state, "covariates").set),
            ),
        ]

    def _choose(self, family: str, method: str) -> None:
        method = method if method in _methods(family) else "auto"
        own = {name for needed in _NEEDED.values() for name in needed}
        options = self.state.oakes_options
        kept = {name: value for name, value in options.items() if name not in own}
        needed = {name: options.get(name, x) for name, x in _NEEDED.get(method, {}).items()}
        self.state.update(family=family, oakes_method=method, oakes_options=kept | needed)

    def _summary(self) -> str:
        state, fits = self.state, self._fits()
        if fits is None:
            return markup.hint("A regression needs data." if state.data is None else "")
        unused = [name for name in ("weights", "cluster", "strata") if getattr(state, name)]
        caveat = f"The regression does not use the {formats.listing(unused)} of the study design."
        cell = cell_of(fits.chosen)
        return (
            markup.finding(finding(cell, timed_outcomes(state.data)) + f" {caveat}" * bool(unused))
            + _side_by_side(fits, state.by)
            + markup.hint(cell.attrs["assumptions"].replace("complete_case", "complete case"))
        )


def _methods(family: str) -> dict[str, str]:
    return {k: v for k, v in METHODS.items() if family in methods.METHODS[k].families}


def _counts(cell: xr.Dataset) -> dict[str, str]:
    n, censored = float(cell["n"]), float(cell["n_censored"])
    if cell["method"].item() == "complete_case" and censored:
        return {"n": formats.count(n - censored), "Censored": f"{formats.count(censored)} left out"}
    return {"n": formats.count(n), "Censored": formats.count(censored)}


def _side_by_side(fits: Fits, by: str | None) -> str:
    chosen = cell_of(fits.chosen)
    method = METHODS.get(chosen["method"].item(), METHODS[chosen.attrs["method"]])
    cells = {f"{method}, shown": chosen}
    cells |= {METHODS[name]: cell_of(step) for name, step in fits.by_method.items()}
    cells |= {f"{by} = {group}": cell_of(step) for group, step in fits.by_group.items()}
    digits = slope_digits(chosen)
    rows = [
        {
            "Fit": name + " †" * bool(cell["note"].item()),
            f"Slope ({wording.confidence(chosen)})": markup.estimate(cell, "slope", digits),
            "SE": formats.number(float(cell["slope_se"]), digits),
            "p, uncorrected": formats.p_value(float(cell["p"]), alpha_of(cell)),
        }
        | _counts(cell)
        for name, cell in cells.items()
    ]
    notes = (
        f"{name}: {cell['note'].item()}" for name, cell in cells.items() if cell["note"].item()
    )
    return markup.table(pd.DataFrame(rows)) + markup.notes(notes)
