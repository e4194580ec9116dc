"""Subgroups: a list of the categories of a covariate or marker, or a (low, high) range of it."""

import operator
from collections.abc import Iterator
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.labels import read_labels
from concordwidgets.data.messages import as_entered, quote_all
from concordwidgets.data.roles.guesses import MOST_CATEGORIES, MOST_NUMBERED_CATEGORIES
from concordwidgets.output import formats
from concordwidgets.widgets.model.steps import Step, call, literal, part

Subgroup = dict[str, list[Any] | tuple[float | None, float | None]]
# For a range's low and high end: the comparison, and the side of a limit that leaves it unknown.
_ENDS = ((">=", operator.ge, -1), ("<=", operator.le, 1))


def category_counts(values: Any, most: int = MOST_CATEGORIES) -> dict[Any, int]:
    """How often each value occurs; empty if there are too many for them to be categories."""
    counts = pd.Series(values).value_counts()
    counts = counts[counts > 0]
    if len(counts) > most or counts.index.dtype.kind in "Mm":
        return {}
    pairs = zip(counts.index.tolist(), counts.tolist(), strict=True)
    whole = [(as_entered(x), n) for x, n in pairs]
    return dict(sorted(whole, key=lambda pair: (isinstance(pair[0], str), pair[0])))


def is_marker(data: xr.Dataset, name: Any) -> bool:
    """Whether a rule's name is that of a marker. A covariate of the same name comes first."""
    return name in data.get_index("biomarker") and name not in layout.covariate_names(data)


def values_of(data: xr.Dataset, name: Any) -> np.ndarray:
    """The values of a covariate or marker."""
    if is_marker(data, name):
        return data["marker"].sel(biomarker=name).values
    return layout.covariate(data, name)


def _find_limits(data: xr.Dataset, name: Any) -> np.ndarray | None:
    """The side of each value of a censored marker: -1 below its limit, and +1 above."""
    if "marker_censoring" not in data or not is_marker(data, name):
        return None
    sides = data["marker_censoring"].sel(biomarker=name).values
    return sides if (np.abs(sides) == 1).any() else None


def categories(data: xr.Dataset, name: Any) -> dict[Any, int]:
    """The count of each category, in their order; empty for a measurement."""
    values = values_of(data, name)
    most = MOST_NUMBERED_CATEGORIES if values.dtype.kind in "fiu" else MOST_CATEGORIES
    counts = category_counts(values, most)
    if is_marker(data, name):
        return counts if _find_limits(data, name) is None else {}
    order = layout.categories(data, name).categories.tolist() if counts else []
    return {as_entered(each): counts[each] for each in order}


def in_any_group(data: xr.Dataset, by: str | None, subgroup: Subgroup) -> Subgroup:
    """The subgroup, without those who lack the covariate `by`."""
    if by is None or not (missing := pd.isna(values := layout.covariate(data, by))).any():
        return subgroup
    known: Any = (None, None) if values.dtype.kind == "f" else pd.unique(values[~missing]).tolist()
    return {by: known} | subgroup


def check_subgroup(data: xr.Dataset, subgroup: dict[str, Any]) -> Subgroup:
    """The rules in their plain form, or an error that says which cannot apply."""
    rules: Subgroup = {}
    for name, rule in subgroup.items():
        values = values_of(data, name)
        if isinstance(rule, tuple):
            ends = len(rule) == 2 and all(end is None or isinstance(end, Real) for end in rule)
            if not ends or values.dtype.kind not in "fiu":
                raise ValueError(
                    f"A tuple is the (low, high) range of a numeric column, but {name!r} was "
                    f"given {rule!r}. Give categories as a list."
                )
            rules[name] = rule
            continue
        rules[name] = wanted = as_list(rule)
        present = set(pd.unique(values).tolist())
        if absent := [value for value in wanted if value not in present]:
            raise ValueError(f"No subject has {quote_all(absent)} for {name!r}.")
    return rules


