"""What can be chosen of the regression, and the arguments of `cw.oakes` that follow from it."""

from collections.abc import Mapping
from typing import Any

from concordwidgets.analysis.oakes.options import OWNERS
from concordwidgets.analysis.oakes.suitable import Sides, families, two_values
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.survey import design_variables
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.widgets.model import findings
from concordwidgets.widgets.model.settings import Setting, name_of, names_of, of_type, one_of
from concordwidgets.widgets.model.state import State

FAMILIES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson"}
SHARED = ("weights", "cluster", "level", "correction")
_TERMS = ("biomarker", "outcome")
_ADJUSTING = ("covariate", *_TERMS)


def _covariates(state: State, names: Any) -> Any:
    return _one_or_list(names_of(*_ADJUSTING)(state, names))


def _one_or_list(names: list[Any]) -> Any:
    return names if len(names) > 1 else next(iter(names), None)


def _yes(state: State, values: Any) -> dict[Any, Any]:
    names_of(*_TERMS)(state, list(of_type(dict)(state, values)))
    return dict(values)


def _simpler_models(state: State, models: Any) -> dict[str, list[Any]]:
    """The adjustment sets that stand before the full one, each by its name."""
    given = of_type(dict)(state, models)
    return {str(name): names_of(*_ADJUSTING)(state, names) for name, names in given.items()}


SETTINGS = {
    "predictor": Setting(None, name_of(*_TERMS)),
    "response": Setting(None, name_of(*_TERMS)),
    "predictors": Setting([], names_of(*_TERMS)),
    "responses": Setting([], names_of(*_TERMS)),
    "covariates": Setting(None, _covariates),
    "oakes_categorical": Setting([], names_of(*_ADJUSTING)),
    "oakes_linear": Setting([], names_of(*_ADJUSTING)),
    "oakes_logged": Setting([], names_of(*_ADJUSTING)),
    "oakes_strata": Setting([], names_of("covariate")),
    "oakes_models": Setting({}, _simpler_models),
    "oakes_event": Setting({}, _yes),
    "oakes_method": Setting("auto", one_of(METHODS)),
    "oakes_options": Setting({}, of_type(dict)),
    "family": Setting("gaussian", one_of(FAMILIES)),
}


def sides(state: State) -> Sides:
    return state.cached(Sides, lambda: Sides.of(state.dataset()))


def current(state: State) -> tuple[Any, Any]:
    """The predictor and response on show. They start from what is picked in the other tabs."""
    predictors, censored, responses = sides(state)
    allowed = state.predictors or [state.predictor, state.marker, *censored, *predictors]
    predictor = _among(state.predictor, [name for name in allowed if name is not None])
    if state.responses or state.response is not None:
        return predictor, _among(state.response, state.responses or [state.response])
    return predictor, _among(state.outcome, [name for name in responses if name != predictor])


def _among(wanted: Any, allowed: list[Any]) -> Any:
    return wanted if wanted in allowed else next(iter(allowed), None)


def choose_response(state: State, response: Any) -> None:
    """Set the response, with the model that is usual for it if the present one does not suit.

    A yes or no starts as logistic, with the higher of its two values as the yes.
    """
    data, previous = state.dataset(), state.response
    suited = families(data, response)
    was_usual = state.family == ("gaussian" if previous is None else families(data, previous)[0])
    with state.changing():
        state.response = response
        if not state.responses and (was_usual or state.family not in suited):
            state.family = suited[0]
        values = two_values(data, response)
        if values and values != [0, 1] and not isinstance(values[1], str):
            state.oakes_event = {response: values[1]} | state.oakes_event


def adjustment_sets(state: State) -> dict[str, list[Any]]:
    """The simpler models and then the full one; empty unless some differ from it."""
    covariates = as_list(state.covariates)
    simpler = [[x for x in covariates if x in names] for names in state.oakes_models.values()]
    sets = list(dict.fromkeys(map(tuple, [*(x for x in simpler if x != covariates), covariates])))
    return {f"Model {k}": list(names) for k, names in enumerate(sets, 1)} if len(sets) > 1 else {}


def is_joint(state: State) -> bool:
    return bool(state.oakes_options.get("joint")) and len(state.predictors) > 1


def unable(state: State) -> dict[str, str]:
    """The methods that cannot fit the model as it stands, each with the end of "They cannot"."""
    designed = bool(design_variables(state.dataset()) or state.weights or state.cluster)
    adjusted = bool(state.covariates or state.oakes_strata) or is_joint(state)
    two = is_joint(state) and len(state.predictors) == 2
    reasons = {}
    for name, method in METHODS.items():
        if method.two_predictors and not two:
            reasons[name] = ""  # Nobody misses them.
        elif what := method.cannot(state.family, adjusted=adjusted, designed=designed):
            reasons[name] = what
    return reasons


def distribution(state: State) -> Any:
    """The one chosen, or else log-normal, which is the normal distribution of a logarithm."""
    logged = state.oakes_options.get("transform")
    return state.oakes_options.get("distribution", "normal" if logged else "lognormal")


def arguments(
    state: State, predictors: list[Any], responses: list[Any], method: str
) -> dict[str, Any]:
    """Give the arguments of one call. A setting that does not apply to it is left out."""
    covariates, own = as_list(state.covariates), METHODS[method].options
    options = state.oakes_options | {"distribution": distribution(state)}
    made: dict[str, Any] = {
        "predictors": _one_or_list(predictors),
        "responses": _one_or_list(responses),
        "covariates": covariates,
        "categorical": [name for name in covariates if name in state.oakes_categorical],
        "linear": [name for name in covariates if name in state.oakes_linear],
        "strata": state.oakes_strata,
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
