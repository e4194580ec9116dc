"""What the arguments of `regress` ask for: which models, and how each variable enters them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import xarray as xr

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.layout import covariate_names
from concordwidgets.data.messages import quote, quote_all, unknown
from concordwidgets.engine.models.terms import Form
from concordwidgets.runtime.errors import InputError, Remedy

UNIVARIABLE, MULTIVARIABLE = "univariable", "multivariable"
TRANSFORMS = {"normal": Form.NORMAL, "log2": Form.LOG2, "log": Form.LOG2, None: Form.LINE}
MOST_VARIABLES = 100


@dataclass(frozen=True)
class Specification:
    """The checked arguments, by the variables' names."""

    names: list[str]  # of all the variables, in the order of the table
    fits: dict[str, list[tuple[str, ...]]]  # each fit's models; "univariable" has several
    forms: dict[str, Form]
    per: dict[str, float]  # the units, or for a logarithm the factor, that a ratio is for
    reference: dict[str, Any]


def specify(
    data: xr.Dataset,
    terms: Any,
    linear: Any,
    categorical: Any,
    spline: Any,
    transform: Any,
    per: Any,
    reference: Any,
) -> Specification:
    """Check the arguments against each other and against the dataset."""
    names, fits = _read_fits(terms)
    markers = data.get_index("biomarker")
    _check_names(data, names)
    per, reference = _read_mapping("per", per), _read_mapping("reference", reference)
    own_transform = dict(transform) if isinstance(transform, Mapping) else {}
    marker_transform = "normal" if isinstance(transform, Mapping) else transform
    for each in (marker_transform, *own_transform.values()):
        if each not in list(TRANSFORMS):
            raise ValueError(f'transform must be "normal", "log2", "log" or None, not {each!r}.')

    named = {
        "linear": dict.fromkeys(as_list(linear), Form.LINE),
        "categorical": dict.fromkeys(as_list(categorical), Form.CATEGORIES),
        "spline": dict.fromkeys(as_list(spline), Form.AUTO),
        "transform": {name: TRANSFORMS[each] for name, each in own_transform.items()},
    }
    for option, chosen in {**named, "per": per, "reference": reference}.items():
        if others := [name for name in chosen if name not in names]:
            raise InputError(
                f"{quote_all(others)} is not among the terms of the model.",
                Remedy("add it", "terms"),
                Remedy("take it out", option),
            )

    forms = {}
    for name in names:
        asked = {option: chosen[name] for option, chosen in named.items() if name in chosen}
        if len(set(asked.values())) > 1:
            raise InputError(
                f"{quote(name)} is asked to enter in two ways.",
                *(Remedy("take it out", option) for option in asked),
            )
        if asked:
            forms[name] = next(iter(asked.values()))
        elif name in reference:
            forms[name] = Form.CATEGORIES
        else:
            forms[name] = TRANSFORMS[marker_transform] if name in markers else Form.AUTO
            if name in per and forms[name] != Form.LOG2:
                forms[name] = Form.LINE
        if forms[name] == Form.LOG2 and own_transform.get(name, marker_transform) == "log":
            per.setdefault(name, math.e)
    for name, step in per.items():
        _check_step(name, step, forms[name])
    if numbers := [name for name in reference if forms[name] != Form.CATEGORIES]:
        raise InputError(
            f"{quote_all(numbers)} does not enter as categories, so it has no reference."
        )
    return Specification(names, fits, forms, {k: float(x) for k, x in per.items()}, reference)


def _read_fits(terms: Any) -> tuple[list[str], dict[str, list[tuple[str, ...]]]]:
    if not isinstance(terms, Mapping):
        names = _read_names(terms)
        return list(names), {UNIVARIABLE: [(name,) for name in names], MULTIVARIABLE: [names]}
    if not terms or not all(isinstance(label, str) and label.strip() for label in terms):
        raise InputError('Each model needs a name, as in {"Model 1": ["age", "sex"]}.')
    fits = {label: [_read_names(names)] for label, names in terms.items()}
    return list(dict.fromkeys(name for (names,) in fits.values() for name in names)), fits


def _read_names(given: Any) -> tuple[str, ...]:
    names = as_list(given)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("terms takes names. To make a covariate, use data.assign_coords(...).")
    if not names:
        raise InputError("A model needs at least one term.", Remedy("name some", "terms"))
    return tuple(dict.fromkeys(map(str, names)))


def _check_names(data: xr.Dataset, names: list[str]) -> None:
    known = [*covariate_names(data), *data.get_index("biomarker")]
    for name in names:
        if name in data.get_index("outcome"):
            raise InputError(
                f"{quote(name)} is an outcome, so it cannot be a term.",
                Remedy("take it out", "terms"),
            )
        if name not in known:
            raise unknown("covariate or marker", name, known)
    if len(names) > MOST_VARIABLES:
        raise InputError(
            f"There are {len(names):,} terms, and the limit is {MOST_VARIABLES}.",
            Remedy("name fewer", "terms"),
            Remedy("add the markers of a panel one at a time", "base", "cw.added_value"),
        )


def _read_mapping(option: str, given: Any) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{option} takes a dict by the names of terms, not {given!r}.")
    return dict(given or {})


def _check_step(name: str, step: Any, form: Form) -> None:
    if form not in (Form.LINE, Form.LOG2):
        raise InputError(
            f"{quote(name)} does not enter as a straight line, so it has no effect per {step}.",
            Remedy("take it out", "per"),
        )
    least = 1 if form == Form.LOG2 else 0
    if isinstance(step, bool) or not isinstance(step, Real) or not least < float(step) < math.inf:
        what = "a factor above 1" if form == Form.LOG2 else "a number of units above 0"
        raise InputError(f"The effect of {quote(name)} is given for {what}, not for {step!r}.")
