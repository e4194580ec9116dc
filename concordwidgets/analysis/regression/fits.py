"""All the fits of one outcome: for each kind of hazard, group, period and subgroup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import Base
from concordwidgets.analysis.regression.censoring import find_censoring_predictor
from concordwidgets.analysis.regression.effects import Effects, Model
from concordwidgets.analysis.regression.plan import Plan
from concordwidgets.analysis.regression.rows import CURVE_SHARES, Shown, Variable
from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.models.fit import Sample, fit, fit_base, hold_categories
from concordwidgets.engine.models.interaction import interaction_tests, learn_interaction_term
from concordwidgets.engine.models.likelihoods import LeastSquares, Logistic, count_events
from concordwidgets.engine.models.risk import FollowUp
from concordwidgets.engine.models.terms import (
    FEWEST_TO_NAME,
    FULL,
    Covariate,
    Form,
    Term,
    learn_term,
    private_quantiles,
    straighten,
)
from concordwidgets.engine.models.time_trend import TimeTrend, restrict_to_period
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Progress, ticking
from concordwidgets.runtime.status import COMPETING, EVENT
from concordwidgets.runtime.threads import serial_blas

LATE_ENTRY = "Fine and Gray's model cannot allow for delayed entry."
PREDICTS_CENSORING = (
    "Fine and Gray's model is left out: {} predicts censoring, which biases it. Let censoring "
    "depend on the cause of that, such as classes of the year of entry."
)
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


Found = dict[Place, dict[str, Any]]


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
        is_subdistribution = self.place.hazard == Hazard.SUBDISTRIBUTION
        if is_subdistribution and self.follow_up.entry is not None:
            return LATE_ENTRY
        if is_subdistribution and self.whole and isinstance(why := self.whole.model(names), str):
            return why
        # A covariate that is not a variable holds the intercepts of the strata.
        kept = [
            x
            for x in self.sample.covariates
            if x.name in names or x.name not in self.plan.variables
        ]
        sample, key = replace(self.sample, covariates=kept), (self.place, *(x.name for x in kept))
        try:
            if key in self.plan.codings:
                model = self.fit_terms(sample, self.plan.codings[key])
            else:
                terms, found = fit_base(sample, may_separate=True)
                self.plan.codings[key] = terms
                model = Model(sample, terms, hold_categories(found), self.sampling, self.plan.rule)
        except NoFit as failure:
            remedy = FEWER_TERMS if len(names) > 1 and self._has_events() else ""
            return f"{failure} {remedy}".strip()
        variables = [self.plan.variables[name] for name in names]
        if (
            is_subdistribution
            and not self.whole
            and (name := find_censoring_predictor(model, variables, self.follow_up))
        ):
            return PREDICTS_CENSORING.format(repr(name))
        return model

    def fit_terms(self, sample: Sample, terms: list[Term]) -> Model:
        """Fit terms that are coded already, or raise NoFit."""
        columns, names = sample.columns(terms), sample.names(terms)
        found = hold_categories(fit(sample.likelihood, columns, names, may_separate=True))
        return Model(sample, terms, found, self.sampling, self.plan.rule)

    def _has_events(self) -> bool:
        """Whether there are enough for a model with fewer terms."""
        return count_events(self.sample.likelihood) >= FULL.fewest_events

    def counts(self) -> dict[str, Any]:
        """Count the subjects and events, in all and in each category that may be shown."""
        likelihood, plan = self.sample.likelihood, self.plan
        if isinstance(likelihood, LeastSquares):
            events = np.full(len(self.subjects), np.nan)
        else:
            events = (likelihood.y if isinstance(likelihood, Logistic) else likelihood.observed) > 0
        by_term = np.full((2, plan.rows), np.nan)
        for each in self.sample.covariates:
            if variable := plan.variables.get(each.name):
                for row, level in enumerate(variable.levels, variable.first_row):
                    members = (each.values == level)[each.codes]
                    if members.sum() >= FEWEST_TO_NAME:
                        by_term[:, row] = members.sum(), events[members].sum()
        totals = {"n": float(len(self.subjects)), "events": float(events.sum())}
        return totals | {"category_n": by_term[0], "category_events": by_term[1]}


class OutcomeFits:
    """Fits one outcome of one dataset."""

    def __init__(self, plan: Plan, base: Base, outcome: int) -> None:
        self.plan, self.base, self.outcome, self.until = plan, base, outcome, plan.until[outcome]
        self.everyone = base.sample(outcome, plan.sampling.weight, plan.stratum, until=self.until)
        # All groups share one scale, so a normal score is that among all the outcome's subjects.
        self.scores = {
            each.name: learn_term(each._replace(form=Form.NORMAL), self.everyone.likelihood.weight)
            for each in self.everyone.covariates
            if len(each.codes) and self._is_shown(each.name, Shown.NORMAL_SCORE)
        }
        self.found: Found = {}

    def _is_shown(self, name: str, *ways: Shown) -> bool:
        return name in self.plan.variables and self.plan.variables[name].shown in ways

    def run(self) -> Found:
        """Fit every model that the plan asks for."""
        plan = self.plan
        status = self.base.follow_up(self.outcome, self.everyone.subjects, self.until).status
        competes = self.base.timed[self.outcome] and (status == COMPETING).any()
        for hazard in list(Hazard) if competes else [Hazard.EVENT]:
            place = Place(hazard, self.outcome)
            if plan.groups is None:
                cohorts = [self._select(place, None)]
            else:
                cohorts = [
                    self._select(place._replace(group=k), x)
                    for k, x in enumerate(plan.groups.values())
                ]
                self._compare(cohorts, list(plan.variables), [place])
            for cohort in cohorts:
                self._describe(cohort)
                self._describe_periods(cohort)
            for factor in plan.subgroups.by_factor():
                self._describe_subgroups(place, factor)
        return self.found

    def _select(self, place: Place, members: np.ndarray | None) -> Cohort:
        """Form the likelihood of the `members`, or of everyone, for the hazard of this place."""
        plan, chosen = self.plan, slice(None) if members is None else members
        sample = self.everyone
        if members is not None or place.hazard == Hazard.COMPETING:
            weight, stratum = (
                None if x is None else x[chosen] for x in (plan.sampling.weight, plan.stratum)
            )
            cause = COMPETING if place.hazard == Hazard.COMPETING else EVENT
            sample = self.base.sample(self.outcome, weight, stratum, chosen, self.until, cause)
        subjects = sample.subjects if members is None else members[sample.subjects]
        follow_up, likelihood = (
            self.base.follow_up(self.outcome, subjects, self.until),
            sample.likelihood,
        )
        if place.hazard == Hazard.SUBDISTRIBUTION and len(subjects):
            assert isinstance(likelihood, Cox)
            group = None if plan.censoring_group is None else plan.censoring_group[subjects]
            likelihood = likelihood.as_fine_gray(follow_up.time, follow_up.status, group)
        covariates = [self._on_shared_scale(each) for each in sample.covariates]
        return Cohort(
            plan, place, Sample(likelihood, covariates, sample.subjects), subjects, follow_up
        )

    def _on_shared_scale(self, given: Covariate) -> Covariate:
        if (term := self.scores.get(given.name)) is None or not term.width:
            return given
        return Covariate.of(given.name, term.columns(given)[0], Form.LINE)

    def _each_variable(
        self, cohort: Cohort, names: Sequence[str]
    ) -> Iterator[tuple[Effects, Model, Variable]]:
        """Estimate these variables in each fit, and yield those that have a model for more."""
        for number, models in enumerate(self.plan.asked.fits.values()):
            effects = Effects(self.plan.rows)
            for held in models:
                for variable in [self.plan.variables[name] for name in held if name in names]:
                    if isinstance(model := cohort.model(held), str):
                        effects.note[variable.rows] = model
                    else:
                        effects.add_estimates(model, variable)
                        yield effects, model, variable
            self.found[cohort.place._replace(fit=number)] = effects.found()

    def _describe(self, cohort: Cohort) -> None:
        """Give every estimate, test and curve of the main fits."""
        self.found[cohort.place] = cohort.counts()
        likelihood, trend = cohort.sample.likelihood, None
        if (
            self.base.timed[self.outcome]
            and isinstance(likelihood, Cox)
            and likelihood.observed.any()
        ):
            trend, is_event = TimeTrend(likelihood), likelihood.observed > 0
            if is_event.sum() >= FULL.fewest_events:
                times = private_quantiles(cohort.follow_up.time[is_event], CURVE_SHARES)
                self.found[cohort.place]["trend_time"] = times
        for effects, model, variable in self._each_variable(cohort, list(self.plan.variables)):
            effects.add_tests(model, variable)
            effects.add_curve(model, variable)
            if trend and trend.varies:
                effects.add_time_trend(model, variable, trend, times)

    def _describe_periods(self, whole: Cohort) -> None:
        if not (cuts := self.plan.periods[self.outcome]):
            return
        for period, (start, end) in enumerate(pairwise([-np.inf, *cuts, np.inf])):
            cohort = whole.in_period(period, start, end)
            self.found[cohort.place] = cohort.counts()
            for effects, model, variable in self._each_variable(cohort, list(self.plan.variables)):
                effects.add_tests(model, variable)

    def _describe_subgroups(self, place: Place, factor: Mapping[int, np.ndarray]) -> None:
        """Give the first variable's effect in each subgroup of one factor, and compare them."""
        cohorts = [self._select(place._replace(subgroup=k), x) for k, x in factor.items()]
        first = list(self.plan.variables)[:1]
        for cohort in cohorts:
            self.found[cohort.place] = cohort.counts()
            for effects, model, variable in self._each_variable(cohort, first):
                effects.add_tests(model, variable)
        self._compare(cohorts, first, [cohort.place for cohort in cohorts])

    def _compare(self, cohorts: list[Cohort], names: Sequence[str], places: list[Place]) -> None:
        """Test each variable's interaction with the cohorts, and note it at each of the places."""
        for number, models in enumerate(self.plan.asked.fits.values()):
            tests = {}
            for held in models:
                for name in [name for name in held if name in names]:
                    if found := self._test_interaction(cohorts, held, self.plan.variables[name]):
                        tests[name] = found
            for place in places:
                self.found.setdefault(place._replace(fit=number), {})["interaction"] = tests

    def _test_interaction(
        self, cohorts: list[Cohort], held: tuple[str, ...], variable: Variable
    ) -> list[JointTest]:
        models = {
            cohort: model
            for cohort in cohorts
            if isinstance(model := cohort.model(held), Model) and model.term(variable.name)
        }
        if len(models) < 2:
            return []
        sampling = self.plan.sampling.of(np.concatenate([each.subjects for each in models]))
        if not self._is_shown(variable.name, Shown.CATEGORIES, Shown.TWO_VALUES):
            curve = self._interaction_term(variable.name)
            for term in (curve, *straighten([curve])) if curve.grid else ():
                try:
                    errors = [_refit_with(term, *each) for each in models.items()]
                except NoFit:  # Where one group cannot bend, all are compared as lines.
                    continue
                return interaction_tests(errors, term.width - 1, sampling)
        compared = slice(1 if variable.levels else 0, None)
        errors = [model.errors(model.contrasts(variable)[0][compared]) for model in models.values()]
        return interaction_tests(errors, 0, sampling)

    def _interaction_term(self, name: str) -> Term:
        if (key := (self.outcome, name)) not in self.plan.codings:
            given = next(each for each in self.everyone.covariates if each.name == name)
            weight = self.everyone.likelihood.weight
            self.plan.codings[key] = [learn_interaction_term(self._on_shared_scale(given), weight)]
        return self.plan.codings[key][0]


def _refit_with(term: Term, cohort: Cohort, model: Model) -> Errors:
    """Estimate the columns of `term`, which replaces the model's own coding of that variable."""
    terms = [term if each.name == term.name else each for each in model.terms]
    refit = cohort.fit_terms(model.sample, terms)
    if (own := refit.selector(term.name))[:, refit.fit.infinite].any():
        raise NoFit("The curve is separated.")
    return refit.errors(own)


def fit_dataset(plan: Plan, data: xr.Dataset, progress: Progress = False) -> Found:
    """Fit every outcome of one dataset, or of one imputation."""
    base = Base(data, plan.asked.names, setting="terms", forms=plan.asked.forms)
    base.covariates = [plan.variables[each.name].recode(each) for each in base.covariates]
    found: Found = {}
    with ticking(progress, "Regression", len(base.outcomes)) as tick, serial_blas():
        for outcome in range(len(base.outcomes)):
            found |= OutcomeFits(plan, base, outcome).run()
            tick(1)
    return found
