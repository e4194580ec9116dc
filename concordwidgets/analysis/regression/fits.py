"""All the fits of one outcome: for each kind of hazard, group, period and subgroup."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import Base
from concordwidgets.analysis.regression.cohort import Cohort, Hazard, Place
from concordwidgets.analysis.regression.effects import Effects, Model
from concordwidgets.analysis.regression.plan import Plan
from concordwidgets.analysis.regression.rows import CURVE_SHARES, Shown, Variable
from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.interaction import interaction_tests, learn_interaction_term
from concordwidgets.engine.models.terms import (
    FULL,
    Covariate,
    Form,
    Term,
    learn_term,
    straighten,
)
from concordwidgets.engine.models.time_trend import TimeTrend
from concordwidgets.engine.privacy import private_quantiles
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit
from concordwidgets.runtime.progress import Progress, track_steps
from concordwidgets.runtime.status import COMPETING, EVENT
from concordwidgets.runtime.threads import serial_blas

Found = dict[Place, dict[str, Any]]


class OutcomeFits:
    """Fits one outcome of one dataset."""

    def __init__(self, plan: Plan, base: Base, outcome: int) -> None:
        self.plan, self.base, self.outcome, self.until = plan, base, outcome, plan.until[outcome]
        self.everyone = base.sample(outcome, plan.sampling.weight, plan.stratum, until=self.until)
        # All groups share one scale, so a normal score is that among all the outcome's subjects.
        ranked = [x.name for x in plan.variables.values() if x.shown == Shown.NORMAL_SCORE]
        self.scores = {
            each.name: learn_term(each._replace(form=Form.NORMAL), self.everyone.likelihood.weight)
            for each in self.everyone.covariates
            if each.name in ranked and len(each.codes)
        }
        self.found: Found = {}

    def run(self) -> Found:
        """Fit every model that the plan asks for."""
        status = self.base.follow_up(self.outcome, self.everyone.subjects, self.until).status
        competes = self.base.timed[self.outcome] and (status == COMPETING).any()
        for hazard in list(Hazard) if competes else [Hazard.EVENT]:
            self._fit_groups(Place(hazard, self.outcome))
            self._fit_subgroups(Place(hazard, self.outcome))
        return self.found

    def _fit_groups(self, place: Place) -> None:
        """Fit every term to each group, or else to everyone, over all follow-up and by period."""
        names, cuts = list(self.plan.variables), self.plan.periods[self.outcome]
        if self.plan.groups is None:
            cohorts = [self._select(place, None)]
        else:
            groups = enumerate(self.plan.groups.values())
            cohorts = [self._select(place._replace(group=k), members) for k, members in groups]
            self._compare(cohorts, names, [place])
        for cohort in cohorts:
            self._describe(cohort, names, with_curves=True)
            for period, ends in enumerate(pairwise([-np.inf, *cuts, np.inf]) if cuts else []):
                self._describe(cohort.in_period(period, *ends), names)

    def _fit_subgroups(self, place: Place) -> None:
        """Give the first variable's effect in each subgroup, and compare those of each factor."""
        first = list(self.plan.variables)[:1]
        for factor in self.plan.subgroups.by_factor():
            cohorts = [self._select(place._replace(subgroup=k), x) for k, x in factor.items()]
            for cohort in cohorts:
                self._describe(cohort, first)
            self._compare(cohorts, first, [cohort.place for cohort in cohorts])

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
        follow_up = self.base.follow_up(self.outcome, subjects, self.until)
        likelihood = sample.likelihood
        if place.hazard == Hazard.SUBDISTRIBUTION and len(subjects):
            assert isinstance(likelihood, Cox)
            group = None if plan.censoring_group is None else plan.censoring_group[subjects]
            likelihood = likelihood.as_fine_gray(follow_up.time, follow_up.status, group)
        covariates = [self._on_shared_scale(each) for each in sample.covariates]
        sample = Sample(likelihood, covariates, sample.subjects)
        return Cohort(plan, place, sample, subjects, follow_up)

    def _on_shared_scale(self, given: Covariate) -> Covariate:
        if (term := self.scores.get(given.name)) is None or not term.width:
            return given
        return Covariate.of(given.name, term.columns(given)[0], Form.LINE)

    def _describe(self, cohort: Cohort, names: Sequence[str], with_curves: bool = False) -> None:
        """Count the cohort, and estimate and test these variables in each fit."""
        self.found[cohort.place], trend = cohort.counts(), None
        if with_curves and self.base.timed[self.outcome] and cohort.events >= FULL.fewest_events:
            cox = cohort.sample.likelihood
            assert isinstance(cox, Cox)
            times = private_quantiles(cohort.follow_up.time[cox.observed > 0], CURVE_SHARES)
            self.found[cohort.place]["trend_time"], trend = times, TimeTrend(cox)
        for number, models in enumerate(self.plan.asked.fits.values()):
            effects = Effects(self.plan.rows)
            for held, variable in self._pair_up(models, names):
                if isinstance(model := cohort.model(held), str):
                    effects.note[variable.rows] = model
                    continue
                effects.add_estimates(model, variable)
                effects.add_tests(model, variable)
                if with_curves:
                    effects.add_curve(model, variable)
                if trend and trend.varies:
                    effects.add_time_trend(model, variable, trend, times)
            self.found[cohort.place._replace(fit=number)] = effects.found()

    def _compare(self, cohorts: list[Cohort], names: Sequence[str], places: list[Place]) -> None:
        """Test each variable's interaction with the cohorts, and note it at each of the places."""
        for number, models in enumerate(self.plan.asked.fits.values()):
            tests = {}
            for held, variable in self._pair_up(models, names):
                if found := _compare_cohorts(cohorts, held, variable, self._shared_curve(variable)):
                    tests[variable.name] = found
            for place in places:
                self.found.setdefault(place._replace(fit=number), {})["interaction"] = tests

    def _pair_up(
        self, models: Sequence[tuple[str, ...]], names: Sequence[str]
    ) -> list[tuple[tuple[str, ...], Variable]]:
        """List each of the named variables with the one of a fit's models that holds it."""
        variables = self.plan.variables
        return [(held, variables[name]) for held in models for name in held if name in names]

    def _shared_curve(self, variable: Variable) -> Term | None:
        """Code a number for the test of interaction, from the subjects of all the groups."""
        own = [each for each in self.everyone.covariates if each.name == variable.name]
        if (
            variable.shown in (Shown.CATEGORIES, Shown.TWO_VALUES)
            or not own
            or not len(own[0].codes)
        ):
            return None
        if (key := (self.outcome, variable.name)) not in self.plan.codings:
            scaled, weight = self._on_shared_scale(own[0]), self.everyone.likelihood.weight
            self.plan.codings[key] = [learn_interaction_term(scaled, weight)]
        return self.plan.codings[key][0]


