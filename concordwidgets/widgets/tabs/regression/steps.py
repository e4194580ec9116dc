"""The steps of the regression that the settings ask for."""

from dataclasses import replace
from typing import Any

import xarray as xr

import concordwidgets as cw
from concordwidgets.analysis.regression.specification import TRANSFORMS
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.models.errors import ERRORS
from concordwidgets.widgets.model import findings, imputation, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.selection import current_outcome, nothing_to_show
from concordwidgets.widgets.model.settings import (
    Setting,
    names_of,
    numbers_by,
    of_type,
    one_of,
    times_by_outcome,
)
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings

FOREST, SHAPE, OVER_TIME = "Forest plot of the terms", "A term's curve", "A hazard ratio over time"
OPTIONS = (
    *("by", "horizon", "follow_up", "strata", "weights", "cluster", "censoring_by"),
    *("correction", "level"),
)
KINDS = ("covariate", "biomarker")
LINE, LOG2, NORMAL, SPLINE = FORMS = ("line", "log2", "normal", "spline")
MOST_MODELS = 5


def _check_further_terms(state: State, given: Any) -> list[list[Any]]:
    if len(of_type(list)(state, given)) >= MOST_MODELS:
        raise ValueError(f"The workbench sets at most {MOST_MODELS} models side by side.")
    return [names_of(*KINDS)(state, names) for names in given]


def _by_term(check_value: Any) -> Any:
    """Make the check of a dict that gives some terms a value."""

    def check(state: State, given: Any) -> dict[Any, Any]:
        names_of(*KINDS)(state, list(of_type(dict)(state, given)))
        return {name: check_value(state, value) for name, value in given.items()}

    return check


def _check_step(state: State, step: Any) -> Any:
    if not isinstance(step, int | float) or not step > 0:
        raise ValueError(f"An effect is given per a number above 0, not {step!r}.")
    return step


SETTINGS = {
    "terms": Setting([], names_of(*KINDS)),
    "further_terms": Setting([], _check_further_terms),  # what each later model adds
    "term_categorical": Setting([], names_of(*KINDS)),
    "term_forms": Setting({}, _by_term(one_of(FORMS))),
    "term_per": Setting({}, _by_term(_check_step)),
    "term_reference": Setting({}, _by_term(lambda state, level: level)),
    "term_transform": Setting("normal", one_of([x for x in TRANSFORMS if x != "log"]), False),
    "term_errors": Setting("larger", one_of(ERRORS), False),
    "term_checked": Setting(None),  # the term whose curves are drawn
    "periods": Setting({}, times_by_outcome),
    "factors": Setting([], names_of(*KINDS)),
    "factor_cuts": Setting({}, numbers_by(*KINDS)),
}


def set_apart(state: State) -> list[Any]:
    """Name the columns that form the groups or the strata, and so can be no terms."""
    return [*as_list(state.by), *as_list(state.strata)]


def nested_models(state: State) -> list[list[Any]]:
    """Give each model's terms. One that adds nothing to the model before it is passed over."""
    models: list[list[Any]] = []
    for ticked in (state.terms, *state.further_terms):
        held = models[-1] if models else []
        if added := [name for name in ticked if name not in (*held, *set_apart(state))]:
            models.append([*held, *added])
    return models


def all_terms(state: State) -> list[Any]:
    return (nested_models(state) or [[]])[-1]


def is_text(state: State, name: Any) -> bool:
    values = subgroups.values_of(state.dataset(), name)
    return values.dtype == object and any(isinstance(value, str) for value in values)


def is_categorical(state: State, name: Any) -> bool:
    return name in state.term_categorical or is_text(state, name)


def takes_step(state: State, name: Any) -> bool:
    """Whether the term enters as a straight line in its value."""
    if is_categorical(state, name):
        return False
    as_marker = name in state.labels("biomarker") and state.term_transform is None
    return state.term_forms[name] == LINE if name in state.term_forms else as_marker


