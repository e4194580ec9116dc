"""The subjects of one group or period under one hazard, and the models fitted to them."""

from dataclasses import replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.regression.censoring import find_censoring_predictor
from concordwidgets.analysis.regression.effects import Model
from concordwidgets.analysis.regression.plan import Plan
from concordwidgets.analysis.regression.rows import Variable
from concordwidgets.engine.models.fit import Sample, fit, fit_base, hold_categories
from concordwidgets.engine.models.likelihoods import Logistic, count_events
from concordwidgets.engine.models.risk import FollowUp
from concordwidgets.engine.models.terms import FULL, Covariate, Term
from concordwidgets.engine.models.time_trend import restrict_to_period
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.status import COMPETING

LATE_ENTRY = "Fine and Gray's model cannot allow for delayed entry."
PREDICTS_CENSORING = (
    "Fine and Gray's model is left out: {} predicts censoring, which biases it. Let censoring "
    "depend on the cause of that, such as classes of the year of entry."
)
TOO_SMALL = f"Left out: fewer than {FEWEST_TO_NAME} subjects here have the outcome and the terms."
FEWER_TERMS = "Leave a term out, or merge categories."


class Hazard(StrEnum):
    """Whose hazard a model describes. Each value begins the names of that model's variables."""

    EVENT = ""  # and the one model of any outcome without competing events
    COMPETING = "competing_"
    SUBDISTRIBUTION = "fine_gray_"


class Place(NamedTuple):
    """Where some numbers belong in the result. None is a dimension that they do not have."""

    hazard: Hazard
    outcome: int
    fit: int | None = None
    group: int | None = None
    subgroup: int | None = None
    period: int | None = None


class Cohort:
    """Some subjects with the likelihood of one hazard, and the models that were fitted to them."""

    def __init__(
        self,
        plan: Plan,
        place: Place,
        sample: Sample,
        subjects: np.ndarray,
        follow_up: FollowUp,
        whole: "Cohort | None" = None,
    ) -> None:
        """`whole` is the cohort with all of the follow-up, if this is one period of it."""
        self.whole = whole
        self.plan, self.place, self.sample = plan, place, sample
        self.subjects, self.follow_up = subjects, follow_up  # by row of the sample
        self.sampling = plan.sampling.of(subjects)
        self.events = count_events(sample.likelihood)
        self._is_too_small = len(subjects) < FEWEST_TO_NAME  # Their counts could single them out.
        self._models: dict[tuple[str, ...], Model | str] = {}

    def in_period(self, period: int, start: float, end: float) -> "Cohort":
        """Keep the events in (start, end], and the subjects who are in their risk sets."""
        time, status, entry = self.follow_up
        at_risk = time > start if entry is None else (time > start) & (entry < end)
        if self.place.hazard == Hazard.SUBDISTRIBUTION:
            at_risk |= status == COMPETING
        rows = np.flatnonzero(at_risk)
        sample = self.sample.among(rows)
        assert isinstance(sample.likelihood, Cox)
        sample = replace(sample, likelihood=restrict_to_period(sample.likelihood, start, end))
        follow_up = FollowUp(time[rows], status[rows], None if entry is None else entry[rows])
        place = self.place._replace(period=period)
        return Cohort(self.plan, place, sample, self.subjects[rows], follow_up, whole=self)

    def model(self, names: tuple[str, ...]) -> Model | str:
        """Give the model of these variables, or the reason why there is none."""
        if names not in self._models:
            self._models[names] = self._fit_or_explain(names)
        return self._models[names]

    def _fit_or_explain(self, names: tuple[str, ...]) -> Model | str:
        if self._is_too_small:
            return TOO_SMALL
        if self.place.hazard != Hazard.SUBDISTRIBUTION:
            return self._fit(names)
        if self.follow_up.entry is not None:
            return LATE_ENTRY
        if self.whole:  # A period has the weights of the whole follow-up, and so their faults.
            return why if isinstance(why := self.whole.model(names), str) else self._fit(names)
        if isinstance(model := self._fit(names), str):
            return model
        variables = [self.plan.variables[name] for name in names]
        culprit = find_censoring_predictor(model, variables, self.follow_up)
        return PREDICTS_CENSORING.format(repr(culprit)) if culprit else model

    def _fit(self, names: tuple[str, ...]) -> Model | str:
        left_out = self.plan.variables.keys() - names  # The strata may have a covariate too.
        kept = [each for each in self.sample.covariates if each.name not in left_out]
        sample, key = replace(self.sample, covariates=kept), (self.place, *(x.name for x in kept))
        try:
            if key in self.plan.codings:
                return self.fit_terms(sample, self.plan.codings[key])
            terms, found = fit_base(sample, may_separate=True)
            self.plan.codings[key] = terms
            return Model(sample, terms, hold_categories(found), self.sampling, self.plan.rule)
        except NoFit as failure:
            fewer_would_do = len(names) > 1 and self.events >= FULL.fewest_events
            return f"{failure} {FEWER_TERMS}" if fewer_would_do else str(failure)

    def fit_terms(self, sample: Sample, terms: list[Term]) -> Model:
        """Fit terms that are coded already, or raise NoFit."""
        columns, names = sample.columns(terms), sample.names(terms)
        found = hold_categories(fit(sample.likelihood, columns, names, may_separate=True))
        return Model(sample, terms, found, self.sampling, self.plan.rule)

    def counts(self) -> dict[str, Any]:
        """Count the subjects and events, in all and in each category that may be shown."""
        likelihood, plan = self.sample.likelihood, self.plan
        if self._is_too_small:
            return {"n": 0.0, "events": np.nan}
        if isinstance(likelihood, Cox):
            events = likelihood.observed > 0
        elif isinstance(likelihood, Logistic):
            events = likelihood.y > 0
        else:
            events = np.full(len(self.subjects), np.nan)
        by_term = np.full((2, plan.rows), np.nan)
        for each in self.sample.covariates:
            if (variable := plan.variables.get(each.name)) and variable.levels:
                by_term[:, variable.rows] = _count_categories(each, variable, events)
        totals = {"n": float(len(self.subjects)), "events": float(events.sum())}
        return totals | {"category_n": by_term[0], "category_events": by_term[1]}


def _count_categories(given: Covariate, variable: Variable, events: np.ndarray) -> np.ndarray:
    """Give each category's subjects and events, or NaN where that would tell of too few people."""
    members = np.array([(given.values == level)[given.codes] for level in variable.levels])
    counts = np.array([members.sum(axis=1), members @ events.astype(np.float64)])
    counts[:, counts[0] < FEWEST_TO_NAME] = np.nan
    # The total less the other categories would give the events of those few.
    if 0 < len(events) - np.nansum(counts[0]) < FEWEST_TO_NAME <= np.nansum(counts[0]):
        counts[1, np.nanargmin(counts[0])] = np.nan
    return counts
