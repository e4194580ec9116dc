"""The steps of the regressions that the settings ask for, and of their rivals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.suitable import RIVALS, Obstacles, find_obstacles
from concordwidgets.data.imputed import is_imputed
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.widgets.model import findings, imputation, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.tabs.oakes import settings

FOREST, FIT, RESIDUALS = "Forest plot of the regressions", "Regression fit", "Regression residuals"
SHAPE, DISTRIBUTION = "Shape of the response", "Model for the predictor"
_SHAPES = ("groups", "spline")
# Each further table, with the dimension that a result needs for it.
_TABLES = {"groups": "exposure_group", "models": "fit", "sensitivity": "approach"}


@dataclass
class Calls:
    """The arguments of each call, and the subjects that it is given."""

    at: dict[str, Any]  # the predictor and response on show
    panel: dict[str, Any]  # all the regressions, in every group
    shown: dict[str, Any]  # the predictor on show, as a plain line
    rivals: dict[str, dict[str, Any]]  # the same by other methods
    everyone: subgroups.Subgroup
    group_shown: subgroups.Subgroup
    distribution_chosen: bool


@dataclass(eq=False, kw_only=True)
class Fits(Findings):
    """`results` holds all the regressions. The rest is about the predictor and response on show."""

    shown: xr.Dataset  # in the group on show, under every adjustment set
    rows: dict[str, dict[str, Any]]  # the numbers of each way of fitting it, by its label
    obstacles: Obstacles
    distribution: str  # that of any likelihood here

    @property
    def has_likelihood(self) -> bool:
        return METHODS["likelihood"].title in self.rows


def request(state: State) -> Request | None:
    if state.source is None:
        return None
    predictor, response = settings.current(state)
    if response is None:
        return (), _refuse_without_response
    if state.predictor is None or state.response is None:
        with state.changing():  # Once seen they stay, whatever is picked in other tabs.
            state.predictor = predictor
            if state.response is None:
                settings.choose_response(state, response)
    together = state.predictors if settings.is_joint(state) else [predictor]

    by = {} if state.by is None else {"by": state.by}
    every = state.predictors or [predictor], state.responses or [response]

    def line(method: str) -> dict[str, Any]:
        """The covariates' curves are learned from all responses and groups, so those stay in."""
        responses = every[1] if state.covariates else [response]
        arguments = settings.arguments(state, together, responses, method) | by
        return {name: x for name, x in arguments.items() if name not in (*_SHAPES, "sensitivity")}

    panel, unable = (
        settings.arguments(state, *every, state.oakes_method) | by,
        settings.unable(state),
    )
    if models := settings.adjustment_sets(state):
        panel["covariates"] = models
    in_any_group = subgroups.in_any_group(state.dataset(), state.by, state.subgroup)
    source, everyone = imputation.subjects_of(state, in_any_group)
    calls = Calls(
        {"predictor": predictor, "response": response},
        panel,
        line(state.oakes_method),
        {x: line(x) for methods in RIVALS.values() for x in methods if x not in unable},
        everyone,
        imputation.subjects_of(state, findings.subgroup_on_show(state))[1],
        "distribution" in state.oakes_options,
    )
    return findings.make_request(_fit, source, calls)


def _refuse_without_response(report: Reporter) -> None:
    raise ValueError("A regression needs a response that is not censored, and there is none.")


def _fit(source: Step, calls: Calls, report: Reporter) -> Fits:
    source.run(report)  # Imputation may take a while.
    everyone, at = subgroups.step(source, calls.everyone), calls.at
    if by := calls.panel.get("by"):
        at = at | {"group": calls.group_shown[by][0]}
    members = subgroups.step(source, calls.group_shown).run() if by else everyone.run()
    obstacles = find_obstacles(members, calls.shown | {"responses": at["response"]})
    distribution = _choose_distribution(calls, obstacles)

    def fit(name: str, arguments: dict[str, Any], **more: Any) -> Step:
        if "distribution" in arguments:
            more["distribution"] = distribution
        return subgroups.analysis(name, "oakes", everyone, **arguments | more)

    # Imputed subjects have no one value to draw.
    with_subjects = {} if is_imputed(source.run()) else {"per_subject": True}
    several = any(isinstance(calls.panel[name], list) for name in ("predictors", "responses"))
    if several or by or isinstance(calls.panel.get("covariates"), dict):
        panel, shown = fit("fit", calls.panel), fit("fit_shown", calls.shown, **with_subjects)
    else:
        panel = shown = fit("fit", calls.panel, **with_subjects)
    result = panel.run(report)
    if by and at["group"] not in result["group"].values.tolist():
        raise InputError(
            f"The group {by} = {at['group']} has under {FEWEST_TO_NAME} subjects to fit.",
            Remedy("show another", "group"),
        )

    main = _read_row(shown.run(report), at)
    ran = main["method"]
    fitted = ran if ran in METHODS else calls.shown.get("method", "auto")
    steps, rows = [shown], {f"{METHODS[fitted].title}, shown": main}
    modelled = shown if ran == "likelihood" else None
    for method in RIVALS[main["one_limit"]] if main["n_censored"] > 0 else ():
        if method != fitted and method in calls.rivals and method not in obstacles.methods:
            steps.append(rival := fit(f"fit_{method}", calls.rivals[method]))
            rows[METHODS[method].title] = other = _read_row(rival.run(report), at)
            if other["method"] == "likelihood" and not math.isnan(other["slope"]):
                modelled = rival

    figures, in_detail = {}, result.sel(at)
    if np.isfinite(result["slope"].values).sum() > 1:
        figures[FOREST] = call("", "plots.forest", panel)
    if ran in METHODS and with_subjects:
        figures[FIT] = call("", "plots.oakes", shown, **at)
        figures[RESIDUALS] = call("", "plots.oakes_residuals", shown, **at)
    if any(in_detail[test].count() for test in ("trend_p", "nonlinear_p") if test in result):
        figures[SHAPE] = call("", "plots.oakes_shape", panel, **at)
    if modelled:
        figures[DISTRIBUTION] = call("", "plots.oakes_distribution", modelled, **at)
    return Fits(
        [panel],
        figures,
        steps,
        lacks=[table for table, dim in _TABLES.items() if dim not in result.dims],
        shown=in_detail,
        rows=rows,
        obstacles=obstacles,
        distribution=distribution,
    )


def _read_row(result: xr.Dataset, at: dict[str, Any]) -> dict[str, Any]:
    """The single values of one fit. `sel` would take ten times as long."""
    place = tuple(result.get_index(dim).get_loc(label) for dim, label in at.items())
    on_fits = {str(name): x for name, x in result.variables.items() if x.dims == tuple(at)}
    return {name: variable.values.item(place) for name, variable in on_fits.items()}


def _choose_distribution(calls: Calls, obstacles: Obstacles) -> str:
    """The usual distribution gives way to the normal where it cannot fit. A chosen one stays."""
    wanted = (calls.rivals.get("likelihood", {}) | calls.shown).get("distribution", "normal")
    return (
        "normal" if wanted in obstacles.distributions and not calls.distribution_chosen else wanted
    )
