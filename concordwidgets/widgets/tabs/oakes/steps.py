"""The steps of the regressions that the settings ask for, and of their rivals."""

from dataclasses import dataclass
from typing import Any

import xarray as xr

from concordwidgets.analysis.oakes.suitable import RIVALS
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.widgets.model import findings, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.tabs.oakes import settings

FOREST, FIT, RESIDUALS = "Forest plot of the regressions", "Regression fit", "Regression residuals"
SHAPE, DISTRIBUTION = "Shape of the response", "Model for the predictor"
_SHAPES = ("groups", "spline")


@dataclass
class Asked:
    """The arguments of each call."""

    at: dict[str, Any]  # the predictor and response on show
    panel: dict[str, Any]
    shown: dict[str, Any]
    rivals: dict[str, dict[str, Any]]
    rules: subgroups.Subgroup
    groups: dict[str, subgroups.Subgroup]


@dataclass(eq=False, kw_only=True)
class Fits(Findings):
    """`results` holds all the regressions. The rest is of the predictor and response on show."""

    shown: xr.Dataset
    rows: dict[str, xr.Dataset]  # by its label, each way of fitting it

    @property
    def has_likelihood(self) -> bool:
        return METHODS["likelihood"].title in self.rows


def request(state: State) -> Request | None:
    if state.source is None:
        return None
    predictor, response = settings.current(state)
    if response is None:
        return (), _no_response
    if state.predictor is None or state.response is None:
        # Once seen they stay, whatever is picked in other tabs.
        state.update(predictor=predictor, response=response)
    together = state.predictors if settings.is_joint(state) else [predictor]

    def line(method: str) -> dict[str, Any]:
        """Groups are cut once for all responses, so they are read from the whole panel's fit."""
        arguments = settings.arguments(state, together, [response], method)
        return {name: x for name, x in arguments.items() if name not in _SHAPES}

    unable = settings.unable(state)
    rivals = {x: line(x) for methods in RIVALS.values() for x in methods if x not in unable}
    every = state.predictors or [predictor], state.responses or [response]
    asked = Asked(
        {"predictor": predictor, "response": response},
        settings.arguments(state, *every, state.oakes_method),
        line(state.oakes_method),
        rivals,
        findings.subgroup_on_show(state),
        {f"{state.by} = {x}": state.subgroup | {state.by: [x]} for x in findings.groups(state)},
    )
    return findings.make_request(_fit, state.source, asked)


def _no_response(report: Reporter) -> None:
    raise ValueError("A regression needs a response that is not censored, and there is none.")


def _fit(source: Step, asked: Asked, report: Reporter) -> Fits:
    subjects, at = subgroups.step(source, asked.rules), asked.at

    def fit(name: str, arguments: dict[str, Any], **more: Any) -> Step:
        return subgroups.analysis(name, "oakes", subjects, **arguments | more)

    if any(isinstance(asked.panel[name], list) for name in ("predictors", "responses")):
        panel, shown = fit("fit", asked.panel), fit("fit_shown", asked.shown, per_subject=True)
    else:
        panel = shown = fit("fit", asked.panel, per_subject=True)
    panel.run(report)
    cell = shown.run(report).sel(at)
    ran = cell["method"].item()
    fitted = ran if ran in METHODS else asked.shown.get("method", "auto")
    rows = {f"{METHODS[fitted].title}, shown": shown}
    modelled = shown if ran == "likelihood" else None
    for method in RIVALS[bool(cell["one_limit"])] if cell["n_censored"] > 0 else ():
        if method != fitted and method in asked.rivals:
            rows[METHODS[method].title] = rival = fit(f"fit_{method}", asked.rivals[method])
            if rival.run(report).sel(at)["method"] == "likelihood":
                modelled = rival
    for number, (label, rules) in enumerate(asked.groups.items(), start=1):
        members = subgroups.step(source, rules, f"group_{number}")
        rows[label] = call(f"fit_{number}", "oakes", members, **asked.shown)

    figures = {}
    if panel.run()["slope"].size > 1:
        figures[FOREST] = call("", "plots.forest", panel)
    if ran in METHODS:
        figures[FIT] = call("", "plots.oakes", shown, **at)
        figures[RESIDUALS] = call("", "plots.oakes_residuals", shown, **at)
    if asked.panel.keys() & _SHAPES:
        figures[SHAPE] = call("", "plots.oakes_shape", panel, **at)
    if modelled:
        figures[DISTRIBUTION] = call("", "plots.oakes_distribution", modelled, **at)
    lacks = [] if "groups" in asked.panel else ["groups"]
    cells = {label: step.run(report).sel(at) for label, step in rows.items()}
    of_panel = panel.run().sel(at)
    return Fits([panel], figures, list(rows.values()), lacks=lacks, shown=of_panel, rows=cells)
