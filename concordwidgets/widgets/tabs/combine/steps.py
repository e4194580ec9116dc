"""The steps of the combined score that the settings ask for, and of its validation."""

import copy
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.adapt import list_predictors
from concordwidgets.analysis.models.combine import NOT_FOR_ONE_SCORE
from concordwidgets.analysis.models.risks import RiskChoices
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import OUTCOME_LEAKS
from concordwidgets.output import formats
from concordwidgets.output.models.risks import has
from concordwidgets.widgets.model import findings, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.selection import current_outcome
from concordwidgets.widgets.model.settings import Setting, names_of, of_type, one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.tabs.added.steps import base_arguments
from concordwidgets.widgets.tabs.combine import matching
from concordwidgets.widgets.tabs.combine.cohort import SecondCohort, check_cohort, check_model

GROWTH = "Gain as the panel grows"
# By name: the function of `cw.plots` that draws a figure, and a variable that it cannot do without.
MODEL_FIGURES = {
    "Decision curves, held out": ("decision_curve", "decision_curve"),
    "Risk groups, held out": ("risk_classes", "class_curve"),
    "Apparent calibration": ("calibration", "group_n"),
    GROWTH: ("gains", "n"),
}
VALIDATION_FIGURES = {
    "Calibration plot": ("calibration", "n"),
    "Decision curves": ("decision_curve", "decision_curve"),
    "Risk groups": ("risk_classes", "class_curve"),
    "Validation by group": ("forest", "group"),
}
OPTIONS = findings.options_but([*NOT_FOR_ONE_SCORE, "correction"])  # It makes only one test.
TRANSFORMS = {"normal": "Their ranks", "log2": "Their logarithms", None: "As measured"}
# The options of `cw.validate` that have settings of their own.
_OF_VALIDATION = {
    "thresholds": "thresholds",
    "by": "cohort_by",
    "rescale": "rescale",
    "accept": "accept",
    "cohort": "cohort_title",
    "development": "development_title",
    "external": "external",
}
_NOT_IMPUTED = f"The score does not use the imputations. {OUTCOME_LEAKS}"
_NOT_VALIDATED = "The score has a second cohort, but its validation there failed, so there is none."


def _keep(state: State, count: Any) -> int | None:
    if count is not None and not (isinstance(count, Integral) and int(count) > 0):
        raise ValueError(f"The number of markers to keep is a whole number from 1, not {count!r}.")
    return None if count is None else int(count)


def _thresholds(state: State, risks: Any) -> list[float] | None:
    return None if risks is None else list(RiskChoices.of(risks).asked)


SETTINGS = {
    "combined": Setting([], names_of("biomarker")),
    "keep": Setting(None, _keep),
    "penalised": Setting(True, of_type(bool)),
    "combined_transform": Setting("normal", one_of(TRANSFORMS)),
    "thresholds": Setting(None, _thresholds),
    "saved_model": Setting(None, check_model),
    "saved_outcome": Setting(),
    "cohort": Setting(None, check_cohort),
    **{name: Setting({}, of_type(dict)) for name in matching.SETTINGS.values()},
    "cohort_by": Setting(),
    "rescale": Setting(False, of_type(bool)),
    "accept": Setting([], lambda state, names: as_list(names)),
    "cohort_title": Setting("", of_type(str)),
    "development_title": Setting("", of_type(str)),
    "external": Setting(False, of_type(bool)),
}


def candidates(state: State) -> list[Any]:
    """The ticked markers in the order of the data, so that the order of ticking changes nothing."""
    ticked = set(state.combined).difference(state.base)
    return [name for name in state.labels("biomarker") if name in ticked]


def saved_outcomes(state: State) -> list[Any]:
    model = state.saved_model
    return np.atleast_1d(model.run()["outcome"].values).tolist() if model else []


def saved_outcome(state: State) -> Any:
    """The outcome of the saved model that is on show."""
    outcomes = saved_outcomes(state)
    return state.saved_outcome if state.saved_outcome in outcomes else next(iter(outcomes), None)


