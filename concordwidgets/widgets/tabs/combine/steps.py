"""The steps of the combined score that the settings ask for, and of its validation."""

import copy
from numbers import Integral
from typing import Any

from concordwidgets.analysis.models.combine import NOT_FOR_ONE_SCORE
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import OUTCOME_LEAKS
from concordwidgets.output import formats
from concordwidgets.widgets.model import findings, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.selection import current_outcome
from concordwidgets.widgets.model.settings import Setting, names_of, of_type
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.tabs.added.steps import base_arguments
from concordwidgets.widgets.tabs.combine.cohort import SecondCohort, check_cohort, rename_columns

GROWTH, CALIBRATION = "Gain as the panel grows", "Calibration plot"
_NOT_IMPUTED = f"The score does not use the imputations. {OUTCOME_LEAKS}"
OPTIONS = findings.options_but([*NOT_FOR_ONE_SCORE, "correction"])  # It makes only one test.
_NOT_VALIDATED = "The score has a second cohort, but its validation there failed, so there is none."


def _keep(state: State, count: Any) -> int | None:
    if count is not None and not (isinstance(count, Integral) and int(count) > 0):
        raise ValueError(f"The number of markers to keep is a whole number from 1, not {count!r}.")
    return None if count is None else int(count)


SETTINGS = {
    "combined": Setting([], names_of("biomarker")),
    "keep": Setting(None, _keep),
    "penalised": Setting(True, of_type(bool)),
    "cohort": Setting(None, check_cohort),
    "cohort_names": Setting({}, of_type(dict)),
    "rescale": Setting(False, of_type(bool)),
}


def candidates(state: State) -> list[Any]:
    """In the order of the data, so that the order of ticking changes nothing."""
    ticked = set(state.combined).difference(state.base)
    return [name for name in state.labels("biomarker") if name in ticked]


def request(state: State) -> Request | None:
    second = state.companion(SecondCohort) if isinstance(state.cohort, dict) else None
    outcome, markers = current_outcome(state), candidates(state)
    if (source := state.source) is None or outcome is None or not markers:
        return None
    every = len(markers) == len(set(state.labels("biomarker")).difference(state.base))
    arguments: dict[str, Any] = ({} if every else {"markers": markers}) | base_arguments(state)
    arguments |= findings.arguments(state, keep="keep")
    arguments |= {} if state.penalised else {"penalty": 0}
    arguments |= findings.options(state, OPTIONS, outcome)
    rules, arguments = copy.deepcopy((state.subgroup, arguments))

    def combined() -> Step:
        one = call("subjects", ".sel", subgroups.step(source, rules), outcome=[outcome])
        return subgroups.analysis("model", "combine", one, **arguments)

    # Kept, so that opening a cohort does not cross-validate it again.
    model = state.cached("model", combined, (rules, outcome, arguments))
    cohort, names, rescale = state.cohort, dict(state.cohort_names), state.rescale
    remarks = [] if state.imputations is None else [_NOT_IMPUTED]

    def work(report: Reporter) -> Findings:
        model.run(report)
        if second:  # It is reading the file of a saved analysis, and will then ask again.
            second.loader.wait()
        found = Findings([model], {GROWTH: call("", "plots.gains", model)})
        if cohort is not None:
            with found.optional(_NOT_VALIDATED):
                if not isinstance(cohort, Step):
                    raise ValueError("The second cohort of the saved analysis is not open yet.")
                alike = rename_columns(cohort, model.run(), names)
                validation, found.remarks = _validation(model, alike, rules, arguments, rescale)
                found.results = [model, validation.evaluate(report)]
                found.figures[CALIBRATION] = call("", "plots.calibration", validation)
        found.remarks = [*remarks, *found.remarks]
        return found

    return (model, cohort, names, rescale, remarks), work


def _validation(
    model: Step, cohort: Step, rules: subgroups.Subgroup, arguments: dict[str, Any], rescale: bool
) -> tuple[Step, list[str]]:
    """In the same subgroup, and with the same weights and clusters where the cohort has them."""
    known = layout.covariate_names(cohort.run())
    if absent := [name for name in rules if name not in known]:
        raise ValueError(
            f"The score is for a subgroup by {formats.listing(absent)}, which must be a covariate "
            "of the second cohort too."
        )
    options = {name: x for name, x in arguments.items() if name in ("ties", "variance", "level")}
    remarks = []
    for name in filter(arguments.__contains__, ("weights", "cluster")):
        if set(columns := as_list(arguments[name])) <= set(known):
            options[name] = arguments[name]
        else:
            remarks.append(f"This does without {formats.listing(columns)}, which the cohort lacks.")
    options |= {"rescale": True} if rescale else {}
    subjects = subgroups.step(cohort, rules)
    return subgroups.analysis("validation", "validate", model, subjects, **options), remarks
