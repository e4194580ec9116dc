"""What can be chosen of the regression, and the arguments of `cw.oakes` that follow from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.inputs import levels_of, measured
from concordwidgets.analysis.oakes.options import OWNERS
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import plain
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.widgets.model import findings
from concordwidgets.widgets.model.settings import Setting, name_of, names_of, of_type, one_of
from concordwidgets.widgets.model.state import State

FAMILIES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson"}
SHARED = ("weights", "cluster", "level", "correction")
_TERMS = ("biomarker", "outcome")
_ADJUSTING = ("covariate", *_TERMS)


def _covariates(state: State, names: Any) -> Any:
    names = names_of(*_ADJUSTING)(state, names)
    return names if len(names) > 1 else next(iter(names), None)


def _yes(state: State, values: Any) -> dict[Any, Any]:
    names_of(*_TERMS)(state, list(of_type(dict)(state, values)))
    return dict(values)


SETTINGS = {
    "predictor": Setting(None, name_of(*_TERMS)),
    "response": Setting(None, name_of(*_TERMS)),
    "predictors": Setting([], names_of(*_TERMS)),
    "responses": Setting([], names_of(*_TERMS)),
    "covariates": Setting(None, _covariates),
    "oakes_categorical": Setting([], names_of(*_ADJUSTING)),
    "oakes_logged": Setting([], names_of(*_ADJUSTING)),
    "oakes_event": Setting({}, _yes),
    "oakes_method": Setting("auto", one_of(METHODS)),
    "oakes_options": Setting({}, of_type(dict)),
    "family": Setting("gaussian", one_of(FAMILIES)),
}


class Terms:
    """What may stand on each side of the model."""

    def __init__(self, data: xr.Dataset) -> None:
        markers, outcomes = (data[dim].values.tolist() for dim in _TERMS)
        limited = np.zeros(len(markers), bool)
        if "marker_censoring" in data:
            limited = (abs(data["marker_censoring"]) == 1).any("subject").values
        timed = data["kind"].values == layout.TIME_TO_EVENT
        named = list(zip([*outcomes, *markers], [*timed, *limited], strict=True))
        entering = zip(outcomes, layout.entry_times(data), strict=True)
        self.predictors = [*markers, *(name for name, entry in entering if entry is None)]
        able = set(self.predictors)
        self.censored = [name for name, is_censored in named if is_censored and name in able]
        self.uncensored = [name for name, is_censored in named if not is_censored]
        self.survey = survey_of(data) is not None


def terms_of(state: State) -> Terms:
    return state.kept(Terms, lambda: Terms(state.dataset()))


def current(state: State) -> tuple[Any, Any]:
    """The predictor and response on show. They start from what is picked in the other tabs."""
    terms = terms_of(state)
    wanted = [state.predictor, state.marker, *terms.censored, *terms.predictors]
    predictor = _first([state.predictor], state.predictors or wanted)
    if state.responses:
        return predictor, _first([state.response], state.responses)
    if state.response is not None:
        return predictor, state.response
    return predictor, _first([state.outcome], [x for x in terms.uncensored if x != predictor])


def _first(wanted: list[Any], allowed: list[Any]) -> Any:
    known = set(allowed) - {None}
    return next((name for name in [*wanted, *allowed] if name in known), None)


def is_joint(state: State) -> bool:
    return bool(state.oakes_options.get("joint")) and len(state.predictors) > 1


def two_values(state: State, response: Any) -> list[Any]:
    """The labels of a response that could be a yes/no; otherwise empty."""
    values = np.unique(measured(state.dataset(), response, "response")[0])
    if len(values := values[~np.isnan(values)]) != 2:
        return []
    levels = levels_of(state.dataset(), response)
    return [levels[int(value)] if levels else plain(value) for value in values]


def families(state: State) -> list[str]:
    """Those that suit the response on show."""
    if (response := current(state)[1]) is None:
        return ["gaussian"]
    y = measured(state.dataset(), response, "response")[0]
    counts = not ((y < 0) | (y % 1 > 0)).any()
    return ["gaussian", *["binomial"] * bool(two_values(state, response)), *["poisson"] * counts]


def unable(state: State) -> dict[str, str]:
    """The methods that cannot fit the model as it stands, each with the end of "They cannot"."""
    designed = bool(terms_of(state).survey or state.weights or state.cluster)
    adjusted = bool(state.covariates) or is_joint(state)
    two = is_joint(state) and len(state.predictors) == 2
    reasons = {}
    for name, method in METHODS.items():
        if method.two_predictors and not two:
            reasons[name] = ""  # Nobody misses them.
        elif what := method.cannot(state.family, adjusted=adjusted, designed=designed):
            reasons[name] = what
    return reasons


def distribution(state: State) -> Any:
    logged = state.oakes_options.get("transform")
    return state.oakes_options.get("distribution", "normal" if logged else "lognormal")


def arguments(
    state: State, predictors: list[Any], responses: list[Any], method: str
) -> dict[str, Any]:
    """For one call. What does not apply to it is left out, and stays in the settings."""
    covariates, own = as_list(state.covariates), METHODS[method].options
    options = state.oakes_options | {"distribution": distribution(state)}
    made: dict[str, Any] = {
        "predictors": predictors if len(predictors) > 1 else predictors[0],
        "responses": responses if len(responses) > 1 else responses[0],
        "covariates": covariates,
        "categorical": [name for name in covariates if name in state.oakes_categorical],
        "method": None if method == "auto" else method,
        "family": None if state.family == "gaussian" else state.family,
    }
    if state.family == "binomial":
        made["event"] = {x: state.oakes_event[x] for x in responses if x in state.oakes_event}
    logged = [x for x in covariates if x in state.oakes_logged and x not in made["categorical"]]
    made = {name: x for name, x in made.items() if x not in (None, [], {})}
    made |= {name: x for name, x in options.items() if name in own or name not in OWNERS}
    if not is_joint(state):
        made.pop("joint", None)
    if isinstance(transform := made.get("transform"), Mapping):
        made["transform"] = {x: transform[x] for x in [*predictors, *covariates] if x in transform}
    elif transform and logged:
        made["transform"] = dict.fromkeys([*predictors, *logged], transform)
    shared = findings.options(state, SHARED)
    if shared.get("correction") == "maxt":  # Holm's is the nearest, and the table names it.
        del shared["correction"]
    return shared | made
