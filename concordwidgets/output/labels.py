"""Labels in place of names, set once for every journal table, sentence and figure.

A result is relabelled just before it is presented, so no other output code knows of labels.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.data.labels import LABELS_ATTR, UNITS_ATTR, read_labels

# The variables and coordinates of any result whose values are the names of variables.
HOLD_NAMES = {
    *("biomarker", "versus", "biomarker_2", "winner", "kept_marker", "predictor", "response"),
    *(
        "outcome",
        "versus_outcome",
        "outcome_2",
        "variable",
        "name",
        "factor",
        "term_variable",
        "fit",
    ),
}
# Those whose values start with such names, as "age: spline" and "sex=f, edema=0" do.
_TERMS, _GROUPS = {"term", "term_2"}, {"group", "versus_group", "group_2"}
SHOWN_ATTR = "shown_labels"  # where a relabelled result keeps the labels
# The attrs that are records. Their fields are no names, whatever a variable may be called.
_RECORDS = {"survey", "imputation", "flow", "scales"}


def show_labels(result: xr.Dataset) -> xr.Dataset:
    """The result with each name replaced by its label. Doing so again changes nothing."""
    if LABELS_ATTR not in result.attrs:
        return result
    labels = read_labels(result).labels
    attrs = {
        name: _relabel_attr(value, labels, name in _RECORDS)
        for name, value in result.attrs.items()
        if name != LABELS_ATTR
    }
    attrs[SHOWN_ATTR] = result.attrs[LABELS_ATTR]
    result = result.copy()
    for name, variable in list(result.variables.items()):
        if relabel := _relabeller(str(name), result):
            texts = variable.values.ravel().tolist()
            shown = {text: relabel(text, labels) for text in set(texts)}
            values = np.empty(len(texts), object)
            values[:] = [shown[text] for text in texts]
            result[name] = variable.dims, values.reshape(variable.shape), variable.attrs
    result.attrs = attrs
    return result


def _relabeller(name: str, result: xr.Dataset) -> Callable[[Any, Mapping[str, str]], Any] | None:
    """How names stand in one variable of a result, if they do."""
    is_text = result.variables[name].dtype.kind in "OUT"
    if name in HOLD_NAMES and (is_text or name in result.dims):
        return _relabel_name
    if is_text and name.endswith(("note", "reason")):
        return relabel_quoted
    # The groups of one column are its categories.
    several_columns = len(json.loads(result.attrs.get("by", "[]"))) > 1
    if (name in _GROUPS and several_columns) or name in _TERMS:
        return _relabel_parts
    return None


def label_of(result: xr.Dataset, name: Any) -> str:
    """The label of a name that relabelling does not reach, such as one inside a saved model."""
    labels = json.loads(result.attrs.get(SHOWN_ATTR) or result.attrs.get(LABELS_ATTR, "{}"))
    return str(labels.get(str(name), name))


def label_choices(result: xr.Dataset, choice: Any) -> Any:
    """The name or list of names by which a user chose, as the relabelled result knows them."""
    if LABELS_ATTR not in result.attrs:
        return choice
    if isinstance(choice, list):
        return [label_choices(result, each) for each in choice]
    return _relabel_name(choice, read_labels(result).labels)


def unit_of(result: xr.Dataset, name: Any) -> str:
    """The unit of a variable as the result calls it, such as "mg/dL"; empty if it has none."""
    return json.loads(result.attrs.get(UNITS_ATTR, "{}")).get(str(name), "")


def with_unit(result: xr.Dataset, name: Any) -> str:
    """Such as "Bilirubin (mg/dL)", for an axis or the head of a row."""
    return f"{name} ({unit})" if (unit := unit_of(result, name)) else str(name)


def _relabel_name(name: Any, labels: Mapping[str, str]) -> Any:
    return labels.get(str(name), name) if isinstance(name, str | int) else name


def relabel_quoted(text: Any, labels: Mapping[str, str]) -> Any:
    """A note quotes each name, so no word of its own is taken for one."""
    if not isinstance(text, str):
        return text
    return re.sub(r"\B'([^']+)'\B", lambda quoted: labels.get(quoted[1], quoted[0]), text)


def _relabel_parts(text: Any, labels: Mapping[str, str]) -> Any:
    if not isinstance(text, str) or text in labels:
        return _relabel_name(text, labels)
    return re.sub(
        r"(^|, )([^=:]+?)(?= ?=|: )", lambda part: part[1] + labels.get(part[2], part[2]), text
    )


def _relabel_attr(value: Any, labels: Mapping[str, str], is_record: bool) -> Any:
    """Attrs hold names in JSON text: as the items of a list, or the keys of a mapping."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    try:
        parsed = json.loads(value)
    except json.JSONDecodeError:  # the user's own words, such as a subgroup's
        return value

    def relabel(part: Any) -> Any:
        if isinstance(part, list):
            return [labels.get(x, x) if isinstance(x, str) else relabel(x) for x in part]
        if isinstance(part, dict):
            return {labels.get(key, key): relabel(each) for key, each in part.items()}
        return part

    if is_record:
        return json.dumps({field: relabel(each) for field, each in parsed.items()})
    return json.dumps(relabel(parsed))
