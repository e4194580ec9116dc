"""The controls of the regression."""

from functools import partial
from typing import Any

from concordwidgets.analysis.oakes import suitable
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.parts import forms
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, column, flag, row
from concordwidgets.widgets.tabs.oakes import settings
from concordwidgets.widgets.tabs.oakes.settings import FAMILIES, current, sides

CONTROLS = {
    "predictors": "Predictor",
    "responses": "Response",
    "joint": "Several at once",
    "family": "Family",
    "event": "Yes is",
    "method": "Method",
    "transform": "Logarithm",
    "covariates": "Adjust for",
    "categorical": "As categories",
    "linear": "As a straight line",
    "strata": "Strata",
    "distribution": "Distribution",
    "residual_mean": "Mean",
    "residual_variance": "Variance",
}
ERRORS = {"larger": "The larger", "model": "Textbook"}
SIMPLER_MODELS = ("Model 1", "Model 2")
LOGARITHMS = {None: "none", "log2": "Per doubling", "log10": "Per tenfold", "log": "Natural"}


def form(controls: Controls) -> list[Widget]:
    state = controls.state
    several = flag(bool(state.predictors or state.responses))
    censored = set(sides(state).censored)
    columns = state.columns("covariate", "biomarker", "outcome")
    names = {x: f"{state.label(x)} (censored)" if x in censored else str(x) for x in columns}

    def label() -> str:
        fits = max(len(state.predictors), 1) * max(len(state.responses), 1)
        return f"Several at once ({fits:,})" if fits > 1 else "Several at once"

    help = "Many predictors and responses, with a forest plot and corrected p-values"
    return [
        row(*_terms(controls, names), controls.toggle(label, help, several)),
        controls.when(several.get, column(*_several(controls), look="drawer")),
        row(*_shape(controls), *_method(controls)),
        *_adjustment(controls, names),
    ]


def _option(state: State, name: str, default: Any = None) -> Binding:
    return forms.entry(state, "oakes_options", lambda: name, default)


def _terms(controls: Controls, names: dict[Any, str]) -> list[Widget]:
    state = controls.state
    predictor = controls.setting("predictor", lambda: current(state)[0])
    response = Binding(lambda: current(state)[1], partial(settings.choose_response, state))

    def predictors() -> dict[Any, str]:
        return {name: names[name] for name in state.predictors or sides(state).predictors}

    def responses() -> list[Any]:
        shown = predictor.get()
        return state.responses or [name for name in sides(state).responses if name != shown]

    def families() -> dict[str, str]:
        name = response.get()
        suited = ["gaussian"] if name is None else suitable.families(state.dataset(), name)
        return {x: label for x, label in FAMILIES.items() if x in (state.family, *suited)}

    def answers() -> dict[Any, str]:
        binary = state.family == "binomial" and response.get() is not None
        if not (values := binary and suitable.two_values(state.dataset(), response.get())):
            return {}
        plain = values == [0, 1] or isinstance(values[1], str)  # which needs no saying
        first = {None: str(values[1]) if plain else "choose…"}
        return first | {value: str(value) for value in (values[:1] if plain else values)}

    event = forms.entry(state, "oakes_event", response.get)
    yes = controls.dropdown("Yes is", "The value whose odds are modelled", answers, event, 100)
    any_kind = "A marker or outcome; it may be under a limit, top-coded or a time to event"
    when = "Logistic is offered for a response with two values, and Poisson for a count"
    return [
        controls.dropdown("Predictor", any_kind, predictors, predictor, 190),
        controls.dropdown(
            "Response", "An outcome or marker that is not censored", responses, response
        ),
        controls.dropdown("Family", when, families, "family", 100),
        controls.when(answers, yes),
    ]


def _several(controls: Controls) -> list[Widget]:
    state, help = controls.state, "Each is then adjusted for the others"
    joint = controls.checkbox("All predictors in one model", help, _option(state, "joint", False))
    help = "With none ticked, the one above. The menu above chooses which is shown in detail"
    return [
        controls.checklist("Predictors", help, sides(state).predictors, "predictors", bulk=True),
        controls.checklist("Responses", help, sides(state).responses, "responses"),
        controls.when(lambda: len(state.predictors) > 1, joint),
    ]


def _shape(controls: Controls) -> list[Widget]:
    state = controls.state
    transform = _option(state, "transform")

    def take_logarithm(which: str | None) -> None:
        with state.changing():
            if bool(which) != bool(transform.get()):  # It was of the other scale.
                _option(state, "distribution").set(None)
            transform.set(which)

    help, binding = "Of the predictors, and of their limits", Binding(transform.get, take_logarithm)
    logarithm = controls.dropdown("Logarithm", help, LOGARITHMS, binding, 120)
    help = "Also compare groups of the predictor; the lowest holds those under a limit"
    parts = {None: "none"} | forms.PARTS
    groups = controls.dropdown("Groups", help, parts, _option(state, "groups"), 100)
    help = "Also fit a curve over the measured values, and test it against the line"
    spline = controls.checkbox("Spline", help, _option(state, "spline", False))
    help = "Also give the likelihood's slope, and the biased one with limit/√2 substituted"
    sensitivity = controls.checkbox("Sensitivity", help, _option(state, "sensitivity", False))
    return [logarithm, groups, spline, sensitivity]


