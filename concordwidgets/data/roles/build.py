"""From a table to the labelled dataset."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.cells.words import NameLookup, as_json, as_list, as_objects, key, text
from concordwidgets.data.labels import Labels, merge_labels, split_label
from concordwidgets.data.limits import AS_WRITTEN, wrong_side
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.roles.covariates import covariate_values
from concordwidgets.data.roles.declared import (
    Categories,
    Censored,
    Classes,
    Ordered,
    Survey,
    TimeToEvent,
)
from concordwidgets.data.roles.joining import Tables, join_tables
from concordwidgets.data.roles.markers import read_marker, stated_unit
from concordwidgets.data.roles.outcomes import OutcomeArrays, read_outcome
from concordwidgets.data.roles.sampling import survey_coordinates
from concordwidgets.runtime.errors import InputError

# The fields of a declared role that may name a column.
COLUMN_FIELDS = ("status", "start", "entry", "value", "flag", "limit", "weights", "strata", "psu")


def dataset(
    table: Any,
    biomarkers: Any,
    outcomes: Any,
    covariates: Any = (),
    subject: Any = None,
    *,
    assays: Any = None,
    survey: Survey | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    limits: Mapping[str, Any] | None = None,
    missing: Any = None,
    not_missing: Any = None,
    decimal: str | None = None,
    **reading: Any,
) -> xr.Dataset:
    """Build the labelled dataset that every analysis takes.

    A column is given by its name, in which spaces and letter case do not matter, as a Series,
    which is matched by label, or as an array, which is matched by position.

    Parameters
    ----------
    table : DataFrame, path or file object
        One row for each subject.
    biomarkers : list or dict
        Columns, `Censored` or `Ordered` columns, or patterns such as ``"il_*"`` or
        ``re.compile(...)``. A pattern passes over columns that have another role. A dict gives
        the markers new names.
    outcomes : list or dict
        A `TimeToEvent`, or an uncensored column: numbers, yes/no, or `Ordered` grades.
    covariates : list or dict, optional
        Columns for subgroups, weights, clusters, strata and regression: plain, `Ordered`,
        `Categories` or `Classes`.
    subject : column, optional
        The subject ids. Rows with the same id must agree in every column that is used. By
        default, the table's index.
    assays : DataFrame, path, Assays, LongAssays or MarkersAsRows, optional
        A second table, joined to the first on the ids that both name, or else on the subject id.
        The dataset's attr "joined_on" says which two columns those were.
    survey : Survey, optional
        The weights, strata and sampling units of a survey.
    labels, units : dict, optional
        How to show markers, outcomes and covariates, as in ``labels={"bili": "Bilirubin"}`` and
        ``units={"bili": "mg/dL"}``. Their names still select them. By default, the labels and
        units that the files state; "" removes one of those.
    limits : dict, optional
        For each marker, the limit that words such as "<LOD" and "ND" stand for, or a pair
        (lower, upper) if there are also words such as ">ULOQ".
    missing, decimal : optional
        As for `read_table`, but for both tables, and for DataFrames too.
    not_missing : list, dict or True, optional
        Numbers and dates that look like codes, such as 999, but are real values: for all columns,
        by column, or True for every one.
    **reading
        The other options of `read_table`, for `table`.

    Returns
    -------
    xarray.Dataset
        `marker` on subject and biomarker, with `marker_censoring` if any value is beyond a limit;
        `response`, `event` and any `entry_time` on subject and outcome; and the covariates as
        coordinates.

    Raises
    ------
    ValueError
        For a cell that cannot be read, or read in only one way, with its column, row and value.

    Warns
    -----
    DataWarning
        When rows or subjects are left out, or a code was read in a way that needs a look.
    """
    clinical = open_table(table, decimal=decimal, **reading)
    tables = join_tables(clinical, subject, assays, decimal, _outcome_columns(outcomes))
    tables = tables.with_codes(missing, not_missing)
    others = [subject, survey]
    outcomes = _name_roles(outcomes, "outcome", tables, others)
    others += outcomes.values()
    covariates = _name_roles(covariates, "covariate", tables, others)
    others += covariates.values()
    biomarkers = _name_roles(biomarkers, "biomarker", tables, others)
    for what, roles in (("biomarker", biomarkers), ("outcome", outcomes)):
        if not roles:
            raise InputError(f"Name at least one {what}.")

    variables = _marker_variables(tables, biomarkers, limits or {})
    read = [read_outcome(tables, role) for role in outcomes.values()]
    variables |= _outcome_variables(read)
    indexes = {
        "subject": np.asarray(tables.subjects),
        "biomarker": as_objects(biomarkers),
        "outcome": as_objects(outcomes),
    }
    coords: dict[str, Any] = {dim: layout.as_index(values) for dim, values in indexes.items()}
    for name in layout.OUTCOME_COORDINATES:
        coords[name] = xr.Variable("outcome", as_objects(getattr(each, name) for each in read))
    if survey is not None:
        markers = dict(zip(biomarkers, variables["marker"].values.T, strict=True))
        has_outcome = ~np.isnan(variables["response"].values).all(axis=1)
        coords |= survey_coordinates(tables, survey, markers, has_outcome)
    for name, role in covariates.items():
        stored = layout.escape_name(name, {*layout.RESERVED, *coords, *covariates.keys() - {name}})
        values, order = covariate_values(tables, role)
        attrs = {"covariate": name} | ({"categories": as_json(order)} if order else {})
        coords[stored] = xr.Variable("subject", values, attrs)
    roles = {**outcomes, **covariates, **biomarkers}
    shown_as = merge_labels(roles, _labels_in_files(tables, roles), labels, units)
    record = {**shown_as.as_attrs(), **tables.intake().as_attrs()}
    if tables.joined_on:
        record["joined_on"] = tables.joined_on
    return layout.validate(xr.Dataset(variables, coords, record))


def _outcome_columns(outcomes: Any) -> list[Any]:
    """The columns that say whether a subject has an outcome, or none if they are not all named."""
    roles = list(outcomes.values()) if isinstance(outcomes, Mapping) else as_list(outcomes)
    return [_main_source(role) for role in roles] + [
        time for role in roles if isinstance(role, TimeToEvent) for time in role.time_columns()
    ]


def _labels_in_files(tables: Tables, roles: dict[str, Any]) -> Labels:
    """The labels and units that the files state. A name that the user chose needs no label."""
    labels: dict[str, str] = {}
    units: dict[str, str] = {}
    sources = [table for table in (tables.clinical, tables.assays) if table]
    has_unit_columns = tables.unit_columns or (tables.long and tables.long.form.unit)
    if not (has_unit_columns or any(table.variable_labels or table.units for table in sources)):
        return Labels()
    for name, role in roles.items():
        source = _main_source(role)
        if pd.api.types.is_list_like(source):
            continue
        column = tables.column(source)
        label, unit = split_label(column.table.variable_labels.get(column.name, ""))
        if name == text(source):
            labels[name] = label
        if not isinstance(role, TimeToEvent):
            units[name] = stated_unit(tables, column) or unit
    return Labels(labels, units)


def _outcome_variables(read: list[OutcomeArrays]) -> dict[str, xr.Variable]:
    arrays: dict[str, np.ndarray] = {
        "response": np.array([each.response for each in read], np.float64),
        "event": np.array([each.event for each in read], np.int8),
    }
    if any(each.entry is not None for each in read):
        none = np.full(len(read[0].response), np.nan)
        arrays["entry_time"] = np.array([none if x.entry is None else x.entry for x in read])
    return {name: xr.Variable(layout.DIMENSIONS[name], array.T) for name, array in arrays.items()}


def _marker_variables(
    tables: Tables, roles: dict[str, Any], limits: Mapping[str, Any]
) -> dict[str, xr.Variable]:
    if not isinstance(limits, Mapping):
        raise TypeError("limits must map each marker to its limit, as in {'crp': 0.5}.")
    names = NameLookup(roles if limits else ())
    limit_of = {names.place(name, "biomarker"): limit for name, limit in limits.items()}
    shape = (len(tables.subjects), len(roles))
    values, sides = np.empty(shape, order="F"), np.zeros(shape, np.int8, order="F")
    censored, as_written, grades = False, [], {}
    for place, (name, role) in enumerate(roles.items()):
        if isinstance(role, TimeToEvent):
            raise ValueError("cw.TimeToEvent is for outcomes; a censored marker is a cw.Censored.")
        values[:, place], side, levels = read_marker(tables, role, limit_of.get(place))
        if levels:
            grades[name] = layout.number_grades(list(levels), values[:, place])
        if side is not None:
            sides[:, place], censored = side, True
            if wrong_side(values[:, place], side):  # `marker` lets only written signs do that
                as_written.append(name)
    dims = layout.DIMENSIONS["marker"]
    attrs = {layout.GRADES_ATTR: json.dumps(grades, ensure_ascii=False)} if grades else {}
    variables = {"marker": xr.Variable(dims, values, attrs)}
    if censored:
        attrs = {AS_WRITTEN: as_json(as_written)} if as_written else {}
        variables["marker_censoring"] = xr.Variable(dims, sides, attrs)
    return variables


def _name_roles(given: Any, what: str, tables: Tables, others: list[Any]) -> dict[str, Any]:
    """Each role under its name in the dataset, with patterns expanded."""
    if isinstance(given, Mapping | pd.DataFrame):
        pairs = [(text(name), role) for name, role in given.items()]
    else:
        roles = [given] if isinstance(given, pd.Series) else as_list(given)
        patterns = [_as_pattern(role, tables) for role in roles]
        explicit = [role for role, pattern in zip(roles, patterns, strict=True) if not pattern]
        taken = (
            {key(name) for name in _used_columns([*others, *explicit])} if any(patterns) else set()
        )
        pairs = []
        for role, pattern in zip(roles, patterns, strict=True):
            if pattern:
                pairs += _expand_pattern(role, pattern, tables, taken, what)
            else:
                pairs.append((_default_name(role, what), role))
    named: dict[str, Any] = {}
    for name, role in pairs:
        earlier = named.setdefault(name, role)
        if earlier is not role and not (isinstance(role, str) and str(earlier) == role):
            raise ValueError(f"Two {what}s are called {name!r}; name them in a dict.")
    return named


def _main_source(role: Any) -> Any:
    """The column after which a role is named."""
    if isinstance(role, TimeToEvent):
        return role.status
    return role.value if isinstance(role, Censored | Ordered | Categories | Classes) else role


def _default_name(role: Any, what: str) -> str:
    source = _main_source(role)
    name = getattr(source, "name", None) if pd.api.types.is_list_like(source) else source
    if name is None:
        raise ValueError(f"Each {what} given as values needs a name: use {{'name': values}}.")
    return text(name)


def _used_columns(roles: list[Any]) -> Iterator[Any]:
    """The names of the columns that these roles use."""
    for role in roles:
        if is_dataclass(role):
            used = [getattr(role, name, None) for name in COLUMN_FIELDS]
            if isinstance(role, TimeToEvent):
                used += [*role.time_columns(), *role.further("also"), *role.further("competing")]
            if isinstance(role, Survey):
                used += (role.marker_weights or {}).values()
            yield from _used_columns([each for each in used if not isinstance(each, float)])
        elif role is not None:
            yield getattr(role, "name", None) if pd.api.types.is_list_like(role) else role


def _as_pattern(role: Any, tables: Tables) -> re.Pattern[str] | None:
    if isinstance(role, re.Pattern):
        return role
    if isinstance(role, str) and ("*" in role or "?" in role) and not tables.has(role):
        # Not fnmatch, which would take the brackets of "[mg/dL]" for a set of letters.
        wildcards = re.escape(text(role)).replace(r"\*", ".*").replace(r"\?", ".")
        return re.compile(f"^{wildcards}$", re.IGNORECASE)
    return None


def _expand_pattern(
    role: Any, pattern: re.Pattern[str], tables: Tables, taken: set[str], what: str
) -> list[tuple[str, Any]]:
    """The free columns that match, each with its name: those of the assays, if there are any."""
    names: list[Any] = []
    for table in filter(None, (tables.assays, tables.clinical)):
        offered = table.markers if what == "biomarker" else table.names
        free = [name for name in offered if key(name) not in taken]
        if found := [(word, name) for name in free if pattern.search(word := text(name))]:
            return found
        names += free
    raise ValueError(
        f"The pattern {quote(getattr(role, 'pattern', role))} matches none of the columns that "
        f"have no other role: {quote_all(names, 30)}."
    )
