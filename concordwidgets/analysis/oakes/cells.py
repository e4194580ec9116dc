"""Fit a block of predictors to every response, giving one record for each cell."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from concordwidgets.analysis.oakes.inputs import COMPETING, Covariates, refuse_infinite
from concordwidgets.data.messages import shown
from concordwidgets.engine.oakes.choice import BOOTSTRAPPED, Cell, regress
from concordwidgets.engine.oakes.estimators.exponential_components import COMPONENTS
from concordwidgets.engine.oakes.sample import Options, Sample, centre
from concordwidgets.runtime.threads import in_threads, serial_blas

Report = Callable[[float], None]

EXTRAS = {
    "auto": ("tail_coefficient",),
    "tail_free": ("tail_coefficient",),
    "kaplan_meier": ("leftover",),
    "exponential_components": ("component_slope", "component_se", "component_weight", "rate"),
    "likelihood": ("log_likelihood", "sigma", "location", "shape"),
}
TEXT = ("method", "reason", "note")
PER_SUBJECT = (
    "predictor_value",
    "censoring",
    "response_value",
    "conditional_mean",
    "restricted_mean",
    "tail_share",
    "fitted",
    "residual",
    "weight",
)
ITSELF = Cell(
    None, None, "none", "No fit is possible.", "The response is also a term of the model."
)


@dataclass
class Panel:
    """Everything but the predictors' values, which may be too many to hold."""

    predictors: list[Any]
    responses: dict[Any, np.ndarray]
    covariates: Covariates
    subjects: np.ndarray
    options: Options
    by_predictor: dict[str, Mapping[Any, Any]]  # Options given for each predictor.
    joint: bool

    @cached_property
    def fields(self) -> dict[str, dict[str, int]]:
        """The numeric fields of a record, and the dimensions of each."""
        terms = 2 + self.joint + len(self.covariates.z)
        fields: dict[str, dict[str, int]] = {
            name: {} for name in ("slope", "slope_se", "complete_case_slope", "complete_case_se")
        }
        for name in ("coefficient", "complete_case_coefficient", "term_mean"):
            fields[name] = {"term": terms}
        fields["covariance"] = {"term": terms, "term_2": terms}
        if self.options.family == "gaussian" or self.options.method == "kaplan_meier":
            for name in EXTRAS.get(self.options.method, ()):
                fields[name] = {"component": len(COMPONENTS)} if "component" in name else {}
        if self.options.per_subject:
            fields |= {name: {"subject": len(self.subjects)} for name in PER_SUBJECT}
        return fields

    @cached_property
    def blank(self) -> np.ndarray:
        numbers = [(name, "f8", tuple(sizes.values())) for name, sizes in self.fields.items()]
        rest = [("n", "i8"), ("n_censored", "i8"), *((name, "O") for name in TEXT)]
        record = np.zeros((), [*numbers, *rest])
        for name in self.fields:
            record[name] = np.nan
        return record

    @cached_property
    def patterns(self) -> list[tuple[np.ndarray, list[int]]]:
        """Each set of subjects that have a response and the covariates, with those responses."""
        complete = ~np.isnan(self.covariates.z).any(axis=0)
        if self.covariates.strata is not None:
            complete &= self.covariates.strata >= 0
        found: dict[bytes, tuple[np.ndarray, list[int]]] = {}
        for column, y in enumerate(self.responses.values()):
            present = complete & ~np.isnan(y)
            found.setdefault(present.tobytes(), (present, []))[1].append(column)
        return list(found.values())