def _method(controls: Controls) -> list[Widget]:
    state = controls.state

    def last_fits() -> Any:
        return state.scheduler.own["Oakes"].value

    def methods() -> dict[str, str]:
        unable = {*settings.unable(state), *(last_fits().obstacles.methods if last_fits() else ())}
        unable.discard(state.oakes_method)
        return {name: each.title for name, each in METHODS.items() if name not in unable}

    def distributions() -> list[str]:
        unable = last_fits().obstacles.distributions if last_fits() else ()
        return [name for name in DISTRIBUTIONS if name not in unable]

    def in_effect() -> str:
        if last_fits() and "distribution" not in state.oakes_options:
            return last_fits().distribution
        return settings.distribution(state)

    def modelled() -> bool:
        fits = last_fits()
        return state.oakes_method == "likelihood" or bool(fits and fits.has_likelihood)

    def moment(label: str) -> Widget:
        option = f"residual_{label.lower()}"
        help = f"{label} of the distance by which a censored value lies beyond its limit"
        field = controls.number(label, help, _option(state, option))
        return controls.when(lambda: option in METHODS[state.oakes_method].options, field)

    help = "Automatic uses the censored subjects where that is safe, and says why"
    method = controls.dropdown("Method", help, methods, "oakes_method", 190)
    help = "Of the predictor, for the likelihood; a wrong choice biases the slope"
    binding = controls.setting(_option(state, "distribution"), in_effect)
    distribution = controls.dropdown("Distribution", help, distributions, binding, 120)
    help = "The larger of the model's and the sandwich's is safer. Textbook errors match R's"
    errors = controls.dropdown("Errors", help, ERRORS, _option(state, "errors", "larger"), 110)
    moments = moment("Mean"), moment("Variance")
    return [method, controls.when(modelled, distribution), *moments, errors]


def _adjustment(controls: Controls, names: dict[Any, str]) -> list[Widget]:
    state = controls.state
    data, covariates = state.dataset(), set(state.columns("covariate"))
    chosen = controls.setting("covariates", lambda: as_list(state.covariates))

    def loggable() -> list[Any]:
        if not isinstance(state.oakes_options.get("transform"), str):
            return []
        return [
            name
            for name in chosen.get()
            if name not in state.oakes_categorical
            and (name not in covariates or layout.covariate(data, name).dtype.kind in "fiu")
        ]

    def numbers() -> list[Any]:
        def has_many_values(name: Any) -> bool:
            values = layout.covariate(data, name)
            few = subgroups.category_counts(values, MOST_VALUES_FOR_A_LINE)
            return values.dtype.kind in "fiuMm" and not few

        plain = [name for name in chosen.get() if name not in state.oakes_categorical]
        return [name for name in plain if name not in covariates or has_many_values(name)]

    help = "Otherwise each gets a curve, so that no predictor takes the credit for one"
    linear = forms.short_list(controls, "As a straight line", help, numbers, "oakes_linear")
    groups = [x for x in names if x in covariates and subgroups.categories(data, x)]
    strata = forms.short_list(
        controls,
        "Strata",
        "Adjusts for these groups, and declares that within them the predictor is independent of "
        "the other covariates, so that censored subjects can be used",
        lambda: groups if state.covariates or state.oakes_strata else [],
        "oakes_strata",
    )
    coded = forms.categories(controls, chosen.get, "oakes_categorical")
    help = "These covariates take the same logarithm as the predictors"
    logged = forms.short_list(controls, "Logged too", help, loggable, "oakes_logged")
    help = "Numbers enter as curves. Where one is censored, the subject is left out"
    return [
        controls.checklist("Adjust for", help, names, chosen),
        row(coded, linear, logged, strata, look="top flush apart"),
        controls.when(chosen.get, row(*_simpler_models(controls), look="top flush apart")),
    ]


def _simpler_models(controls: Controls) -> list[Widget]:
    """The first starts unadjusted. The second counts once something is ticked in it."""
    state = controls.state

    def switch(on: bool) -> None:
        state.oakes_models = {SIMPLER_MODELS[0]: []} if on else {}

    def checklist(name: str) -> Widget:
        def write(names: list[Any]) -> None:
            models = state.oakes_models | {name: names}
            state.oakes_models = {
                x: models[x] for x in sorted(models) if models[x] or x == SIMPLER_MODELS[0]
            }

        ticked = Binding(lambda: state.oakes_models.get(name, []), write)
        help = "Its covariates. The last model has all of them, and all have the same subjects"
        offered = controls.checklist(name, help, lambda: as_list(state.covariates), ticked)
        return controls.when(lambda: state.oakes_models, offered)

    help = "Show the slope with fewer covariates too, as Models 1, 2 and 3 of a paper"
    wanted = Binding(lambda: bool(state.oakes_models), switch)
    return [controls.checkbox("Simpler models too", help, wanted), *map(checklist, SIMPLER_MODELS)]
