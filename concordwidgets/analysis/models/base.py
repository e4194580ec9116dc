"""The base model: what is known already, read from a dataset and fitted to one outcome."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.layout import (
    TIME_TO_EVENT,
    categories,
    covariate,
    covariate_names,
    entry_times,
)
from concordwidgets.data.messages import as_entered, quote, quote_all, unknown
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.likelihoods import (
    LeastSquares,
    Likelihood,
    Logistic,
    case_weights,
)
from concordwidgets.engine.models.risk import FollowUp
from concordwidgets.engine.models.terms import Covariate, Form
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

Names = str | Sequence[str] | None

COX, LOGISTIC, LEAST_SQUARES = "Cox", "logistic", "least squares"
MOST_CATEGORIES = 100
# An odds ratio fitted with an intercept for each stratum of m subjects is too large by about 1/m.
SUBJECTS_FOR_A_STRATUM = 30
STRATA_ALWAYS_ALLOWED = 5
# With fewer subjects, or fewer of either status, a covariate may match the outcome by chance.
FEWEST_FOR_A_COPY, FEWEST_OF_A_STATUS = 20, 5
MOST_STATUSES = 5


class Base:
    """The covariates or markers that `names` lists. `setting` is the option that listed them.

    `forms` says how some of them enter, besides those that are `categorical` or `linear`.
    """

    def __init__(
        self,
        data: xr.Dataset,
        names: Names,
        categorical: Names = None,
        linear: Names = None,
        setting: str = "base",
        forms: Mapping[str, Form] | None = None,
    ) -> None:
        self.setting = setting
        self.names = _name_list(setting, names)
        self.categorical = _name_list("categorical", categorical)
        self.linear = _name_list("linear", linear)
        for option, chosen in {"categorical": self.categorical, "linear": self.linear}.items():
            if others := [name for name in chosen if name not in self.names]:
                raise InputError(
                    f"{quote_all(others)} cannot be {option}, not being in the model.",
                    Remedy("add it", setting),
                )
        if both := [name for name in self.linear if name in self.categorical]:
            raise InputError(f"{quote_all(both)} cannot be both categorical and linear.")

        self.outcomes = data.get_index("outcome")
        self.response = data.variables["response"].values
        self.status = data.variables["event"].values
        self.timed = data.variables["kind"].values == TIME_TO_EVENT
        self.entry = entry_times(data)
        self.classes = [
            None if timed else _two_values(y)
            for y, timed in zip(self.response.T, self.timed, strict=True)
        ]
        asked = dict(forms or {}) | dict.fromkeys(self.linear, Form.LINE)
        asked |= dict.fromkeys(self.categorical, Form.CATEGORIES)
        self.covariates = [self._read(data, x, asked.get(x, Form.AUTO)) for x in self.names]
        self.markers = [name for name in self.names if name in data.get_index("biomarker")]
        self.limited = [each.name for each in self.covariates if each.side is not None]

    def model(self, outcome: int) -> str:
        """Name the kind of model that an outcome gets."""
        if self.timed[outcome]:
            return COX
        return LEAST_SQUARES if self.classes[outcome] is None else LOGISTIC

    def sample(
        self,
        outcome: int,
        weight: np.ndarray | None = None,
        stratum: np.ndarray | None = None,
        subjects: np.ndarray | slice = slice(None),
        until: float = np.inf,
        cause: int = EVENT,
    ) -> Sample:
        """Select those of `subjects` who have the outcome, the base and a weight above zero.

        `weight`, `stratum` and the sample's numbers run over `subjects`. A time to event is
        censored at `until`, and its likelihood is that of the events of one `cause`.
        """
        present = ~np.isnan(self.response[subjects, outcome])
        for each in self.covariates:
            present &= each.codes[subjects] >= 0
        rows = np.flatnonzero(present if weight is None else present & (weight > 0))
        chosen = rows if isinstance(subjects, slice) else subjects[rows]
        y, status, entry = self.follow_up(outcome, chosen)
        weight = np.ones(len(rows)) if weight is None else case_weights(weight[rows])
        covariates = [each.among(chosen) for each in self.covariates]
        for each in covariates:
            self._refuse_the_outcome(each, outcome, y, status == EVENT)
        if stratum is not None:
            stratum = np.unique(stratum[rows], return_inverse=True)[1]
            covariates = [each for each in covariates if not _determines(stratum, each.codes)]

        likelihood: Likelihood
        if self.timed[outcome]:
            event = (status == cause) & (y <= until)
            return Sample(Cox.of(y, event, weight, stratum, entry), covariates, rows)
        if classes := self.classes[outcome]:
            y = (y == classes[1]).astype(np.float64)
            likelihood = Logistic(y, weight)
        else:
            if np.isinf(y).any():
                raise InputError(
                    f"Outcome {quote(self.outcomes[outcome])} has infinite values, which least "
                    "squares cannot fit."
                )
            likelihood = LeastSquares(y, weight, float(y.var() if len(y) else 0) or 1.0)
        sample = Sample(likelihood, covariates, rows)
        if stratum is None or not stratum.any():
            return sample
        return _within_strata(sample, y, stratum, quote(self.outcomes[outcome]))

    def follow_up(self, outcome: int, subjects: np.ndarray, until: float = np.inf) -> FollowUp:
        """Give these subjects' times and statuses. A time to event is censored at `until`."""
        time, status = self.response[subjects, outcome], self.status[subjects, outcome]
        entry = self.entry[outcome]
        if entry is not None:
            entry = np.nan_to_num(entry[subjects], nan=-np.inf)
        if self.timed[outcome] and until < np.inf:
            time, status = np.minimum(time, until), np.where(time > until, CENSORED, status)
        return FollowUp(time, status, entry)

    def causes(self, outcome: int) -> list[int]:
        """List the kinds of event that get a model each."""
        competes = self.timed[outcome] and (self.status[:, outcome] == COMPETING).any()
        return [EVENT, COMPETING] if competes else [EVENT]

    def _read(self, data: xr.Dataset, name: str, form: Form) -> Covariate:
        if name in self.outcomes:
            raise InputError(
                f"The model holds {name!r}, which is an outcome.",
                Remedy("take it out", self.setting),
            )
        each = read_covariate(data, name, form)
        if each.categorical and len(each.values) > MOST_CATEGORIES:
            raise InputError(
                f"{name!r} has {len(each.values):,} categories, and a model takes at most "
                f"{MOST_CATEGORIES}.",
                Remedy("merge some of them"),
                Remedy("compare only within them", "strata"),
            )
        return each

    def _refuse_the_outcome(
        self, each: Covariate, outcome: int, y: np.ndarray, event: np.ndarray
    ) -> None:
        """Refuse a copy of the outcome under another name or unit, or the column of its status."""
        if len(y) < FEWEST_FOR_A_COPY or y.min() == y.max():
            return
        by_code = np.full(len(each.values), np.nan)
        by_code[each.codes] = y
        steps = np.diff(by_code[~np.isnan(by_code)])
        copied = (steps > 0).all() or (steps < 0).all()
        copied = copied and (by_code[each.codes] == y).all()
        is_mixed = FEWEST_OF_A_STATUS <= event.sum() < len(y) - FEWEST_OF_A_STATUS
        may_be_status = is_mixed and len(each.values) <= MOST_STATUSES
        if copied or (may_be_status and _determines(each.codes, event)):
            raise InputError(
                f"The model holds {each.name!r}, which repeats the outcome "
                f"{quote(self.outcomes[outcome])}.",
                Remedy("take it out", self.setting),
            )


