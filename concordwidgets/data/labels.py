"""The labels and units of a dataset's markers, outcomes and covariates.

They are kept by name in the dataset's attrs, so they follow it through selection and saving.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from concordwidgets.data.cells.words import UNIT, NameLookup, key, text
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.runtime.errors import InputError, Remedy

LABELS_ATTR, UNITS_ATTR = "variable_labels", "variable_units"
ENDS_IN_BRACKETS = re.compile(r"(.+?),? ?[(\[]([^()\[\]]+)[)\]]")


@dataclass(frozen=True)
class Labels:
    """Labels and units by name, for the variables that have them. No two share a label."""

    labels: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def label(self, name: Any) -> str:
        """The variable's label, or else its name."""
        return self.labels.get(str(name), str(name))

    def label_with_unit(self, name: Any) -> str:
        """The label as a table's row would have it, such as "Bilirubin (mg/dL)"."""
        unit = self.units.get(str(name))
        return f"{self.label(name)} ({unit})" if unit else self.label(name)

    def as_attrs(self) -> dict[str, str]:
        """The attrs from which `read_labels` gives these back."""
        parts = {LABELS_ATTR: self.labels, UNITS_ATTR: self.units}
        return {
            attr: json.dumps(dict(part), ensure_ascii=False) for attr, part in parts.items() if part
        }


def read_labels(data: xr.Dataset | xr.DataArray) -> Labels:
    """The labels and units of a dataset, or of a result that was given `Labels.as_attrs`."""
    labels, units = (json.loads(data.attrs.get(attr, "{}")) for attr in (LABELS_ATTR, UNITS_ATTR))
    return Labels(labels, units)


def split_label(label: str) -> tuple[str, str]:
    """A file's label as words and a unit: "Albumin (g/dL)" gives "Albumin" and "g/dL"."""
    parts = ENDS_IN_BRACKETS.fullmatch(text(label))
    if parts and "=" in parts[2]:  # the key to its codes, as in "Sex (0=male, 1=female)"
        return parts[1], ""
    if parts and UNIT.fullmatch(key(parts[2])) and key(parts[2]) not in ("yes/no", "y/n", "m/f"):
        return parts[1], parts[2]
    return text(label), ""


def merge_labels(names: Collection[str], from_files: Labels, labels: Any, units: Any) -> Labels:
    """The user's `labels` and `units` over those of the files. An empty one removes the file's."""
    given = _match_names(labels, names, "labels")
    merged = {name: label for name, label in {**from_files.labels, **given}.items() if label}
    counts = Counter(merged.get(name, name) for name in names)
    for name, label in merged.items():
        if counts[label] > 1 and label != name and name not in given:
            merged[name] = f"{label} ({name})"
    counts = Counter(merged.get(name, name) for name in names)
    for label in given.values():
        if counts[label] > 1:
            alike = quote_all(name for name in names if merged.get(name, name) == label)
            raise InputError(
                f"{alike} would all be shown as {quote(label)}.",
                Remedy("give each a label of its own", "labels"),
            )
    all_units = {**from_files.units, **_match_names(units, names, "units")}
    return Labels(
        {name: label for name, label in merged.items() if label != name},
        {name: unit for name, unit in all_units.items() if unit},
    )


def _match_names(given: Any, names: Collection[str], option: str) -> dict[str, str]:
    """The entries of `labels=` or `units=`, under the dataset's own spelling of each name."""
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise TypeError(f"{option} must be a dict from names to text, not {quote(given)}.")
    known, lookup = list(names), NameLookup(names, parts=True)
    matched: dict[str, str] = {}
    for name, words in given.items():
        if not isinstance(words, str | None):
            raise TypeError(
                f"In {option}, the entry for {quote(name)} must be text. To name a covariate's "
                f"categories, use cw.Categories({quote(name)}, {{0: 'No', 1: 'Yes'}})."
            )
        places = lookup.find(name) or [lookup.place(name, "variable")]
        matched |= {known[place]: text(words) for place in places}
    return matched