def request(state: State) -> Request | None:
    second = state.companion(SecondCohort) if isinstance(state.cohort, dict) else None
    model = _saved_model(state) if state.saved_model else _new_model(state)
    if model is None:
        return None
    cohort, is_new = state.cohort, state.saved_model is None
    chosen = {option: getattr(state, name) for option, name in matching.SETTINGS.items()}
    options = findings.arguments(state, **_OF_VALIDATION)
    options |= findings.options(state, ("ties", "variance", "level"))
    design = findings.options(state, ("weights", "cluster")) if is_new else {}
    choices = copy.deepcopy((chosen, options, design, state.subgroup if is_new else {}))
    remarks = [_NOT_IMPUTED] if state.imputations and is_new else []

    def work(report: Reporter) -> Findings:
        model.run(report)
        if second:  # It is reading the file of a saved analysis, and will then ask again.
            second.loader.wait()
        found = Findings([model], _figures(model, MODEL_FIGURES), remarks=remarks)
        if cohort is not None:
            with found.optional(_NOT_VALIDATED):
                if not isinstance(cohort, Step):
                    raise ValueError("The second cohort of the saved analysis is not open yet.")
                validation, done_without = _validation(model, cohort, *choices)
                found.results = [model, validation.evaluate(report)]
                found.remarks = [*remarks, *done_without]
                found.figures |= _figures(validation, VALIDATION_FIGURES)
        return found

    return (model, cohort, choices, remarks), work


def _new_model(state: State) -> Step | None:
    outcome, markers = current_outcome(state), candidates(state)
    if (source := state.source) is None or outcome is None or not markers:
        return None
    every = len(markers) == len(set(state.labels("biomarker")).difference(state.base))
    arguments: dict[str, Any] = ({} if every else {"markers": markers}) | base_arguments(state)
    own = {"keep": "keep", "transform": "combined_transform", "thresholds": "thresholds"}
    arguments |= findings.arguments(state, **own)
    arguments |= {} if state.penalised else {"penalty": 0}
    arguments |= findings.options(state, OPTIONS, outcome)
    rules, arguments = copy.deepcopy((state.subgroup, arguments))

    def combine() -> Step:
        one = call("subjects", ".sel", subgroups.step(source, rules), outcome=[outcome])
        return subgroups.analysis("model", "combine", one, **arguments)

    # It is kept, so that opening a cohort does not cross-validate it again.
    return state.cached("model", combine, (rules, outcome, arguments))


def _saved_model(state: State) -> Step:
    whole, outcome = state.saved_model, saved_outcome(state)

    def select() -> Step:
        if "outcome" in whole.run().dims:
            return call("model", ".sel", whole, outcome=[outcome])
        return call("model", ".copy", whole)

    return state.cached("model", select, (whole, outcome))


def _figures(result: Step, figures: Mapping[str, tuple[str, str]]) -> dict[str, Step]:
    found: xr.Dataset = result.run()
    return {
        name: call("", f"plots.{plot}", result)
        for name, (plot, needed) in figures.items()
        if has(found, needed)
    }


def _validation(
    model: Step,
    cohort: Step,
    chosen: dict[str, Any],
    options: dict[str, Any],
    design: dict[str, Any],
    rules: subgroups.Subgroup,
) -> tuple[Step, list[str]]:
    """Validate in the same subgroup, and with the same weights and clusters if the cohort has them.

    Also give a remark on each of those that it lacks.
    """
    adapted = matching.adapt_cohort(model, cohort, chosen)
    columns, covariates = matching.columns_of(adapted.run()), layout.covariate_names(adapted.run())
    if absent := [name for name in rules if name not in columns]:
        raise ValueError(
            f"The score is for a subgroup by {formats.listing(absent)}, which must be a column of "
            "the second cohort too."
        )
    options, remarks = dict(options), []
    for option, names in design.items():
        if set(names := as_list(names)) <= set(covariates):
            options[option] = design[option]
        else:
            remarks.append(f"This does without {formats.listing(names)}, which the cohort lacks.")
    if "accept" in options:  # The model may since have dropped some.
        options["accept"] = [x for x in options["accept"] if x in list_predictors(model.run())]
    subjects = subgroups.step(adapted, rules)
    return subgroups.analysis("validation", "validate", model, subjects, **options), remarks
