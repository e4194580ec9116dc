"""The call of `cw.dataset` that a draft stands for."""

from typing import Any

from concordwidgets.data.roles.declared import Categories, Ordered
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.tabs.data.choices import Choices
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.files import AssayFile


def dataset(draft: Draft, assays: AssayFile | None = None) -> Step:
    """An error says what is still to be decided."""
    _check_choices(draft)
    choices = draft.choices
    limits = {each.marker: each.role() for each in choices.limits}
    outcomes: dict[str, Any] = {x.name: x.role(choices.endpoints) for x in choices.endpoints}
    for name in choices.having(Role.OUTCOME):
        outcomes[name] = Ordered(name, choices.orders[name]) if choices.orders.get(name) else name
    covariates: dict[str, Any] = {
        name: Categories(name) if name in choices.categories else name
        for name in choices.having(Role.COVARIATE)
    }
    for each in choices.recodings:
        file_labels = draft.value_labels.get(each.column, {})
        covariates[str(each.column)] = each.role(draft.codes(each.column), file_labels)
    covariates |= {each.name: each.role() for each in choices.cuts}
    variables = set(choices.variables())
    labelled = [each for each in choices.labels if each.variable in variables]
    options = {
        "biomarkers": _as_list_if_plain(
            {name: limits.get(name, name) for name in choices.having(Role.BIOMARKER)}
        ),
        "outcomes": _as_list_if_plain(outcomes),
        "covariates": _as_list_if_plain(covariates),
        "subject": next(iter(choices.having(Role.SUBJECT)), None),
        "assays": assays and assays.step(),
        "survey": choices.survey(),
        "labels": {each.variable: each.label for each in labelled if each.label.strip()},
        "units": {each.variable: each.unit for each in labelled if each.unit.strip()},
        "missing": _collect_codes(choices, real=False),
        "not_missing": _collect_codes(choices, real=True),
    }
    # From the file again, not from the table, so that errors give the file's own row numbers.
    given = {name: option for name, option in options.items() if option}
    return call("data", "dataset", str(draft.file.path), **given, **draft.reading)


def _as_list_if_plain(roles: dict[str, Any]) -> Any:
    return list(roles) if all(name == role for name, role in roles.items()) else roles


def _collect_codes(choices: Choices, real: bool) -> dict[str, list[Any]]:
    codes: dict[str, list[Any]] = {}
    for each in choices.codes:
        if each.real == real and each.values:
            for name in choices.having(Role.BIOMARKER) if each.every_marker else each.columns():
                codes.setdefault(name, []).extend(each.values)
    return codes


def _check_choices(draft: Draft) -> None:
    choices = draft.choices
    if not (markers := choices.having(Role.BIOMARKER)):
        raise ValueError(f"Give at least one column the role {Role.BIOMARKER}.")
    for each in choices.endpoints:
        if each.status is None:
            raise ValueError("Each time to event needs its Status: choose it, or remove the row.")
        if each.time is None:
            raise ValueError(f"Which Time goes with {each.status!r}? Choose it, or remove the row.")
        if not each.event:
            raise ValueError(f"Tick the code of {each.status!r} that means the event.")
        if each.start is None and each.time in draft.dates:
            raise ValueError(f"{each.time!r} holds dates: choose its Start date.")
    for name in choices.unclaimed(Role.TIME):
        raise ValueError(
            f"{Role.TIME} {name!r} needs a column with the role {Role.STATUS}. Choose it as the "
            "Time of an outcome, or give it another role."
        )
    names = [each.name for each in choices.endpoints] + choices.having(Role.OUTCOME)
    if not names:
        raise ValueError(
            f"Say what is to be predicted: give a score or grade the role {Role.OUTCOME}, or two "
            f"columns the roles {Role.TIME} and {Role.STATUS}."
        )
    if len(set(names)) < len(names) or "" in names:
        raise ValueError("Each outcome needs a name of its own.")
    for each in choices.endpoints:
        if both := set(each.also) & set(each.rivals):
            raise ValueError(f"In {each.name!r}, {min(both)!r} cannot both count and compete.")
        if gone := {*each.also, *each.rivals} - {other.name for other in choices.endpoints}:
            raise ValueError(f"{each.name!r} needs {min(gone)!r}, which was removed: untick it.")
    named: dict[str, list[Any]] = {
        "edit of categories": [each.column for each in choices.recodings],
        "label": [each.variable for each in choices.labels if each.label or each.unit],
        "detection limit": [each.marker for each in choices.limits],
        "cut into classes": [each.column for each in choices.cuts],
        "subsample": [x for each in choices.subsamples for x in each.markers if x in markers],
    }
    for what, columns in named.items():
        for column in columns:
            if column is None:
                raise ValueError(f"Each {what} needs its column: choose or remove it.")
            if columns.count(column) > 1:
                raise ValueError(f"{column!r} has more than one {what}: remove one.")
    if any(each.values and not (each.column or each.every_marker) for each in choices.codes):
        raise ValueError("Each row under Codes for no value needs its column.")
    if not all(each.columns() for each in choices.sampling):
        raise ValueError("Choose the columns of the survey design, or remove it.")
    if choices.subsamples and not choices.sampling:
        raise ValueError("Subsample weights need a survey design: add one, or remove them.")
    if not all(x.weights and set(x.markers) & set(markers) for x in choices.subsamples):
        raise ValueError("Choose the weights and tick the markers of each subsample, or remove it.")
