"""`roc`: ROC curves, and how well a marker does as a test at a cut-off."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_numbers
from concordwidgets.analysis.concordance.concordance import concordance
from concordwidgets.analysis.concordance.imputed import datasets_for
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.descriptive.classes import few_values
from concordwidgets.analysis.descriptive.cutoffs import NUMBERS, TEXTS, Cuts, describe_cuts
from concordwidgets.analysis.descriptive.markers import Marker, iterate_markers, numbers_by_marker
from concordwidgets.analysis.descriptive.result import estimate_names
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.provenance import add_stamp
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data import layout
from concordwidgets.data.imputed import is_imputed, observed_data
from concordwidgets.data.messages import quote_all
from concordwidgets.engine.descriptive.classes import Bounds
from concordwidgets.engine.descriptive.roc import (
    MEASURES,
    RATIOS,
    SENSITIVITY,
    SPECIFICITY,
    DiagnosticTests,
)
from concordwidgets.engine.descriptive.roc_curves import roc_curves
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, track_steps
from concordwidgets.runtime.threads import blocks, in_threads, serial_blas

USUAL_SPECIFICITY = 0.9
VALUES_AT_ONCE = 2**15  # of marker x subject, so that a batch stays in the processor's cache
_OF_THE_AUC = (*estimate_names("c"), "direction", "n", "horizon_used", "note")
_COUNTS = ("cases", "controls", "prevalence")
_RATES = ("false_positive_rate", "true_positive_rate")

Batch = list[tuple[Marker, ...]]  # by marker: its values in each imputation


@records_subjects()
@keeps_unimputed
def roc(
    data: xr.Dataset,
    *,
    horizon: Any = None,
    cutoffs: Mapping[Any, Any] | Sequence[float] | float | None = None,
    specificity: float | Sequence[float] | None = None,
    sensitivity: float | Sequence[float] | None = None,
    direction: Any = "auto",
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    censoring_by: str | Sequence[str] | None = None,
    level: float = 0.95,
    progress: Progress = True,
) -> xr.Dataset:
    """Give each marker's ROC curve, and its accuracy at cut-offs that are fixed in advance.

    Cases had the event by the `horizon`, or have the higher value of a yes/no outcome. Other
    outcomes are left out. Each marker uses all the subjects who have it.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset` or `impute`. Select the markers and outcomes wanted with `sel`.
    horizon : time, or mapping by outcome
        Such as 1826 or "5 years". A time to event needs one.
    cutoffs : mapping by marker, or list if there is one marker
        A test is positive at the cut-off and beyond it, on the side where the cases lie.
    specificity, sensitivity : float or list
        Also take the cut-off that first reaches each. A marker for which nothing is asked gets the
        cut-off for a specificity of 0.9.
    direction, weights, cluster, censoring_by, level, progress
        As in `compare`. A survey's design is used without being named.

    Returns
    -------
    xarray.Dataset
        On `biomarker` and `outcome`: the AUC `c` with its error and limits, as from `concordance`;
        `cases`, `controls`, the `prevalence` and any `note`. On `point` too: `false_positive_rate`
        and `true_positive_rate`, padded with NaN. On `cut`: the `cutoff`, when a test is
        `positive`, and with their errors and limits `sensitivity`, `specificity`, `ppv`, `npv`,
        `positive_likelihood_ratio` and `negative_likelihood_ratio`; also the counts
        `true_positives`, `false_positives`, `false_negatives` and `true_negatives`.

    Notes
    -----
    A case weighs 1 / G(Y-) and a control 1 / G(horizon-), for the censoring curve G. One whose
    competing event came by the horizon is a control, and weighs 1 / G(Y-). Intervals are Wilson's,
    at the effective size that the influences give. They allow for estimating G, and for finding a
    cut-off from a stated measure. Predictive values hold only at the sample's prevalence. The
    counts are unweighted, and leave out those who were censored before the horizon.

    References
    ----------
    Blanche, Dartigues and Jacqmin-Gadda (2013), Statistics in Medicine 32, 5381-5397. Wilson
    (1927), JASA 22, 209-212. Simel, Samsa and Matchar (1991), Journal of Clinical Epidemiology 44,
    763-770.

    Examples
    --------
    >>> found = cw.roc(cw.examples.pbc(), horizon="5 years", cutoffs={"bili": 2})
    >>> cw.plots.roc(found)
    """
    options: dict[str, Any] = {"weights": weights, "cluster": cluster, "censoring_by": censoring_by}
    options |= {"measure": "auc", "horizon": horizon, "direction": direction, "level": level}
    whole = _with_cases(data)
    datasets = datasets_for(whole, chosen := Options(**options))
    data, names = datasets[0], datasets[0].get_index("biomarker")
    given = numbers_by_marker(cutoffs, names, "cutoffs")
    stated = [*_check_shares(SPECIFICITY, specificity), *_check_shares(SENSITIVITY, sensitivity)]
    if not isinstance(horizon, Mapping) and np.ndim(horizon):
        raise InputError("An ROC curve is for one time.", Remedy("give only one", "horizon"))
    study = study_of(data, chosen)
    corners = sum(2 * len(cell.outcome.events) for cell in study.cells)
    check_memory(
        32 * corners * len(names),
        f"The ROC curves of {len(names):,} markers",
        Remedy("choose fewer markers", "biomarkers", "data.sel(biomarker=[...])"),
    )
    areas = concordance(whole, progress=False, **options).compute()
    of_auc = (*_OF_THE_AUC, "c_fmi") if len(datasets) > 1 else _OF_THE_AUC
    found = {name: areas[name].transpose("biomarker", "outcome").values for name in of_auc}
    panel = _Panel(study, found, given, stated, level)
    with track_steps(progress, "ROC curves", len(names)) as tick, serial_blas():
        for done in in_threads(panel.fill, _batches(datasets)):
            tick(done)

    made = replace(
        ConcordanceProvenance.of(areas),
        analysis="roc",
        c_correction=None,
        c_family_size=None,
        scales={"c": Scale.LOGIT}
        | dict.fromkeys(MEASURES, Scale.WILSON)
        | dict.fromkeys(RATIOS, Scale.LOG),
    )
    variables = panel.variables()
    kept = ("biomarker", "outcome", *layout.OUTCOME_COORDINATES)
    coords: dict[str, Any] = {name: data.variables[name] for name in kept if name in data.variables}
    for dim, name in {"cut": "cutoff", "point": _RATES[0]}.items():
        coords[dim] = np.arange(1, variables[name][1].shape[2] + 1)
    return add_stamp(xr.Dataset(variables, coords, made.attrs()), like="note")


def has_cases(data: xr.Dataset, outcome: Hashable) -> bool:
    """Say whether the outcome is a time to an event or a yes/no."""
    k = data.get_index("outcome").get_loc(outcome)
    timed = data["kind"].values[k] == layout.TIME_TO_EVENT
    return timed or few_values(data.variables["response"].values[:, k], 2) is not None


def _with_cases(data: xr.Dataset) -> xr.Dataset:
    observed = layout.validate(observed_data(data))
    able = [has_cases(observed, outcome) for outcome in observed["outcome"].values]
    if not any(able):
        raise InputError(
            f"An ROC curve needs a time to event or a yes/no outcome, and "
            f"{quote_all(observed['outcome'].values)} has more than two values.",
            Remedy("look at the outcome in groups of the marker instead"),
        )
    if not is_imputed(data):
        data = observed
    return data.isel(outcome=np.flatnonzero(able), missing_dims="ignore")


def _check_shares(measure: int, given: Any) -> list[tuple[int, float]]:
    if given is None:
        return []
    name = MEASURES[measure]
    shares = check_numbers(f"{name[:-1]}ies", given)
    if not 0 < shares[0] <= shares[-1] < 1:
        raise InputError(f"A {name} is between 0 and 1, such as 0.9, not {given!r}.")
    return [(measure, share) for share in shares.tolist()]


def _batches(datasets: Sequence[xr.Dataset]) -> Iterator[Batch]:
    markers = zip(*map(iterate_markers, datasets), strict=True)
    size = max(1, VALUES_AT_ONCE // (datasets[0].sizes["subject"] * len(datasets)))
    while batch := list(islice(markers, size)):
        yield batch


@dataclass
class _Panel:
    """The arrays of a result, as marker x outcome, which batches of markers fill in."""

    study: Study
    areas: dict[str, np.ndarray]
    given: dict[Hashable, np.ndarray]  # the cut-offs of some markers
    stated: list[tuple[int, float]]  # each measure and its value, for every marker
    level: float

    def __post_init__(self) -> None:
        shape = self.areas["c"].shape
        cuts = max(max(map(len, self.given.values()), default=0) + len(self.stated), 1)
        self.counts = {name: np.full(shape, np.nan) for name in _COUNTS}
        self.cuts = {name: np.full((*shape, cuts), np.nan) for name in NUMBERS}
        self.cuts |= {name: np.full((*shape, cuts), "", object) for name in TEXTS}
        self.curves: list[tuple[np.ndarray, int, np.ndarray]] = []  # markers, outcome and corners

    def fill(self, batch: Batch) -> int:
        """Work out these markers on every outcome, and give their number."""
        for outcome in range(len(self.study.cells)):
            # Clusters are counted among a marker's own subjects, so its gaps set it apart.
            alike = defaultdict(list)
            for imputations in batch:
                marker, key = imputations[0], None
                if self.study.sampling.clustered:
                    key = (self._reweigh([marker]) > 0).tobytes()
                if not np.isnan(self.areas["c"][marker.place, outcome]):
                    alike[key].append(imputations)
            for markers in alike.values():
                self._fill_outcome(markers, outcome)
        return len(batch)

    def variables(self) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
        dims, points = ("biomarker", "outcome"), [each.shape[2] for _, _, each in self.curves]
        rates = np.full((2, *self.areas["c"].shape, max(points, default=1)), np.nan)
        for places, outcome, corners in self.curves:
            rates[:, places, outcome, : corners.shape[2]] = corners
        texts = "note", *TEXTS
        by_dims = {
            dims: self.areas | self.counts,
            (*dims, "cut"): self.cuts,
            (*dims, "point"): dict(zip(_RATES, rates, strict=True)),
        }
        return {
            name: (
                own,
                np.array(array.tolist(), str) if name in texts else np.asarray(array, float),
            )
            for own, arrays in by_dims.items()
            for name, array in arrays.items()
        }

    def _reweigh(self, markers: Sequence[Marker]) -> np.ndarray:
        """Give the multiplier of each weight: 0 without the marker, or that of a subsample."""
        factor, subsamples = (
            1.0 - np.isnan([each.values for each in markers]),
            self.study.subsamples,
        )
        for row, marker in zip(factor, markers, strict=True):
            if subsamples and (subsample := subsamples.of_marker[marker.place]) >= 0:
                row *= subsamples.reweight[subsample]
        return factor

    def _fill_outcome(self, batch: Batch, number: int) -> None:
        cell, timed = self.study.cells[number], self.study.timed[number]
        markers, outcome = [each[0] for each in batch], cell.outcome
        places = np.array([marker.place for marker in markers])
        sign = np.where((self.areas["direction"][places, number] > 0) != timed, 1, -1)
        weight = self._reweigh(markers).take(outcome.subject, axis=1) * outcome.weight
        bounds = [_turn_to_cases(each, sign, outcome.subject) for each in zip(*batch, strict=True)]
        horizon = cell.estimator.horizon if timed else None
        first = DiagnosticTests.of(bounds[0], weight, outcome, horizon)
        tests = [replace(first, markers=each) for each in bounds]

        together = DiagnosticTests.stack(tests)
        corners = roc_curves(together.markers, together.case, together.control)
        self.curves.append((places, number, corners))
        cases, controls = first.case.sum(axis=1), first.control.sum(axis=1)
        self.counts["cases"][places, number] = np.count_nonzero(first.case, axis=1)
        self.counts["controls"][places, number] = np.count_nonzero(first.control, axis=1)
        self.counts["prevalence"][places, number] = cases / (cases + controls)
        for cuts in self._list_cuts(markers):
            for name, values in describe_cuts(tests, sign, cuts, self.level).items():
                self.cuts[name][places[cuts.marker], number, cuts.place] = values

    def _list_cuts(self, markers: Sequence[Marker]) -> Iterator[Cuts]:
        """A marker's given cut-offs come first, and then those for the stated measures."""
        by_measure = defaultdict(list)
        for row, marker in enumerate(markers):
            given = [(None, cutoff) for cutoff in self.given.get(marker.name, ())]
            asked = [*given, *self.stated] or [(SPECIFICITY, USUAL_SPECIFICITY)]
            for place, (measure, value) in enumerate(asked):
                by_measure[measure].append((row, place, value))
        for measure, cuts in by_measure.items():
            for block in blocks(
                len(cuts), max(len(markers), VALUES_AT_ONCE // len(markers[0].values))
            ):
                yield Cuts(measure, *map(np.array, zip(*cuts[block], strict=True)))


def _turn_to_cases(markers: Sequence[Marker], sign: np.ndarray, subjects: np.ndarray) -> Bounds:
    """Give marker x subject, times the `sign` that makes cases high. A gap gets the value 0."""
    values, sides = np.array([each.values for each in markers]).take(subjects, axis=1), None
    values[np.isnan(values)] = 0
    values *= sign[:, None]
    if any(each.sides is not None for each in markers):
        none = np.zeros(len(markers[0].values))
        sides = np.array([none if each.sides is None else each.sides for each in markers])
        sides = sides.take(subjects, axis=1) * sign[:, None]
    return Bounds.of(values, sides)