def fit_block(
    x: np.ndarray,
    censoring: np.ndarray | None,
    places: np.ndarray,
    panel: Panel,
    report: Report | None = None,
) -> np.ndarray:
    """Records on (predictor, response), for the predictors at `places` in the panel."""
    records = np.full((len(x), len(panel.responses)), panel.blank)
    width, resampling = 1 + panel.joint, panel.options.method in BOOTSTRAPPED
    cells = records.size // width

    def fit_model(first: int) -> None:
        block = slice(first, first + width)
        flags = np.zeros(x[block].shape) if censoring is None else censoring[block]
        names = [panel.predictors[place] for place in places[block]]
        options = panel.options
        if panel.by_predictor:
            own = {key: each[names[0]] for key, each in panel.by_predictor.items()}
            options = replace(options, **own)
        samples = _samples(x[block], flags, names, panel)
        for done, (column, rows, sample, competing) in enumerate(samples, first * records.shape[1]):
            if report is not None and resampling:
                options = replace(options, report=lambda part, k=done: report((k + part) / cells))  # type: ignore[misc]
            response = list(panel.responses)[column]
            namesake = response in names or str(response) in panel.covariates.coding
            itself = namesake and any((term == sample.y).all() for term in (*sample.x, *sample.z))
            cell = ITSELF if itself else _regress(sample, options, competing)
            for k in range(width):
                _fill(records[first + k, column], cell, sample, k, rows, panel)

    # Short fits spend their time in Python, where threads only get in each other's way.
    worthwhile = not resampling and (x.shape[1] > 20_000 or panel.options.method == "likelihood")
    with serial_blas():
        models = in_threads(fit_model, range(0, len(x), width), worthwhile=worthwhile)
        for done, _ in enumerate(models, 1):
            if report is not None:
                report(done * width / len(x))
    return records


def _samples(
    x: np.ndarray, flags: np.ndarray, names: list[Any], panel: Panel
) -> Iterator[tuple[int, np.ndarray, Sample, int]]:
    x, responses = np.ascontiguousarray(x, np.float64), list(panel.responses.values())
    known = ~np.isnan(x).any(axis=0)
    censoring = (flags > 0).astype(np.int8, order="C") - (flags < 0)
    competing = (flags == COMPETING).any(axis=0)
    everyone = Sample(x, censoring, responses[0], panel.covariates.z, panel.covariates.strata)
    for present, columns in panel.patterns:
        rows = np.flatnonzero(present & known)
        sample = everyone if len(rows) == len(known) else everyone.take(rows)
        if np.isinf(sample.x).any():
            for name, values in zip(names, sample.x, strict=True):
                refuse_infinite(values, f"The predictor {shown(name)}", panel.subjects[rows])
        count = int(np.count_nonzero(competing[rows]))
        for column in columns:
            yield column, rows, sample.with_response(responses[column][rows]), count


def _regress(sample: Sample, options: Options, competing: int) -> Cell:
    """After a competing event the predictor has no value, so there is none to average over."""
    if not competing or options.method == "complete_case":
        return regress(sample, options)
    if options.method == "auto":
        cell = regress(sample, replace(options, method="complete_case"))
        return cell._replace(reason="The predictor has competing events.") if cell.fit else cell
    cell = regress(sample, options)
    caution = f"Treats {competing:,} competing events as independent censoring."
    return cell._replace(note=f"{cell.note} {caution}".strip())


def _fill(record: Any, cell: Cell, sample: Sample, k: int, rows: np.ndarray, panel: Panel) -> None:
    fit, complete, record["method"], record["reason"], record["note"] = cell
    record["n"], record["n_censored"] = len(rows), np.count_nonzero(sample.censoring[k])
    if panel.options.per_subject:
        record["predictor_value"][rows], record["censoring"][rows] = (
            sample.x[k],
            sample.censoring[k],
        )
        record["response_value"][rows] = sample.y
    if complete is not None:
        record["complete_case_coefficient"] = complete.coefficients
        record["complete_case_slope"] = complete.coefficients[k + 1]
        record["complete_case_se"] = complete.covariance[k + 1, k + 1] ** 0.5
    if fit is None:
        return
    record["slope"], record["slope_se"] = (
        fit.coefficients[k + 1],
        fit.covariance[k + 1, k + 1] ** 0.5,
    )
    record["coefficient"], record["covariance"] = fit.coefficients, fit.covariance
    record["term_mean"][0], record["term_mean"][1:] = 1.0, centre(sample)
    for name in EXTRAS.get(panel.options.method, ()):
        if name in fit.extras:
            record[name] = fit.extras[name]
    if panel.options.per_subject:
        mean = fit.conditional_mean[k]
        record["conditional_mean"][rows] = mean
        record["restricted_mean"][rows] = (
            mean if fit.restricted_mean is None else fit.restricted_mean[k]
        )
        share = 0.0 if fit.tail_share is None else fit.tail_share[k]
        record["tail_share"][rows] = np.where(np.isnan(fit.fitted), np.nan, share)
        record["fitted"][rows], record["residual"][rows] = fit.fitted, sample.y - fit.fitted
        record["weight"][rows] = fit.weight
