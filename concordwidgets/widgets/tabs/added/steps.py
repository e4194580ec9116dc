"""The steps of the added value that the settings ask for."""

from dataclasses import replace
from typing import Any

import numpy as np

from concordwidgets.analysis.models.cells import NOT_FOR_MODELS
from concordwidgets.widgets.model import findings, imputation, subgroups
from concordwidgets.widgets.model.comparison import drop_hidden
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.selection import current_outcome, nothing_to_show
from concordwidgets.widgets.model.settings import Setting, name_of, names_of, one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings

GAINS, EFFECTS = "Gain over the base model", "Adjusted effects"
VOLCANO = "Volcano plot of adjusted effects"
OPTIONS = findings.options_but(NOT_FOR_MODELS)
MOST_DRAWN = 20
SCALES = {"normal": "Per SD of its ranks", "log2": "Per doubling", None: "Per unit"}
ERRORS = {"larger": "The larger", "model": "Textbook"}
SETTINGS = {
    "base": Setting([], names_of("covariate", "biomarker")),
    "base_categorical": Setting([], names_of("covariate", "biomarker")),
    "base_linear": Setting([], names_of("covariate", "biomarker")),
    "added_transform": Setting("normal", one_of(SCALES)),
    "added_errors": Setting("larger", one_of(ERRORS), of_data=False),
    "added_versus": Setting(None, name_of("biomarker")),
}


def base_arguments(state: State) -> dict[str, Any]:
    """Give the base's arguments. A column's form is kept, but unused, while it is unticked."""
    categorical = [name for name in state.base if name in state.base_categorical]
    linear = [x for x in state.base if x in state.base_linear and x not in categorical]
    arguments = {"base": state.base, "categorical": categorical, "linear": linear}
    return {name: names for name, names in arguments.items() if names}


def request(state: State) -> Request | None:
    if state.source is None:
        return None
    arguments = base_arguments(state) | findings.options(state, OPTIONS)
    arguments |= findings.arguments(
        state, transform="added_transform", errors="added_errors", versus="added_versus"
    )
    rules = subgroups.in_any_group(state.dataset(), state.by, state.subgroup)
    return findings.make_request(_find, *imputation.subjects_of(state, rules), arguments)


def _find(
    source: Step, rules: subgroups.Subgroup, arguments: dict[str, Any], report: Reporter
) -> Findings:
    arguments, remarks = findings.replace_max_t(arguments)
    subjects = subgroups.step(source, rules)
    added = subgroups.analysis("added", "added_value", subjects, **arguments)
    lacks = [] if "versus" in arguments else ["pairs"]
    return Findings([added], remarks=remarks, lacks=lacks)


def shows(state: State, found: Findings) -> Findings:
    """Draw the markers that are not hidden, for the current outcome and group."""
    if not found.results or nothing_to_show(state):
        return Findings()
    (added,) = found.results
    at: dict[str, Any] = {"outcome": current_outcome(state)}
    if groups := added.run().indexes.get("group", np.empty(0)).tolist():
        at["group"] = state.group if state.group in groups else groups[0]
    if len(markers := state.shown("biomarker")) < len(state.labels("biomarker")):
        at["biomarker"] = markers
    view = call("view", ".sel", added, **at)
    figures = {
        GAINS: call("", "plots.gains", view, top=MOST_DRAWN),
        EFFECTS: call("", "plots.forest", view, top=MOST_DRAWN),
    }
    if len(markers) > MOST_DRAWN:
        figures[VOLCANO] = call("", "plots.volcano", view)
    return replace(found, results=[drop_hidden(state, added)], figures=figures)
