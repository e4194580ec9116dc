"""Imputation as a choice for missing values: one call of `cw.impute`, which the tabs share."""

import copy
from typing import Any

import pandas as pd

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.steps import Step, call

USUAL = 20  # imputations
# The settings, of any tab, whose names end so list the covariates that are codes of groups.
_LIST_CODES = ("categorical", "strata", "cluster", "censoring_by")


def _arguments(state: Any) -> dict[str, Any]:
    """The arguments of `cw.impute` that the settings ask for."""
    chosen = {"m": state.imputations, "seed": state.seed, "by": state.by}
    chosen = {name: value for name, value in chosen.items() if value}
    if state.impute_from is not None:
        chosen["covariates"] = list(state.impute_from)
    if codes := _numeric_codes(state):
        chosen["categorical"] = codes
    return chosen


def _numeric_codes(state: Any) -> list[Any]:
    """Those that `cw.impute` would take for measurements."""
    settings = (name for name in state.settings if name.endswith(_LIST_CODES))
    named = {name for setting in settings for name in as_list(getattr(state, setting))}
    codes = []
    for name in (name for name in state.columns("covariate") if name in named):
        values = layout.covariate(state.dataset(), name)
        if values.dtype.kind in "fiu" and pd.Series(values).nunique() > MOST_VALUES_FOR_A_LINE:
            codes.append(name)
    return codes


def imputed_subjects(state: Any) -> Step | None:
    """The step that imputes the subgroup from its own values, if that was chosen."""
    if state.imputations is None:
        return None
    subgroup, chosen = copy.deepcopy((_subgroup(state), _arguments(state)))

    def make() -> Step:
        observed = subgroups.step(state.source, subgroup, "observed")
        imputed = call("imputed", "impute", observed, **chosen)
        imputed.subgroup = observed.subgroup
        return imputed

    step: Step = state.cached("imputed", make, (subgroup, chosen))
    return step


def subjects_of(state: Any, rules: subgroups.Subgroup) -> tuple[Step, subgroups.Subgroup]:
    """The data for an analysis that pools, and those of the `rules` that are still to be applied.

    The rules are the subgroup's, and may also pick one of the groups that stand side by side.
    """
    if (imputed := imputed_subjects(state)) is None:
        return state.source, rules
    applied = _subgroup(state)
    return imputed, {name: rule for name, rule in rules.items() if applied.get(name) != rule}


def _subgroup(state: Any) -> subgroups.Subgroup:
    return subgroups.in_any_group(state.dataset(), state.by, state.subgroup)
