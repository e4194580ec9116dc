"""The controls of the regression."""

from typing import Any

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.widgets.parts import forms
from concordwidgets.widgets.parts.controls import Controls, Tie, Widget, attribute, column, row
from concordwidgets.widgets.tabs.oakes import settings
from concordwidgets.widgets.tabs.oakes.settings import FAMILIES, current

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
    "distribution": "Distribution",
    "residual_mean": "Mean",
    "residual_variance": "Variance",
}
LOGARITHMS = {None: "none", "log2": "Per doubling", "log10": "Per tenfold", "log": "Natural"}


class Form:
    def __init__(self, controls: Controls) -> None:
        self.controls, self.state = controls, controls.state
        self.terms = settings.terms_of(self.state)
        censored = set(self.terms.censored)
        self.names = {x: f"{x} (censored)" if x in censored else str(x) for x in self._columns()}
        self.several = bool(self.state.predictors or self.state.responses)

    def build(self) -> list[Widget]:
        controls, state = self.controls, self.state

        def label() -> str:
            fits = max(len(state.predictors), 1) * max(len(state.responses), 1)
            return "Several at once" + f" ({fits:,})" * (fits > 1)

        help = "Many predictors and responses, with a forest plot and corrected p-values"
        return [
            row(*self._terms(), controls.toggle(label, help, attribute(self, "several"))),
            controls.when(lambda: self.several, column(*self._several(), look="drawer")),
            row(*self._shape(), *self._method()),
            *self._adjustment(),
        ]

    def _columns(self) -> list[Any]:
        return self.state.columns("covariate", "biomarker", "outcome")

    def _named(self, names: list[Any]) -> dict[Any, str]:
        return {name: self.names[name] for name in names}

    def _option(self, name: str, default: Any = None) -> Tie:
        return forms.entry(self.state, "oakes_options", lambda: name, default)

    def _terms(self) -> list[Widget]:
        controls, state, terms = self.controls, self.state, self.terms

        def responses() -> list[Any]:
            return state.responses or [x for x in terms.uncensored if x != current(state)[0]]

        def families() -> dict[str, str]:
            suited = {state.family, *settings.families(state)}
            return {family: label for family, label in FAMILIES.items() if family in suited}

        def answers() -> dict[Any, str]:
            response = current(state)[1]
            binary = state.family == "binomial" and response is not None
            values = settings.two_values(state, response) if binary else []
            if not values:
                return {}
            plain = values == [0, 1] or isinstance(values[1], str)  # which needs no saying
            first = {None: str(values[1]) if plain else "choose…"}
            return first | {value: str(value) for value in (values[:1] if plain else values)}

        yes = forms.entry(state, "oakes_event", lambda: current(state)[1])
        return [
            controls.dropdown(
                "Predictor",
                "A marker or outcome; it may be under a limit, top-coded or a time to event",
                lambda: self._named(state.predictors or terms.predictors),
                Tie(lambda: current(state)[0], attribute(state, "predictor").set),
                190,
            ),
            controls.dropdown(
                "Response",
                "An outcome or marker that is not censored",
                responses,
                Tie(lambda: current(state)[1], attribute(state, "response").set),
            ),
            controls.dropdown(
                "Family",
                "Logistic is offered for a response with two values, and Poisson for a count",
                families,
                attribute(state, "family"),
                100,
            ),
            controls.when(
                answers,
                controls.dropdown("Yes is", "The value whose odds are modelled", answers, yes, 100),
            ),
        ]

    def _several(self) -> list[Widget]:
        controls, state = self.controls, self.state
        help = "With none ticked, the one above. The menu above chooses which is shown in detail"
        joint = controls.checkbox(
            "All predictors in one model",
            "Each is then adjusted for the others",
            self._option("joint", False),
        )
        return [
            controls.checklist(
                "Predictors", help, self.terms.predictors, attribute(state, "predictors"), bulk=True
            ),
            controls.checklist(
                "Responses", help, self.terms.uncensored, attribute(state, "responses")
            ),
            controls.when(lambda: len(state.predictors) > 1, joint),
        ]

    def _shape(self) -> list[Widget]:
        controls, state, transform = self.controls, self.state, self._option("transform")

        def take_logarithm(which: str | None) -> None:
            with state.changing():
                if bool(which) != bool(transform.get()):  # It was of the other scale.
                    self._option("distribution").set(None)
                transform.set(which)

        return [
            controls.dropdown(
                "Logarithm",
                "Of the predictors, and of their limits",
                LOGARITHMS,
                Tie(transform.get, take_logarithm),
                120,
            ),
            controls.dropdown(
                "Groups",
                "Also compare groups of the predictor; the lowest holds those under a limit",
                {None: "none"} | forms.PARTS,
                self._option("groups"),
                100,
            ),
            controls.checkbox(
                "Spline",
                "Also fit a curve over the measured values, and test it against the line",
                self._option("spline", False),
            ),
        ]

    def _method(self) -> list[Widget]:
        controls, state = self.controls, self.state

        def methods() -> dict[str, str]:
            unable = settings.unable(state).keys() - {state.oakes_method}
            return {name: each.title for name, each in METHODS.items() if name not in unable}

        def modelled() -> bool:
            fits = state.agenda.own["Oakes"].value
            return state.oakes_method == "likelihood" or bool(fits and fits.has_likelihood)

        beyond = "of the distance by which a censored value lies beyond its limit"
        moments = (
            controls.number(label, f"{label} {beyond}", self._option(f"residual_{label.lower()}"))
            for label in ("Mean", "Variance")
        )
        distribution = controls.dropdown(
            "Distribution",
            "Of the predictor, for the likelihood; a wrong choice biases the slope",
            list(DISTRIBUTIONS),
            Tie(lambda: settings.distribution(state), self._option("distribution").set),
            120,
        )
        return [
            controls.dropdown(
                "Method",
                "Automatic uses the censored subjects where that is safe, and says why",
                methods,
                attribute(state, "oakes_method"),
                190,
            ),
            controls.when(modelled, distribution),
            *(controls.when(lambda: state.oakes_method == "known_moments", x) for x in moments),
        ]

    def _adjustment(self) -> list[Widget]:
        controls, state = self.controls, self.state
        data, covariates = state.dataset(), set(state.columns("covariate"))
        chosen = Tie(lambda: as_list(state.covariates), attribute(state, "covariates").set)

        def loggable() -> list[Any]:
            if not isinstance(state.oakes_options.get("transform"), str):
                return []
            return [
                name
                for name in chosen.get()
                if name not in state.oakes_categorical
                and (name not in covariates or layout.covariate(data, name).dtype.kind in "fiu")
            ]

        help = "Numbers enter as a straight line. Where one is censored, the subject is left out"
        return [
            controls.checklist("Adjust for", help, self.names, chosen),
            row(
                forms.short_list(
                    controls,
                    "As categories",
                    "These numbers are only codes. Text is always taken as categories",
                    lambda: forms.codes(state, chosen.get()),
                    attribute(state, "oakes_categorical"),
                ),
                forms.short_list(
                    controls,
                    "Logged too",
                    "These covariates take the same logarithm as the predictors",
                    loggable,
                    attribute(state, "oakes_logged"),
                ),
                look="top flush apart",
            ),
        ]
