"""A model's predictors, read from a cohort: to record what they were like, or to score it."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, read_covariate
from concordwidgets.analysis.models.final_model import FinalModel
from concordwidgets.analysis.models.matching import (
    Matched,
    Reference,
    Shift,
    find_labels,
    match_number,
    measure_shift,
)
from concordwidgets.data.cells.words import key
from concordwidgets.data.labels import read_labels
from concordwidgets.data.layout import covariate, covariate_names, marker_grades, number_grades
from concordwidgets.data.messages import quote, quote_all, some, unknown
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.models.normal_scores import QuantileGrid, Ranked
from concordwidgets.engine.models.terms import Covariate, Term
from concordwidgets.engine.privacy import private_quantiles
from concordwidgets.runtime.errors import InputError, Remedy

FEWEST_TO_RANK = 20
MOST_UNSEEN = 0.1  # of the subjects


class Inputs(NamedTuple):
    """The columns of a model for every subject of a cohort, and what was found on the way."""

    columns: np.ndarray  # column x subject
    complete: np.ndarray  # by subject: whether it gets a score
    filled: np.ndarray  # by subject: its missing markers
    beyond_range: np.ndarray  # by subject: its values outside the first cohort's range
    unscored: int  # the subjects who have a label that the model never saw
    notes: list[str]


def read_markers(
    data: xr.Dataset, names: Sequence[Any], subjects: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Give marker x subject: the values, and on which side of its value each subject lies."""
    known = data.get_index("biomarker")
    places = known.get_indexer(list(names))
    if (places < 0).any():
        raise unknown("marker", names[int(places.argmin())], known)

    def read(name: str) -> np.ndarray:
        chosen = data.variables[name].T[places].values
        is_part = subjects is not None and len(subjects) < chosen.shape[1]
        return np.ascontiguousarray(chosen[:, subjects] if is_part else chosen)

    values = read("marker").astype(np.float64, copy=False)
    if "marker_censoring" not in data.variables:
        return values, np.zeros(values.shape, np.int8)
    return values, np.nan_to_num(read("marker_censoring")).astype(np.int8)


def drop_covariates(data: xr.Dataset, names: Collection[Any]) -> xr.Dataset:
    """Drop the covariates that have these names. One with a space is stored under another."""
    stored = {each.attrs.get("covariate", key): key for key, each in data.variables.items()}
    return data.drop_vars([stored.get(x, x) for x in covariate_names(data) if x in names])


def refuse_subsamples(data: xr.Dataset, markers: list[Any]) -> None:
    survey = survey_of(data)
    if survey and (own := [name for name in markers if name in survey.marker_weights]):
        raise InputError(
            f"A combined score has one set of weights, and {quote_all(own)} has its own.",
            Remedy("make the subsample's weights those of the whole survey", "survey"),
        )


def read_grades(data: xr.Dataset, names: Collection[Any]) -> dict[Any, dict[str, float]]:
    """Give the number that stands for each grade, for those of these markers that have grades."""
    grades, known = marker_grades(data), data.get_index("biomarker")
    return {name: grades[name] for name in names if name in grades and name in known}


def outcome_grades(data: xr.Dataset, number: int) -> dict[str, float]:
    """Give the number that stands for each label of an uncensored outcome, if it has labels."""
    labels = data.variables["levels"].values[number] if "levels" in data.variables else "[]"
    return number_grades(json.loads(labels), data.variables["response"].values[:, number])


def long_follow_up(times: np.ndarray) -> float:
    """The 95th percentile of the times, to two digits."""
    times = times[~np.isnan(times)]
    return float(f"{private_quantiles(times, [0.95])[0]:.2g}") if len(times) else np.nan


def record_references(
    data: xr.Dataset,
    terms: Sequence[Term],
    covariates: Sequence[Covariate],
    markers: dict[Any, Reference],
    weight: np.ndarray,
) -> dict[Any, Reference]:
    """Describe the base's covariates, and add the grades and units of these and of the markers."""
    references = {}
    for term, each in zip(terms, covariates, strict=True):
        references[term.name] = Reference()
        if not term.levels:
            values = each.values[each.codes]
            grid = term.grid
            if grid is None or term.plain:  # whose own grid may stop short of a long tail
                grid = QuantileGrid.of(values, each.side, weight)
            references[term.name] = Reference.of_number(values, each.side, grid)
            if term.name in covariate_names(data) and covariate(data, term.name).dtype.kind == "M":
                references[term.name] = replace(references[term.name], unit="days since 1970")
    references |= markers
    units, grades = read_labels(data).units, read_grades(data, references)
    for name, reference in references.items():
        if name in grades or str(name) in units:
            own, unit = grades.get(name, {}), units.get(str(name), "")
            references[name] = replace(reference, grades=own, unit=unit)
    return references


