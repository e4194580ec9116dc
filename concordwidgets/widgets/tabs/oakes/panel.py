"""Regression on a censored predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.output import formats, wording
from concordwidgets.output.oakes import phrases
from concordwidgets.output.results import alpha_of
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Widget, row
from concordwidgets.widgets.tabs.oakes import settings, steps
from concordwidgets.widgets.tabs.oakes.form import form

_THE_CHOICE = (
    "The likelihood is more precise only by trusting its distribution under the limit, where no "
    "value can check it. Look at its fit to the measured values, and at the test of agreement."
)


class Oakes(forms.Analysis):
    """Regress responses on predictors that may be censored, by several methods side by side."""

    def build(self) -> Sequence[Widget]:
        self.overall, self.summary = self.html_pane(_overall, "tall"), self.html_pane(self._summary)
        self.terms = self.html_pane(_terms)
        forest, shape = (row(self.figure_pane(name)) for name in (steps.FOREST, steps.SHAPE))
        self.figures = [
            self.figure_pane(x) for x in (steps.FIT, steps.RESIDUALS, steps.DISTRIBUTION)
        ]
        figures = row(*self.figures, look="top large")
        return self.arrange(self.overall, forest, self.summary, figures, shape, self.terms)

    def form(self) -> list[Widget]:
        return form(self.controls)

    def _summary(self, fits: Any) -> str:
        fit, cell = fits.get("fit"), fits.shown
        title = f"{cell['response'].item()} on {cell['predictor'].item()}"
        assumed = ""
        if method := METHODS.get(cell["method"].item()):
            assumed = f"{method.title} assumes that {'; that '.join(method.assumptions)}."
        return (
            markup.heading(title) * (fit["slope"].size > 1)
            + markup.finding(cw.sentence(cell))
            + _side_by_side(fits.rows)
            + markup.hint(cell["reason"].item(), _THE_CHOICE * fits.has_likelihood)
            + markup.hint(assumed, *self._not_offered())
        )

    def _not_offered(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for method, reason in settings.unable(self.state).items():
            names.setdefault(reason, []).append(METHODS[method].name)
        return [
            f"Not offered, being unable to {reason}: {formats.listing(methods)}."
            for reason, methods in names.items()
            if reason
        ]


def _overall(fits: Any) -> str:
    fit = fits.get("fit")
    if fit["slope"].size == 1:
        return ""
    return markup.finding(cw.sentence(fit)) + forms.table(fit, "regressions")


def _terms(fits: Any) -> str:
    cell = fits.shown
    groups = forms.table(cell, "groups") if "trend_p" in cell else ""
    return groups + (forms.table(cell, "terms") if cell.sizes["term"] > 2 else "")


def _side_by_side(cells: dict[str, xr.Dataset]) -> str:
    rows = pd.DataFrame(_row(label, cell) for label, cell in cells.items())
    notes = {label: cell["note"].item() for label, cell in cells.items()}
    return markup.table(rows.loc[:, (rows != "").any()]) + markup.notes(
        f"{label}: {note}" for label, note in notes.items() if note
    )


def _row(label: str, cell: xr.Dataset) -> dict[str, str]:
    family, alpha = phrases.family_of(cell), alpha_of(cell)
    slope, low, high = (float(cell[name]) for name in ("slope", "slope_low", "slope_high"))
    agreement = float(cell["agreement_p"])
    return {
        "Fit": label + " †" * bool(cell["note"].item()),
        f"{family.effect} ({wording.confidence(cell)})": phrases.effect(family, slope, low, high),
        "p, uncorrected": formats.p_value(float(cell["p"]), alpha),
        "Agreement with complete case, p": (
            "" if np.isnan(agreement) else formats.p_value(agreement, alpha)
        ),
        "n": formats.count(float(cell["n"])),
        "Censored": formats.count(float(cell["n_censored"])),
        "Fitted": formats.count(float(cell["n_used"])),
    }
