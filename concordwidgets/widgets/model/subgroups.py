"""Subgroups: a list of a covariate's categories, or a (low, high) range of its values."""

import operator
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import listed, plain
from concordwidgets.data.roles.guesses import MOST_CATEGORIES, MOST_NUMBERED_CATEGORIES
from concordwidgets.output import formats
from concordwidgets.widgets.model.steps import Step, call, literal, part

Subgroup = dict[str, list[Any] | tuple[float | None, float | None]]


def category_counts(values: Any, most: int = MOST_CATEGORIES) -> dict[Any, int]:
    """How often each value occurs; empty if there are too many for them to be categories."""
    counts = pd.Series(values).value_counts()
    counts = counts[counts > 0]
    if len(counts) > most or counts.index.dtype.kind in "Mm":
        return {}
    pairs = zip(counts.index.tolist(), counts.tolist(), strict=True)
    whole = [(plain(x), n) for x, n in pairs]
    return dict(sorted(whole, key=lambda pair: (isinstance(pair[0], str), pair[0])))


def categories(data: xr.Dataset, name: str) -> dict[Any, int]:
    values = layout.covariate(data, name)
    most = MOST_NUMBERED_CATEGORIES if values.dtype.kind in "fiu" else MOST_CATEGORIES
    counts = category_counts(values, most)
    order = layout.categories(data, name).categories.tolist() if counts else []
    return {plain(each): counts[each] for each in order}


def in_any_group(data: xr.Dataset, by: str | None, subgroup: Subgroup) -> Subgroup:
    """The subgroup, without those who lack the covariate `by`."""
    if by is None or not (missing := pd.isna(values := layout.covariate(data, by))).any():
        return subgroup
    known: Any = (None, None) if values.dtype.kind == "f" else pd.unique(values[~missing]).tolist()
    return {by: known} | subgroup


def check_subgroup(data: xr.Dataset, subgroup: dict[str, Any]) -> Subgroup:
    rules: Subgroup = {}
    for name, rule in subgroup.items():
        values = layout.covariate(data, name)
        if isinstance(rule, tuple):
            ends = len(rule) == 2 and all(end is None or isinstance(end, Real) for end in rule)
            if not ends or values.dtype.kind not in "fiu":
                raise ValueError(
                    f"A tuple is the (low, high) range of a numeric covariate, but {name!r} was "
                    f"given {rule!r}. Give categories as a list."
                )
            rules[name] = rule
            continue
        rules[name] = wanted = as_list(rule)
        present = set(pd.unique(values).tolist())
        if absent := [value for value in wanted if value not in present]:
            raise ValueError(f"No subject has {listed(absent)} for {name!r}.")
    return rules


def stored_names(data: xr.Dataset) -> dict[Any, Any]:
    """The variable that holds each covariate, which differs where its own name was taken."""
    return {v.attrs.get("covariate", name): name for name, v in data.variables.items()}


def _conditions(data: xr.Dataset, subgroup: Subgroup) -> list[tuple[tuple[str, str], np.ndarray]]:
    """Each condition as the code around the dataset's name, and as the subjects who meet it."""
    stored = stored_names(data)
    conditions = []
    for name, rule in subgroup.items():
        column, values = f"[{literal(stored.get(name, name))}]", layout.covariate(data, name)
        if not isinstance(rule, tuple):
            meets = pd.Series(values).isin(rule).to_numpy()
            conditions.append((("", f"{column}.to_series().isin({literal(rule)}).values"), meets))
            continue
        if rule == (None, None):
            conditions.append((("", f"{column}.notnull().values"), pd.notna(values)))
        for end, sign, holds in zip(rule, (">=", "<="), (operator.ge, operator.le), strict=True):
            if end is not None:
                conditions.append(
                    (("(", f"{column}.values {sign} {literal(end)})"), holds(values, end))
                )
    return conditions


def members(data: xr.Dataset, subgroup: Subgroup) -> np.ndarray:
    everyone = np.ones(data.sizes["subject"], bool)
    return reduce(operator.and_, (meets for _, meets in _conditions(data, subgroup)), everyone)


def step(source: Step, subgroup: Subgroup, name: str = "subjects") -> Step:
    """The step that keeps these subjects; `source` itself if there is no condition."""
    if not subgroup:
        return source
    data, words = source.run(), describe(subgroup)
    conditions, meets = zip(*_conditions(data, subgroup), strict=True)
    keep = np.logical_and.reduce(meets)

    def code(assigned: Any) -> str:
        lines = "\n    & ".join(start + source.name + rest for start, rest in conditions)
        return f"(\n    {lines}\n)" if len(conditions) > 1 else lines

    def compute(report: Any) -> xr.Dataset:
        if not keep.any():
            raise ValueError(f"No subject is in the subgroup {words}.")
        return data.isel(subject=keep)

    kept = Step("keep", code, lambda report: keep, [source])
    return Step(
        name, lambda assigned: f"{source.name}.isel(subject=keep)", compute, [kept], subgroup=words
    )


def describe(subgroup: Subgroup) -> str:
    """Such as "sex: f; age: 40 to 60"."""
    phrases = []
    for name, rule in subgroup.items():
        if not isinstance(rule, tuple):
            phrases.append(f"{name}: {', '.join(map(str, rule)) or 'none'}")
        elif rule == (None, None):
            phrases.append(f"{name}: known")
        else:
            low, high = (None if end is None else formats.plain(end) for end in rule)
            span = f"{low} to {high}" if low and high else f"from {low}" if low else f"up to {high}"
            phrases.append(f"{name}: {span}")
    return "; ".join(phrases)


def record_subgroup(step: Step, text: str | None, whole: Step | None = None) -> Step:
    """The same step with a record of its subgroup, and of where its directions came from."""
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