def refuse_without_logarithm(data: xr.Dataset, name: Any, values: np.ndarray) -> None:
    if (rows := values <= 0).any():
        raise InputError(
            f"{quote(name)} is not above zero for subjects "
            f"{quote_all(data['subject'].values[rows])}, so it has no logarithm.",
            Remedy("give such values as below a limit"),
            Remedy(
                "fit the model to the markers' ranks", "transform", 'transform="normal"', "normal"
            ),
        )


def read_inputs(
    final: FinalModel, data: xr.Dataset, weight: np.ndarray, rescale: bool, accept: Collection[Any]
) -> Inputs:
    """Check and code the subjects whose `weight` is above zero.

    With `rescale`, markers are ranked among those subjects. The columns in `accept` may be at any
    level.
    """
    if rescale and final.lines:
        raise InputError(
            "This model takes its markers as measured, so they cannot be ranked anew.",
            Remedy("convert them to the model's units, and do without", "rescale", "rescale=False"),
        )
    checker = _CohortChecker(final, data, weight > 0)
    columns = [np.ones((0 if final.kind == COX else 1, len(weight)))]
    columns += [checker.code_term(term) for term in final.terms]
    values, side = read_markers(data, list(final.grids))
    for row, name in enumerate(final.grids):
        values[row] = checker.check_number(name, values[row], side[row], rescale)
        if name in final.lines and final.lines[name].log2:
            refuse_without_logarithm(data, name, np.where(checker.present, values[row], np.nan))
            values[row, ~checker.present] = np.nan
    checker.report_shifts(accept)

    complete = checker.present & ~checker.lacks_base & ~checker.unseen
    if not rescale:
        columns += map(final.code_marker, final.grids, values, side)
    elif np.count_nonzero(complete) >= FEWEST_TO_RANK:
        columns.append(Ranked.of(values, side).normal_scores(weight * complete))
    else:
        raise InputError(
            f"Markers cannot be ranked among fewer than {FEWEST_TO_RANK} subjects.",
            Remedy("rank them against the model's cohort", "rescale", "rescale=False", False),
        )
    filled, beyond = np.isnan(values).sum(axis=0) * complete, checker.beyond_range * complete
    unscored = np.count_nonzero(checker.unseen & checker.present)
    return Inputs(np.vstack(columns), complete, filled, beyond, int(unscored), checker.notes)