def _name_list(setting: str, names: Names) -> list[str]:
    listing = as_list(names)
    if not all(isinstance(name, str) for name in listing):
        raise TypeError(f"{setting} takes names. To make a covariate, use data.assign_coords(...).")
    return list(dict.fromkeys(map(str, listing)))


def read_covariate(data: xr.Dataset, name: str, form: Form = Form.AUTO) -> Covariate:
    """Read a covariate, or else a marker with its limits. Dates become days."""
    covariates, markers, side = covariate_names(data), data.get_index("biomarker"), None
    if name in covariates:
        column = covariate(data, name)
    elif name in markers:
        column = data.variables["marker"][:, markers.get_loc(name)].values
        if "marker_censoring" in data.variables:
            flags = np.nan_to_num(
                data.variables["marker_censoring"][:, markers.get_loc(name)].values
            )
            side = flags.astype(np.int8) if flags.any() else None
    else:
        raise unknown("covariate or marker", name, [*covariates, *markers])
    if column.dtype.kind in "mM":
        column = (column - column.dtype.type(0, "D")) / np.timedelta64(1, "D")
    # Numbers and Booleans become objects beside a missing value, or in `where`.
    elif column.dtype == object and any(isinstance(value, str) for value in pd.unique(column)):
        if form not in (Form.AUTO, Form.CATEGORIES):
            raise InputError(f"{name!r} holds text, so it cannot enter as a straight line.")
        found = categories(data, name)
        levels = np.array([str(as_entered(level)) for level in found.categories], object)
        return Covariate(name, levels, found.codes.astype(np.intp), Form.CATEGORIES)

    column = column.astype(np.float64)
    if (infinite := np.isinf(column)).any():
        subjects = quote_all(data["subject"].values[infinite])
        raise InputError(f"{name!r} is infinite for subjects {subjects}, so it cannot be fitted.")
    if form == Form.LOG2 and (column <= 0).any():
        subjects = quote_all(data["subject"].values[column <= 0])
        raise InputError(
            f"{name!r} is not above zero for subjects {subjects}, so it has no logarithm.",
            Remedy("enter it in another form", "transform"),
        )
    return Covariate.of(name, column, form, side)


