"""Regression on a censored predictor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

import concordwidgets as cw
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.output import formats, wording
from concordwidgets.output.journal import blank_if_missing
from concordwidgets.output.oakes import phrases
from concordwidgets.output.oakes.adjustment import last_model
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
        one_fit, parts = last_model(fits.shown), []
        if _count_regressions(fits.get("fit")) > 1:
            group = wording.setting(one_fit, ["group"])
            title = f"{one_fit['response'].item()} on {one_fit['predictor'].item()}"
            parts.append(markup.heading(f"{title}, {group}" if group else title))
        assumed = ""
        if method := METHODS.get(one_fit["method"].item()):
            assumed = f"{method.title} assumes that {'; that '.join(method.assumptions)}."
        parts += [
            markup.finding(cw.sentence(fits.shown)),
            _side_by_side(fits.rows, one_fit),
            markup.hint(one_fit["reason"].item(), _THE_CHOICE if fits.has_likelihood else ""),
            markup.hint(assumed, *self._explain_missing_methods(fits)),
        ]
        return "".join(parts)

    def _explain_missing_methods(self, fits: steps.Fits) -> list[str]:
        unable = settings.unable(self.state)
        reasons = {x: why for x, why in fits.obstacles.methods.items() if x not in unable}
        reasons |= {x: f"They cannot {what}." for x, what in unable.items() if what}
        names: dict[str, list[str]] = {}
        for method, reason in reasons.items():
            names.setdefault(reason, []).append(METHODS[method].name)
        return [
            f"Not offered: {formats.listing(methods)}. "
            + (reason.replace("They cannot", "It cannot") if len(methods) == 1 else reason)
            for reason, methods in names.items()
        ]


def _count_regressions(result: xr.Dataset) -> int:
    """Several adjustment sets count as one regression."""
    return result["slope"].size // result.sizes.get("fit", 1)


def _overall(fits: Any) -> str:
    result, parts = fits.get("fit"), []
    if _count_regressions(result) > 1:
        parts += [markup.finding(cw.sentence(result)), forms.table(last_model(result))]
    if "fit" in result.dims:
        parts.append(forms.table(result, "models"))
    if "approach" in result.dims and result["n_censored"].any():
        parts.append(forms.table(last_model(result), "sensitivity"))
    return "".join(parts)


def _terms(fits: Any) -> str:
    one_fit = last_model(fits.shown)
    groups = forms.table(one_fit, "groups") if "trend_p" in one_fit else ""
    return groups + (forms.table(one_fit, "terms") if one_fit.sizes["term"] > 2 else "")


def _side_by_side(rows: dict[str, dict[str, Any]], result: xr.Dataset) -> str:
    """A table of the ways of fitting one regression, of which `result` is the main one."""
    family, alpha, level = phrases.family_of(result), alpha_of(result), wording.confidence(result)
    fits, labels = list(rows.values()), list(rows)

    def column(write: Callable[..., str], *names: str) -> list[str]:
        return [write(*(fit[name] for name in names)) for fit in fits]

    p_value = partial(formats.p_value, alpha=alpha)
    columns = {
        "Fit": [f"{label} †" if rows[label]["note"] else label for label in labels],
        f"{family.effect} ({level})": column(
            partial(phrases.effect, family), "slope", "slope_low", "slope_high"
        ),
        "p, uncorrected": column(p_value, "p"),
        "Agreement with complete case, p": blank_if_missing(column(p_value, "agreement_p")),
        "n": column(formats.count, "n"),
        "Censored": column(formats.count, "n_censored"),
        "Fitted": column(formats.count, "n_used"),
    }
    table = pd.DataFrame(
        {head: texts for head, texts in columns.items() if any(texts)}, dtype=object
    )
    notes = (f"{label}: {fit['note']}" for label, fit in rows.items() if fit["note"])
    return markup.table(table) + markup.notes(notes)