def fit_dataset(plan: Plan, data: xr.Dataset, progress: Progress = False) -> Found:
    """Fit every outcome of one dataset, or of one imputation."""
    base = Base(data, plan.asked.names, setting="terms", forms=plan.asked.forms)
    base.covariates = [plan.variables[each.name].recode(each) for each in base.covariates]
    found: Found = {}
    with track_steps(progress, "Regression", len(base.outcomes)) as tick, serial_blas():
        for outcome in range(len(base.outcomes)):
            found |= OutcomeFits(plan, base, outcome).run()
            tick(1)
    return found


def _compare_cohorts(
    cohorts: Sequence[Cohort], held: tuple[str, ...], variable: Variable, curve: Term | None
) -> list[JointTest]:
    """Test whether a variable's effect differs between the cohorts' fits of the model `held`.

    `curve` is the coding that a number takes for this test. Without one, its rows are compared.
    """
    models = {
        cohort: model
        for cohort in cohorts
        if isinstance(model := cohort.model(held), Model) and model.term(variable.name)
    }
    if len(models) < 2:
        return []
    sampling = cohorts[0].plan.sampling.of(np.concatenate([each.subjects for each in models]))
    for term in (curve, *straighten([curve])) if curve and curve.grid else ():
        try:
            errors = [_refit_with(term, *each) for each in models.items()]
        except NoFit:  # Where one cohort cannot bend, all are compared as lines.
            continue
        return interaction_tests(errors, term.width - 1, sampling)
    compared = slice(1 if variable.levels else 0, None)  # A reference category has no contrast.
    errors = [x.errors(x.contrasts(variable)[0][compared], jointly=True) for x in models.values()]
    return interaction_tests(errors, 0, sampling)


def _refit_with(term: Term, cohort: Cohort, model: Model) -> Errors:
    """Estimate the columns of `term`, which replaces the model's own coding of that variable."""
    terms = [term if each.name == term.name else each for each in model.terms]
    refit = cohort.fit_terms(model.sample, terms)
    if (own := refit.selector(term.name))[:, refit.fit.infinite].any():
        raise NoFit("The curve is separated.")
    return refit.errors(own, jointly=True)
