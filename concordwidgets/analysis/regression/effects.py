"""Reading a fitted model: each row's estimate, each variable's tests, and the curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import null_space

from concordwidgets.analysis.regression.rows import CURVE_SHARES, MEDIAN_POINT, Shown, Variable
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate, JointTest
from concordwidgets.engine.models.errors import Errors, estimate_errors, has_design
from concordwidgets.engine.models.fit import Fit, Sample
from concordwidgets.engine.models.likelihoods import LeastSquares, count_events
from concordwidgets.engine.models.terms import Covariate, Term
from concordwidgets.engine.models.time_trend import TimeTrend
from concordwidgets.engine.privacy import FEWEST_TO_NAME

EVENTS_FOR_A_COEFFICIENT = 5  # Vittinghoff and McCulloch (2007), Am J Epidemiol 165, 710-718
LONGEST_STEP = 10  # of a line, in multiples of the range of its values

CONSTANT = "It does not vary among the subjects who are compared."
TOO_RARE = f"Not shown: it rests on fewer than {FEWEST_TO_NAME} subjects."
RARE_REFERENCE = (
    f"The reference category has fewer than {FEWEST_TO_NAME} subjects here. Choose another."
)
SEPARATED = (
    "No finite estimate: one of the two categories has no events, or only events. Merge it with "
    "another."
)
OUT_OF_RANGE = "The two values that are compared are not both within the range of these subjects."
LONG_STEP = (
    "This step is far longer than the range of the values. Give the effect per a shorter one."
)
FEW_CLUSTERS = "No standard error: these subjects lie in too few clusters."


@dataclass(frozen=True)
class Model:
    """A fit, with the subjects, the coding and the design behind it."""

    sample: Sample
    terms: Sequence[Term]
    fit: Fit
    sampling: Sampling  # of the sample's rows
    rule: str  # for errors

    def errors(self, contrasts: np.ndarray, jointly: bool = False) -> Errors:
        """Estimate the contrasts. One that is NaN gives an estimate of NaN, and no variance."""
        found = estimate_errors(
            self.fit, np.nan_to_num(contrasts), self.sampling, self.rule, jointly
        )
        return replace(found, estimate=contrasts @ self.fit.coefficients)

    def term(self, name: str) -> Term | None:
        """Give the variable's coding, or None if it got no column."""
        return next((term for term in self.terms if term.name == name and term.width), None)

    def covariate(self, name: str) -> Covariate:
        return next(each for each in self.sample.covariates if each.name == name)

    def selector(self, name: str) -> np.ndarray:
        """Give the contrasts that pick each of a variable's columns."""
        return self._identity[np.asarray(self.fit.names) == name]

    @cached_property
    def _identity(self) -> np.ndarray:
        return np.eye(len(self.fit.names))

    def contrasts(self, variable: Variable) -> tuple[np.ndarray, list[str]]:
        """Give the contrast of each of the variable's rows, or NaN and the reason for none."""
        count = variable.rows.stop - variable.rows.start
        contrasts = np.full((count, len(self.fit.names)), np.nan)
        if (term := self.term(variable.name)) is None:
            return contrasts, [CONSTANT] * count
        own, notes = self.selector(variable.name), [""] * count
        if variable.shown == Shown.CATEGORIES:
            named = list(term.levels[: len(term.levels) - term.hidden])
            for row, level in enumerate(variable.levels):
                if named[0] != variable.levels[0]:
                    notes[row] = RARE_REFERENCE
                elif level not in named:
                    notes[row] = TOO_RARE
                elif row:
                    contrasts[row] = own[named.index(level) - 1]
        elif term.hidden:
            notes[0] = TOO_RARE
        elif variable.shown == Shown.SPLINE:
            contrasts[:] = self.differences(variable, np.array([variable.upper]), variable.lower)
            notes[0] = OUT_OF_RANGE if np.isnan(contrasts).any() else ""
        else:
            contrasts[:] = own * _step(variable, term)
            if variable.shown == Shown.LINE and variable.per > LONGEST_STEP * np.ptp(term.span) > 0:
                notes[0] = LONG_STEP
        separated = np.nan_to_num(contrasts)[:, self.fit.infinite].any(axis=1)
        for row in np.flatnonzero(separated).tolist():
            contrasts[row], notes[row] = np.nan, SEPARATED
        return contrasts, notes

    def differences(self, variable: Variable, values: np.ndarray, against: float) -> np.ndarray:
        """Give the contrast of each of a spline's `values`, or NaN outside the subjects' range."""
        term, own = self.term(variable.name), self.covariate(variable.name)
        assert term is not None
        asked = np.append(values, against)
        columns = term.columns(Covariate.of(variable.name, asked, side=_usual_sides(own, asked)))
        columns[
            :, (asked < own.values[own.codes.min()]) | (asked > own.values[own.codes.max()])
        ] = np.nan
        return (columns[:, :-1] - columns[:, -1:]).T @ self.selector(variable.name)


def _step(variable: Variable, term: Term) -> float:
    """How far the variable's one column moves in the comparison that its row shows."""
    if variable.shown == Shown.TWO_VALUES:
        return variable.upper - variable.lower
    if variable.shown == Shown.LOGARITHM:
        # A group in which it has two values only gets their contrast.
        span = np.log2(term.levels[1] / term.levels[0]) if term.levels else 1.0
        return float(np.log2(variable.per) / span)
    return variable.per if variable.shown == Shown.LINE else 1.0


def _usual_sides(own: Covariate, values: np.ndarray) -> np.ndarray | None:
    """A quartile at a detection limit stands for those beyond it, if they are most of its value."""
    if own.side is None:
        return None
    column = own.values[own.codes]
    sides = [own.side[column == value] for value in values]
    return np.array([np.rint(each.mean()) if len(each) else 0 for each in sides], np.int8)


