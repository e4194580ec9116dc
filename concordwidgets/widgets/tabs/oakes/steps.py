"""The steps of the regressions that the settings ask for, and of their rivals."""

from dataclasses import dataclass
from typing import Any

import xarray as xr

from concordwidgets.analysis.oakes.suitable import RIVALS, Obstacles, find_obstacles
from concordwidgets.data.imputed import is_imputed
from concordwidgets.engine.models.terms import FEWEST_TO_NAME
from concordwidgets.engine.oakes.methods import METHODS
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
    shown: dict[str, Any]  # the one on show, as a plain line
    rivals: dict[str, dict[str, Any]]  # the same by other methods
    everyone: subgroups.Subgroup
    group_shown: subgroups.Subgroup
    distribution_chosen: bool


@dataclass(eq=False, kw_only=True)
class Fits(Findings):
    """`results` holds all the regressions. The rest is about the predictor and response on show."""

    shown: xr.Dataset  # in the group on show, under every adjustment set
    rows: dict[str, xr.Dataset]  # by its label, each way of fitting it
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

    def line(method: str) -> dict[str, Any]:
        """Groups are cut once for all responses, so they are read from the whole panel's fit."""
        arguments = settings.arguments(state, together, [response], method)
        return {name: x for name, x in arguments.items() if name not in (*_SHAPES, "sensitivity")}

    every = state.predictors or [predictor], state.responses or [response]
    panel, unable = settings.arguments(state, *every, state.oakes_method), settings.unable(state)
    if models := settings.adjustment_sets(state):
        panel["covariates"] = models
    if state.by is not None:
        panel["by"] = state.by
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
    everyone = members = subgroups.step(source, calls.everyone)
    if by := calls.panel.get("by"):
        members = subgroups.step(source, calls.group_shown, "group")
    obstacles = find_obstacles(members.run(), calls.shown)
    distribution = _choose_distribution(calls, obstacles)

    def fit(name: str, subjects: Step, arguments: dict[str, Any], **more: Any) -> Step:
        if "distribution" in arguments:
            more["distribution"] = distribution
        return subgroups.analysis(name, "oakes", subjects, **arguments | more)

    # Imputed subjects have no one value to draw.
    with_subjects = {} if is_imputed(source.run()) else {"per_subject": True}
    several = any(isinstance(calls.panel[name], list) for name in ("predictors", "responses"))
    if several or by or isinstance(calls.panel.get("covariates"), dict):
        panel = fit("fit", everyone, calls.panel)
        shown = fit("fit_shown", members, calls.shown, **with_subjects)
    else:
        panel = shown = fit("fit", everyone, calls.panel, **with_subjects)
    result, at = panel.run(report), calls.at
    in_panel = at | ({"group": calls.group_shown[by][0]} if by else {})
    if by and in_panel["group"] not in result["group"].values.tolist():
        raise InputError(
            f"The group {by} = {in_panel['group']} has under {FEWEST_TO_NAME} subjects to fit.",
            Remedy("show another", "group"),
        )

    one_fit = shown.run(report).sel(at)
    ran = one_fit["method"].item()
    fitted = ran if ran in METHODS else calls.shown.get("method", "auto")
    steps, by_method = [shown], {f"{METHODS[fitted].title}, shown": one_fit}
    modelled = shown if ran == "likelihood" else None
    for method in RIVALS[bool(one_fit["one_limit"])] if one_fit["n_censored"] > 0 else ():
        if method != fitted and method in calls.rivals and method not in obstacles.methods:
            steps.append(rival := fit(f"fit_{method}", members, calls.rivals[method]))
            by_method[METHODS[method].title] = other = rival.run(report).sel(at)
            if other["method"] == "likelihood" and other["slope"].notnull():
                modelled = rival

    figures, in_detail = {}, result.sel(in_panel)
    if result["slope"].count() > 1:
        figures[FOREST] = call("", "plots.forest", panel)
    if ran in METHODS and with_subjects:
        figures[FIT] = call("", "plots.oakes", shown, **at)
        figures[RESIDUALS] = call("", "plots.oakes_residuals", shown, **at)
    if any(in_detail[test].count() for test in ("trend_p", "nonlinear_p") if test in result):
        figures[SHAPE] = call("", "plots.oakes_shape", panel, **in_panel)
    if modelled:
        figures[DISTRIBUTION] = call("", "plots.oakes_distribution", modelled, **at)
    return Fits(
        [panel],
        figures,
        steps,
        lacks=[rows for rows, dim in _TABLES.items() if dim not in result.dims],
        shown=in_detail,
        rows=by_method,
        obstacles=obstacles,
        distribution=distribution,
    )


def _choose_distribution(calls: Calls, obstacles: Obstacles) -> str:
    """The usual distribution gives way to the normal where it cannot fit. A chosen one stays."""
    wanted = (calls.rivals.get("likelihood", {}) | calls.shown).get("distribution", "normal")
    return (
        "normal" if wanted in obstacles.distributions and not calls.distribution_chosen else wanted
    )