def stored_names(data: xr.Dataset) -> dict[Any, Any]:
    """The variable that holds each covariate, which differs where its own name was taken."""
    return {v.attrs.get("covariate", name): name for name, v in data.variables.items()}


def _conditions(data: xr.Dataset, subgroup: Subgroup) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each condition as the code before and after the dataset's name, and as who meets it."""
    stored = stored_names(data)
    for name, rule in subgroup.items():
        values, limits = values_of(data, name), _find_limits(data, name)
        of_marker = f".sel(biomarker={literal(name)})"
        column = f"[{literal(stored.get(name, name))}]"
        if is_marker(data, name):
            column = f'["marker"]{of_marker}'
        if not isinstance(rule, tuple):
            meets = pd.Series(values).isin(rule).to_numpy()
            yield "", f"{column}.to_series().isin({literal(rule)}).values", meets
            continue
        if rule == (None, None):
            yield "", f"{column}.notnull().values", pd.notna(values)
        for end, (sign, holds, beyond) in zip(rule, _ENDS, strict=True):
            if end is None:
                continue
            yield "(", f"{column}.values {sign} {literal(end)})", holds(values, end)
            if limits is not None:  # "<0.5" is stored as 0.5, but is not known to reach any end.
                yield "(", f'["marker_censoring"]{of_marker}.values != {beyond})', limits != beyond


def members(data: xr.Dataset, subgroup: Subgroup) -> np.ndarray:
    """Whether each subject meets every rule."""
    everyone = np.ones(data.sizes["subject"], bool)
    return reduce(operator.and_, (meets for *_, meets in _conditions(data, subgroup)), everyone)


def step(source: Step, subgroup: Subgroup, name: str = "subjects") -> Step:
    """The step that keeps these subjects; `source` itself if there is no condition."""
    if not subgroup:
        return source
    data = source.run()
    words = "; ".join(filter(None, [source.subgroup, describe(data, subgroup)]))
    conditions = list(_conditions(data, subgroup))
    keep = members(data, subgroup)

    def code(assigned: Any) -> str:
        lines = "\n    & ".join(start + source.name + rest for start, rest, _ in conditions)
        return f"(\n    {lines}\n)" if len(conditions) > 1 else lines

    def compute(report: Any) -> xr.Dataset:
        if not keep.any():
            raise ValueError(f"No subject is in the subgroup {words}.")
        return data.isel(subject=keep)

    kept = Step("keep", code, lambda report: keep, [source])
    return Step(
        name, lambda assigned: f"{source.name}.isel(subject=keep)", compute, [kept], subgroup=words
    )


def describe(data: xr.Dataset, subgroup: Subgroup) -> str:
    """Put the rules in words, such as "sex: f; age: 40 to 60"."""
    phrases, labels = [], read_labels(data)
    for name, rule in subgroup.items():
        if not isinstance(rule, tuple):
            words = ", ".join(map(str, rule)) or "none"
        elif rule == (None, None):
            words = "known"
        else:
            low, high = (None if end is None else formats.plain_number(end) for end in rule)
            span = f"{low} to {high}" if low and high else f"from {low}" if low else f"up to {high}"
            words = f"{span} {labels.units.get(str(name), '')}".strip()
        phrases.append(f"{labels.label(name)}: {words}")
    return "; ".join(phrases)


def record_subgroup(step: Step, text: str | None, whole: Step | None = None) -> Step:
    """Add to a step's result a record of its subgroup, and of where its directions came from."""
    given = {"subgroup": text, "directions": whole}
    given = {name: value for name, value in given.items() if value}
    return call(step.name, "as_slice", step, **given) if given else step


def analysis(
    name: str, function: str, /, *arguments: Step, whole: Step | None = None, **options: Any
) -> Step:
    """A call whose last argument is the subjects, and whose result says who they were.

    `whole` is a call of `cw.directions`, for an analysis that may not find its own.
    """
    if whole:
        options["direction"] = part(whole, "direction")
    return record_subgroup(
        call(name, function, *arguments, **options), arguments[-1].subgroup, whole
    )
