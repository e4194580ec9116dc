"""The steps of the regression that the settings ask for, and of its rivals."""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.output import formats, wording
from concordwidgets.output.results import listed
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import Report
from concordwidgets.widgets.model.selection import timed_outcomes
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Request
from concordwidgets.widgets.parts import markup

METHODS = {
    "auto": "Automatic",
    "complete_case": "Complete case",
    "guarded": "Guarded",
    "tail_free": "Tail-free",
    "kaplan_meier": "Kaplan-Meier (Oakes)",
    "likelihood": "Maximum likelihood",
    "exponential_components": "Exponential components",
    "known_moments": "Known moments",
    "cox": "Cox model",
}
_CHANGES = {"gaussian": "mean", "binomial": "log odds of", "poisson": "log of the mean"}
ALWAYS_BESIDE = ("complete_case", "tail_free", "kaplan_meier")
_FOR_EVERY_METHOD = ("independent", "categorical", "strata")


@dataclass(eq=False)
class Fits:
    chosen: Step
    by_method: dict[str, Step]
    by_group: dict[Any, Step]

    def rivals(self) -> list[Step]:
        return [*self.by_method.values(), *self.by_group.values()]

    def figures(self) -> dict[str, Step]:
        return {
            "Regression fit": call("", "plots.oakes", self.chosen),
            "Regression residuals": call("", "plots.oakes_residuals", self.chosen),
        }


class Terms:
    """What may stand on each side of the model."""

    def __init__(self, data: xr.Dataset) -> None:
        markers, outcomes = (data[dim].values.tolist() for dim in ("biomarker", "outcome"))
        limited = np.zeros(len(markers), bool)
        if "marker_censoring" in data:
            limited = (abs(data["marker_censoring"]) == 1).any("subject").values
        censored = [*(data["kind"].values == layout.TIME_TO_EVENT), *limited]
        named = list(zip([*outcomes, *markers], censored, strict=True))
        self.censored = [name for name, is_censored in named if is_censored]
        self.uncensored = [name for name, is_censored in named if not is_censored]
        self.predictors = [*markers, *outcomes]


def found(state: State) -> Fits | None:
    return state.jobs["Oakes"].value


def words(state: State) -> str:
    fits = found(state)
    return finding(cell_of(fits.chosen), timed_outcomes(state.data)) if fits else ""


def request(state: State) -> Request | None:
    if state.source is None:
        return None
    if state.predictor is None or state.response is None:
        # Once seen they stay, whatever is picked in other tabs.
        first = arguments_of(state)
        if first["responses"] is not None:
            state.update(predictor=first["predictors"], response=first["responses"])
    asked = copy.deepcopy((state.subgroup, state.by, state.group, arguments_of(state)))
    return asked, partial(fit, state.source, *asked)


def arguments_of(state: State) -> dict[str, Any]:
    """The arguments of `cw.oakes`. The predictor starts as the picked or first censored one."""
    predictor, terms = state.predictor, state.about_data(Terms)
    if predictor is None:
        predictor = (
            (terms.censored or terms.predictors)[0] if state.marker is None else state.marker
        )
    wanted = [state.response, state.outcome, *terms.uncensored]
    allowed = set(terms.uncensored) - {predictor}
    arguments = {
        "predictors": predictor,
        "responses": next((name for name in wanted if name in allowed), None),
        "covariates": as_list(state.covariates),
        "method": state.oakes_method,
        "family": state.family,
        "level": state.level,
    }
    return arguments | state.oakes_options


def fit(
    source: Step,
    subgroup: subgroups.Subgroup,
    by: str | None,
    group: Any,
    arguments: dict[str, Any],
    report: Report,
) -> Fits:
    if arguments["responses"] is None:
        raise ValueError("A regression needs a response that is not censored, and there is none.")
    defaults = {"covariates": [], "method": "auto", "family": "gaussian", "level": 0.95}
    arguments = {k: v for k, v in arguments.items() if k not in defaults or v != defaults[k]}
    subjects = subgroups.step(source, subgroup)

    by_group = {}
    if by is not None and len(groups := list(subgroups.categories(subjects.run(), by))) > 0:
        for number, each in enumerate(groups, start=1):
            members = subgroups.step(subjects, {by: [each]}, f"group_{number}")
            by_group[each] = call(f"fit_{number}", "oakes", members, **arguments)
        group = group if group in groups else groups[0]
        subjects, subgroup = by_group[group].needs[0], subgroup | {by: [group]}

    chosen = call("fit", "oakes", subjects, **arguments, per_subject=True)
    chosen = subgroups.naming(chosen, subgroups.describe(subgroup))
    cell = chosen.run(report).squeeze(("predictor", "response"))
    common = ("predictors", "responses", *defaults, *_FOR_EVERY_METHOD)
    shared = {name: value for name, value in arguments.items() if name in common}
    by_method = {
        method: call(f"fit_{method}", "oakes", subjects, **shared | {"method": method})
        for method in ALWAYS_BESIDE
        if method != cell["method"].item() and cell["n_censored"] > 0
    }
    for step in (*by_method.values(), *by_group.values()):
        step.run(report)
    return Fits(chosen, by_method, by_group)


def cell_of(step: Step) -> xr.Dataset:
    return step.run().squeeze(("predictor", "response"))


def slope_digits(cell: xr.Dataset) -> int:
    return formats.decimals_for(float(cell["slope_se"]), 2)


def finding(cell: xr.Dataset, timed: list[Any]) -> str:
    predictor, response = cell["predictor"].item(), cell["response"].item()
    predictor = f"time to {predictor}" if predictor in timed else predictor
    within = wording.subgroup(cell)
    if np.isnan(cell["slope"]):
        return f"{response} could not be regressed on {predictor}{within}. {cell['note'].item()}"
    n, censored = (formats.count(float(cell[name])) for name in ("n", "n_censored"))
    left_out = " and left out" * bool(cell["method"] == "complete_case" and cell["n_censored"])
    slope = markup.estimate(cell, "slope", slope_digits(cell))
    if covariates := listed(cell, "covariates"):
        slope += f", adjusted for {formats.listing(covariates)}"
    return (
        f"For each unit of {predictor}, the {_CHANGES[cell.attrs['family']]} {response} differs by "
        f"{slope}, in {n} subjects{within} of whom {censored} are censored{left_out}. "
        f"Method: {METHODS.get(cell['method'].item(), 'none')}. {cell['reason'].item()}"
    )