def _two_values(y: np.ndarray) -> tuple[float, float] | None:
    """Find the no and the yes of an outcome, if it has just two values."""
    low, high = np.fmin.reduce(y), np.fmax.reduce(y)
    return (low, high) if low < high and not ((y > low) & (y < high)).any() else None


def _determines(codes: np.ndarray, values: np.ndarray) -> bool:
    """Whether rows with the same code always have the same value."""
    by_code = np.zeros(codes.max(initial=0) + 1, values.dtype)
    by_code[codes] = values
    return bool((by_code[codes] == values).all())


def _within_strata(sample: Sample, y: np.ndarray, stratum: np.ndarray, outcome: str) -> Sample:
    """Give each stratum an intercept, or condition on it if the strata are matched sets."""
    likelihood, size = sample.likelihood, np.bincount(stratum)
    most = MOST_CATEGORIES
    informative = np.ones(len(size), np.bool_)
    if isinstance(likelihood, Logistic):
        cases = np.bincount(stratum, y)
        if cases.max() == 1:  # The conditional likelihood is then Cox's, with one time for all.
            matched = Cox.of(np.ones(len(y)), y, likelihood.weight, stratum, efron=False)
            return Sample(matched, sample.covariates, sample.subjects)
        informative = (cases > 0) & (cases < size)
        most = min(
            most, max(STRATA_ALWAYS_ALLOWED, size[informative].sum() // SUBJECTS_FOR_A_STRATUM)
        )
    if informative.sum() > most:
        raise InputError(
            f"The model of outcome {outcome} can give an intercept to at most {most} strata of "
            f"these subjects, and there are {informative.sum():,}.",
            Remedy("use fewer and larger strata", "strata"),
            Remedy("treat them as clusters", "cluster"),
        )
    strata = Covariate("the strata", np.arange(len(size)), stratum, Form.CATEGORIES)
    sample = Sample(likelihood, [*sample.covariates, strata], sample.subjects)
    return sample.among(np.flatnonzero(informative[stratum]))