class Effects:
    """The numbers of one column of the table, which are filled in a variable at a time."""

    def __init__(self, rows: int) -> None:
        self.coefficient = _blank_estimate(rows)
        self.note = np.full(rows, "", object)
        self.knots = np.zeros(rows, np.int64)
        self.curves: dict[str, Estimate] = {}
        self.tests: dict[str, dict[str, list[JointTest]]] = {}  # by kind, and then by variable

    def found(self) -> dict[str, Any]:
        """Give all the numbers by name, in the form in which imputations are pooled."""
        plain = {"coefficient": self.coefficient, "note": self.note, "knots": self.knots}
        return plain | self.curves | self.tests

    def add_estimates(self, model: Model, variable: Variable) -> None:
        """Estimate the variable's rows."""
        contrasts, notes = model.contrasts(variable)
        _write(self.coefficient, variable.rows, model.errors(contrasts).summary())
        caveat = _note_crowding(model) if model.sampling.has_variance() else FEW_CLUSTERS
        for row in np.flatnonzero(np.isfinite(self.coefficient.value[variable.rows])).tolist():
            notes[row] = notes[row] or caveat
        self.note[variable.rows] = notes
        if term := model.term(variable.name):
            self.knots[variable.rows] = len(term.knots)

    def add_tests(self, model: Model, variable: Variable) -> None:
        """Test the variable as a whole, and a spline against a straight line in the value."""
        if (tested := _tested_columns(model, variable)) is None:
            return
        self._add_test("joint", variable, model.errors(tested, jointly=True).joint_tests())
        if variable.shown == Shown.SPLINE and len(bends := _bends(model, variable)):
            self._add_test("curvature", variable, model.errors(bends, jointly=True).joint_tests())

    def add_curve(self, model: Model, variable: Variable) -> None:
        """Read a spline at each of its points, against its median."""
        if variable.points is None or _tested_columns(model, variable) is None:
            return
        contrasts = model.differences(variable, variable.points, variable.points[MEDIAN_POINT])
        _write(self._curve("curve"), variable.first_row, model.errors(contrasts).summary())

    def add_time_trend(
        self, model: Model, variable: Variable, trend: TimeTrend, times: np.ndarray
    ) -> None:
        """Test proportional hazards, and follow each row's coefficient over the `times`."""
        if (tested := _tested_columns(model, variable)) is None:
            return
        if variable.shown == Shown.SPLINE:  # Does the curve as a whole grow or fade?
            tested = (model.fit.coefficients @ tested.T @ tested)[None]
        test = trend.test(model.fit, tested, model.sampling)
        if not has_design(model.sampling) and model.rule != "model":
            # It takes the allowance that the rule for errors makes for a small study.
            errors = model.errors(tested)
            test = replace(test, covariance=errors.inflation * test.covariance, df=errors.df.min())
        self._add_test("proportional", variable, [test])
        curves, factor = trend.smooth(model.fit, model.contrasts(variable)[0], times)
        variance, df = (
            part[variable.rows, None] for part in (self.coefficient.variance, self.coefficient.df)
        )
        _write(self._curve("trend"), variable.rows, Estimate(curves, variance * factor, df))

    def _curve(self, name: str) -> Estimate:
        return self.curves.setdefault(name, _blank_estimate(len(self.note), len(CURVE_SHARES)))

    def _add_test(self, kind: str, variable: Variable, tests: list[JointTest]) -> None:
        # Every imputation must give as many tests, though one may have only one covariance.
        self.tests.setdefault(kind, {})[variable.name] = [tests[0], tests[-1]]


def _note_crowding(model: Model) -> str:
    """Warn that ratios are biased away from 1 where there are few events for each coefficient."""
    likelihood = model.fit.likelihood
    events, slopes = count_events(likelihood), sum(map(bool, model.fit.names))
    if isinstance(likelihood, LeastSquares) or events >= EVENTS_FOR_A_COEFFICIENT * slopes:
        return ""
    return (
        f"With {events} events for {slopes} coefficients, the ratios are likely to be too far from "
        "1. Leave a term out, or make a curve a straight line."
    )


def _tested_columns(model: Model, variable: Variable) -> np.ndarray | None:
    """Select all that is shown of a variable. Wald's test is void if a coefficient is infinite."""
    if (term := model.term(variable.name)) is None:
        return None
    columns = model.selector(variable.name)[: term.width - term.hidden]
    return None if not len(columns) or columns[:, model.fit.infinite].any() else columns


def _bends(model: Model, variable: Variable) -> np.ndarray:
    """Give the contrasts that are all zero if the spline is a straight line in the value."""
    term, own = model.term(variable.name), model.selector(variable.name)
    assert term is not None
    if term.plain_column is not None:
        return np.delete(own, term.plain_column, axis=0)
    if not term.knots:  # With too few events for a spline, it is a line in the normal score.
        return own[:0]
    # The value has no column of its own because the spline's columns reproduce it.
    given = model.covariate(variable.name)
    columns, value = own @ model.fit.columns, given.values[given.codes]
    line = np.linalg.lstsq(columns.T - columns.mean(axis=1), value - value.mean())[0]
    return null_space(line[None]).T @ own


def _blank_estimate(*shape: int) -> Estimate:
    return Estimate(*np.full((3, *shape), np.nan))


def _write(whole: Estimate, place: int | slice, part: Estimate) -> None:
    known = np.isfinite(part.value)
    whole.value[place] = part.value
    whole.variance[place] = np.where(known, part.variance, np.nan)
    whole.df[place] = np.where(known, part.df, np.nan)