def factors(state: State) -> list[Any]:
    """Name the factors that form subgroups. Groups that stand side by side come before them."""
    return [] if state.by else [name for name in state.factors if name not in all_terms(state)[:1]]


def _term_arguments(state: State) -> dict[str, Any]:
    """What was said of a column waits while it is out of the model, or enters in another way."""
    names = all_terms(state)
    forms = {x: state.term_forms[x] for x in names if x in state.term_forms}
    forms = {name: form for name, form in forms.items() if not is_categorical(state, name)}
    transform: Any = {name: form for name, form in forms.items() if form in (LOG2, NORMAL)}
    others = [x for x in names if x in state.labels("biomarker") and x not in forms]
    others = [name for name in others if not is_categorical(state, name)]
    if transform and state.term_transform != NORMAL:
        transform |= dict.fromkeys(others, state.term_transform)
    per, reference = state.term_per, state.term_reference
    arguments = {
        "categorical": [name for name in names if name in state.term_categorical],
        "linear": [name for name, form in forms.items() if form == LINE],
        "spline": [name for name, form in forms.items() if form == SPLINE],
        "transform": transform,
        "per": {x: per[x] for x in names if x in per and takes_step(state, x)},
        "reference": {
            x: reference[x] for x in names if x in reference and is_categorical(state, x)
        },
        "periods": state.periods,
        "subgroups": factors(state),
    }
    if state.factor_cuts.keys() & factors(state):
        arguments["subgroups"] = {name: state.factor_cuts.get(name) for name in factors(state)}
    defaults = findings.arguments(state, transform="term_transform", errors="term_errors")
    return defaults | {name: value for name, value in arguments.items() if value}


def request(state: State) -> Request | None:
    if state.source is None or not (models := nested_models(state)):
        return None
    terms = {f"Model {k}": held for k, held in enumerate(models, 1)} if models[1:] else models[0]
    arguments = {"terms": terms} | _term_arguments(state) | findings.options(state, OPTIONS)
    rules = subgroups.in_any_group(state.dataset(), state.by, state.subgroup)
    return findings.make_request(_find, *imputation.subjects_of(state, rules), arguments)


def _find(
    source: Step, rules: subgroups.Subgroup, arguments: dict[str, Any], report: Reporter
) -> Findings:
    arguments, remarks = findings.replace_max_t(arguments)
    regression = subgroups.analysis(
        "regression", "regress", subgroups.step(source, rules), **arguments
    )
    lacks = [rows for rows in ("periods", "subgroups") if rows not in arguments]
    return Findings([regression], remarks=remarks, lacks=lacks)


def terms_with_curves(view: xr.Dataset) -> list[Any]:
    """Name the terms of one outcome that have a curve to check, the most doubtful first."""
    rows = cw.table(view.isel(fit=-1)).dropna(subset=["curvature_p", "proportional_p"], how="all")
    rows = rows[rows["coefficient"].notna() & (rows.get("hazard", "event") == "event")]
    doubt = rows[["curvature_p", "proportional_p"]].min(axis=1)
    return list(dict.fromkeys(rows["term"][doubt.sort_values(kind="stable").index]))


def shows(state: State, found: Findings) -> Findings:
    """The figures are of the current outcome, and the curves of one of its terms."""
    if not found.results or nothing_to_show(state):
        return Findings()
    (regression,) = found.results
    view = call("terms", ".sel", regression, outcome=current_outcome(state))
    figures = {FOREST: call("", "plots.forest", view)}
    if offered := terms_with_curves(view.run()):
        term = state.term_checked if state.term_checked in offered else offered[0]
        own = view.run().sel(term=term).isel(fit=-1)
        for name, curve, plot in ((SHAPE, "curve", "spline"), (OVER_TIME, "trend", "hazards")):
            if curve in own and own[curve].notnull().any():
                figures[name] = call("", f"plots.{plot}", view, term=term)
    shown = regression
    if (outcomes := state.shown("outcome")) != state.labels("outcome"):
        shown = call(regression.name, ".sel", regression, outcome=outcomes)
    return replace(found, results=[shown], figures=figures)