class _CohortChecker:
    """Goes through a model's predictors in a cohort, and keeps count of what differs."""

    def __init__(self, final: FinalModel, data: xr.Dataset, present: np.ndarray) -> None:
        self.final, self.data, self.present = final, data, present
        self.units, self.grades = read_labels(data).units, read_grades(data, final.references)
        self.lacks_base, self.unseen = np.zeros((2, len(present)), np.bool_)
        self.beyond_range = np.zeros(len(present), np.int64)
        self.shifts: dict[Any, Shift] = {}
        self.notes: list[str] = []

    def code_term(self, term: Term) -> np.ndarray:
        """Give a term of the base as column x subject, with zeros for a subject who lacks it."""
        each = read_covariate(self.data, term.name)
        if term.levels:
            each = self._match_categories(term, each)
        elif each.categorical:
            raise InputError(
                f"The model takes {quote(term.name)} as a number, but here it is text: "
                f"{quote_all(each.values)}.",
                Remedy("say which number each stands for", "labels", "cw.adapt(..., labels=)"),
            )
        else:
            values = np.append(each.values, np.nan)[each.codes]
            values = self.check_number(term.name, values, each.side)
            each = Covariate.of(term.name, values, side=each.side)
        self.lacks_base |= each.codes < 0
        if self.present.any() and (each.codes[self.present] < 0).all():
            raise InputError(
                f"No subject has a value of {quote(term.name)}, which the model needs."
            )
        if not len(each.values):
            return np.zeros((term.width, len(each.codes)))
        return np.where(each.codes < 0, 0.0, term.columns(each))

    def check_number(
        self, name: Any, values: np.ndarray, side: np.ndarray | None, rescaled: bool = False
    ) -> np.ndarray:
        """Give a number in the model's own codes, and note how its level has moved."""
        reference = self.final.references[name]
        if rescaled:
            reference = Reference(grades=reference.grades)
        refuse_other_unit(name, reference.unit, self.units.get(str(name), ""))
        matched = match_number(values, self.grades.get(name, {}), reference)
        self._count_unseen(name, matched, list(reference.grades or reference.codes))
        values = matched.values
        measured = values[self.present & ~np.isnan(values)]
        if not len(measured) and np.count_nonzero(self.present) >= FEWEST_TO_RANK:
            raise InputError(f"No subject has a value of {quote(name)}, which the model needs.")
        if shift := measure_shift(measured, reference):
            self.shifts[name] = shift
        # A model of format 1 kept three percentiles of its base, which are not its range.
        if reference.grid and not reference.is_rough and not reference.codes:
            low, high = reference.grid.value[[0, -1]]
            is_exact = True if side is None else side == 0
            self.beyond_range += ((values < low) | (values > high)) & is_exact
        return values

    def report_shifts(self, accept: Collection[Any]) -> None:
        """Refuse the numbers that seem to be in other units, and note those that have moved."""
        refused = [name for name, shift in self.shifts.items() if shift.refused]
        if refused := [name for name in refused if name not in accept]:
            remedies = [
                Remedy("convert to the model's units", "factors", "cw.adapt(..., factors=)")
            ]
            if not self.final.lines and all(name in self.final.grids for name in refused):
                action = "if it is another assay, rank the markers within this cohort"
                remedies.append(Remedy(action, "rescale", "rescale=True", True))
            accepted, action = [*accept, *refused], "if the difference is real, accept it"
            code = f"accept={accepted}" if len(accepted) <= 8 else ""
            raise InputError(
                f"These values are far from those of the model's cohort, as if in other units: "
                f"{self._describe(refused)}.",
                *remedies,
                Remedy(action, "accept", code, accepted),
            )
        if self.shifts:
            self.notes.append(
                f"Levels differ from the model's cohort: {self._describe(self.shifts)}."
            )

    def _describe(self, names: Collection[Any]) -> str:
        parts = []
        for name in names:
            shift = self.shifts[name]
            how = f"median {shift.new_median:.3g} against {shift.old_median:.3g}"
            parts.append(f"{quote(name)} ({'under half the spread' if shift.narrower else how})")
        return some(parts)

    def _match_categories(self, term: Term, each: Covariate) -> Covariate:
        """Code a covariate by the model's own categories."""
        grades = self.final.references[term.name].grades
        given = {number: label for label, number in self.grades.get(term.name, {}).items()}
        known = {number: label for label, number in grades.items()}
        labels = [given.get(value, value) for value in each.values.tolist()]
        levels = [known.get(level, level) for level in term.levels]
        places = find_labels(labels, levels)
        if not term.width:  # With one category, or none of five subjects, the term does nothing.
            places[:] = 0
        codes = np.append(places, -1)[each.codes]
        unseen = (codes < 0) & (each.codes >= 0)
        strange = [labels[code] for code in np.unique(each.codes[unseen & self.present])]
        self._count_unseen(term.name, Matched(codes, unseen, strange), levels)
        return each._replace(values=np.array(term.levels), codes=codes)

    def _count_unseen(self, name: Any, matched: Matched, known: Sequence[Any]) -> None:
        self.notes += count_unseen(name, matched, known, self.present)
        self.unseen |= matched.unseen


def count_unseen(
    name: Any, matched: Matched, known: Sequence[Any], present: np.ndarray
) -> list[str]:
    """Give a note on the subjects whose label the model never saw, or refuse if they are many."""
    count, subjects = np.count_nonzero(matched.unseen & present), np.count_nonzero(present)
    if count > MOST_UNSEEN * subjects:
        raise InputError(
            f"{quote(name)} has categories that the model never saw: "
            f"{quote_all(matched.unseen_labels)}, in {count:,} of {subjects:,} subjects. It knows "
            f"{quote_all(known)}.",
            Remedy("say which of these each stands for", "labels", "cw.adapt(..., labels=)"),
            Remedy("leave those subjects out", "subgroup", "data.where(...)"),
        )
    if not count:
        return []
    # The labels may be those of one subject each, so a note does not name them.
    whose = "1 subject's" if count == 1 else f"{count:,} subjects'"
    return [f"The model never saw {whose} category of {quote(name)}, so they get no prediction."]


def refuse_other_unit(name: Any, own: str, given: str) -> None:
    if own and given and _spell_unit(own) != _spell_unit(given):
        raise InputError(
            f"The model takes {quote(name)} in {own}, but here it is in {given}.",
            Remedy(f"convert it to {own}", "factors", "cw.adapt(..., factors=)"),
        )


def _spell_unit(unit: str) -> str:
    """Write a unit in one way: "µg/L" and "ug/l" are the same, and so are "year" and "years"."""
    return key(unit).replace(" ", "").replace("μ", "u").replace("mcg", "ug").removesuffix("s")
