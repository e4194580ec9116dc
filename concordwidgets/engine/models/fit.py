"""One record for a fitted Cox, logistic or least-squares model, and the reasons for having none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv

from concordwidgets.engine.models.likelihoods import LeastSquares, Likelihood, count_events
from concordwidgets.engine.models.terms import FULL, Covariate, Rule, Term, learn_terms, straighten
from concordwidgets.engine.newton import Point, maximise
from concordwidgets.engine.survival.cox import Cox, risk_set_means
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.errors import NoFit

# The least share of a column's sum of squares that the other columns may leave unexplained.
COLLINEAR = 1e-10
# A penalty that holds a category without events about 12 from the others, and moves nothing else.
HOLD = 1e-6
ROUND_OFF = 1e-9  # as a share of a sum of squares or a range
NO_INFORMATION = 1e-3  # a total curvature under this is of a model that is separated throughout
ONE_VALUE = "The outcome has one value only."


@dataclass(frozen=True)
class Sample:
    """Subjects who have an outcome and all of the covariates."""

    likelihood: Likelihood
    covariates: Sequence[Covariate]
    subjects: np.ndarray  # their numbers in the dataset

    def among(self, rows: np.ndarray) -> Self:
        covariates = [covariate.among(rows) for covariate in self.covariates]
        return type(self)(self.likelihood.among(rows), covariates, self.subjects[rows])

    def columns(self, terms: Sequence[Term]) -> np.ndarray:
        """Code the covariates as column x row. All but Cox's model start with an intercept."""
        intercepts = 0 if isinstance(self.likelihood, Cox) else 1
        coded = (term.columns(each) for term, each in zip(terms, self.covariates, strict=True))
        return np.concatenate([np.ones((intercepts, len(self.subjects))), *coded])

    def names(self, terms: Sequence[Term]) -> list[str]:
        """The name of the covariate behind each column. The intercept's is empty."""
        names = [term.name for term in terms for _ in range(term.width)]
        return names if isinstance(self.likelihood, Cox) else ["", *names]


@dataclass(frozen=True)
class Fit:
    likelihood: Likelihood
    columns: np.ndarray  # column x row
    names: Sequence[str]  # of the covariate behind each column; the intercept's is empty
    coefficients: np.ndarray
    point: Point
    inverse: np.ndarray  # of the information, with any penalty
    infinite: np.ndarray  # by column: whether its coefficient was left on its way to infinity
    held: np.ndarray | None = None  # by column: whether `hold_categories` keeps it finite

    def score(self) -> np.ndarray:
        """The linear predictor, in which subjects with equal columns are exactly tied."""
        return linear_predictor(self.coefficients, self.columns)

    def score_tests(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Test each row of `x` as a further column by Rao's U^2/V, and take one Newton step.

        V = I_xx - I_xb I_bb^-1 I_bx. A row that adds nothing to the columns gets -1, and no step.
        """
        point, weighted = self.point, x * self.point.curvature
        squares = np.vecdot(weighted, x)
        own, shared = squares, weighted @ self.columns.T
        if isinstance(self.likelihood, Cox):
            means = risk_set_means(x, point.fitted, self.likelihood.draws)[1]
            weighted = means * self.likelihood.draws.weight
            own, shared = own - np.vecdot(weighted, means), shared - weighted @ point.risk_sets[1].T
        along = shared @ self.inverse
        score, variance = x @ point.residual, own - np.vecdot(along, shared)
        varies = variance > ROUND_OFF * squares
        step = np.divide(score, variance, out=np.zeros(len(x)), where=varies)
        stepped = np.column_stack([self.coefficients - along * step[:, None], step])
        return np.where(varies, score * step, -1.0), stepped

    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix, h = curvature z' I^-1 z, outside Cox's model."""
        spread = np.einsum("ij,ij->j", self.inverse @ self.columns, self.columns)
        return self.point.curvature * spread


def fit(
    likelihood: Likelihood,
    columns: np.ndarray,
    names: Sequence[str],
    start: np.ndarray | None = None,
    penalty: np.ndarray | None = None,
    may_separate: bool = False,
) -> Fit:
    """Fit `columns` (column x row), or raise NoFit with the cause, in the columns' `names`.

    If only the order of the scores matters, a coefficient may be left on its way to infinity.
    """
    events = count_events(likelihood)
    free = len(columns) if penalty is None else np.count_nonzero((penalty == 0) | (penalty == HOLD))
    if events <= free:
        if not events:
            raise NoFit("There are no events." if isinstance(likelihood, Cox) else ONE_VALUE)
        raise NoFit(f"Too few {_count_noun(likelihood)}: {events} for {free} coefficients.")
    if not len(columns):
        none = np.zeros(0)
        return Fit(likelihood, columns, [], none, likelihood(columns, none), np.eye(0), none > 0)

    with np.errstate(all="ignore"):  # A step that overflows is halved.
        found = maximise(likelihood, columns, start, penalty)
    ridge = np.zeros_like(found.point.information) if penalty is None else np.diag(penalty)
    _, inverse, singular = dposv(found.point.information + ridge, np.eye(len(columns)))
    squares = np.vecdot(columns, columns) * found.point.curvature.sum() / columns.shape[1]
    sound = (
        found.converged and not singular and (inverse.diagonal() * squares).max() < 1 / COLLINEAR
    )
    if not sound or found.infinite.any():
        if (collinear := _collinear(likelihood, columns, ridge)).any():
            raise NoFit(_why_collinear(_names_of(names, collinear)))
        if found.infinite.any() and not (may_separate and found.converged):
            raise NoFit(why_separated(names, found.infinite))
        if not found.converged:
            raise NoFit("The fit did not converge.")
    return Fit(likelihood, columns, names, found.coefficients, found.point, inverse, found.infinite)


def fit_base(
    sample: Sample,
    may_separate: bool = False,
    near: Fit | None = None,
    rule: Rule = FULL,
    extra: int = 0,
) -> tuple[list[Term], Fit]:
    """Fit the covariates alone, coded from their own subjects with room for `extra` coefficients.

    The fit starts from the coefficients of `near`, if that has the same columns.
    """
    likelihood, events = sample.likelihood, count_events(sample.likelihood)
    if not len(sample.subjects):
        raise NoFit("No subject has all of the values.")
    if 0 < events < rule.fewest_events:
        raise NoFit(
            f"Too few {_count_noun(likelihood)}: {events}, and a model needs {rule.fewest_events}."
        )
    terms = learn_terms(sample.covariates, likelihood.weight, events, rule, extra)
    try:
        found = _fit_terms(sample, terms, may_separate, near)
    except NoFit:
        if not any(term.knots or term.plain for term in terms):
            raise
        found = None
    # A spline can run off to infinity where one end of a covariate has no events.
    curved = [term.name for term in terms if term.knots or term.plain]
    if found is None or (
        found.infinite.any() and np.isin(found.names, curved)[found.infinite].any()
    ):
        terms = straighten(terms)
        found = _fit_terms(sample, terms, may_separate, None)

    if isinstance(likelihood, LeastSquares):  # Round-off must not be tested.
        y = likelihood.y
        if y.min() == y.max():
            raise NoFit(ONE_VALUE)
        if np.abs(y - found.score()).max() < ROUND_OFF * np.ptp(y):
            raise NoFit("The base model gives the outcome exactly, so nothing is left to explain.")
    return terms, found


def _fit_terms(sample: Sample, terms: list[Term], may_separate: bool, near: Fit | None) -> Fit:
    names = sample.names(terms)
    start = near.coefficients if near and near.names == names else None
    return fit(sample.likelihood, sample.columns(terms), names, start, may_separate=may_separate)


def hold_categories(free: Fit) -> Fit:
    """Fit again with the coefficient of each category without events held at a finite value.

    Such a category says nothing of the other terms, and the other subjects still do. Any other
    kind of separation raises NoFit.
    """
    if not free.infinite.any():
        return free
    columns = free.columns[free.infinite]
    steps = columns - columns.min(axis=1, keepdims=True)
    are_indicators = ((steps == 0) | np.isclose(steps, 1)).all()
    # Every category may be separated, which leaves a logistic model no information at all.
    if not are_indicators or free.point.curvature.sum() < NO_INFORMATION:
        raise NoFit(why_separated(free.names, free.infinite))
    held = fit(free.likelihood, free.columns, free.names, penalty=HOLD * free.infinite)
    return replace(held, infinite=free.infinite, held=free.infinite)


def fit_beside(
    base: Fit,
    x: np.ndarray,
    names: Sequence[str],
    start: np.ndarray | None = None,
    penalty: np.ndarray | None = None,
    may_separate: bool = False,
) -> Fit:
    """Fit the columns of `base` and then the rows of `x`, by default from the base's maximum."""
    start = np.concatenate([base.coefficients, np.zeros(len(x))]) if start is None else start
    if base.held is not None:
        hold = np.pad(HOLD * base.held, (0, len(x)))
        penalty = hold if penalty is None else np.maximum(penalty, hold)
    columns = np.concatenate([base.columns, x])
    return fit(base.likelihood, columns, [*base.names, *names], start, penalty, may_separate)


@kernel
def linear_predictor(coefficients: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`coefficients @ columns`. BLAS rounds the last rows differently, which would break ties."""
    total = np.zeros(columns.shape[1])
    for term in range(len(columns)):
        coefficient = coefficients[term]
        for row in range(len(total)):
            total[row] += coefficient * columns[term, row]
    return total


def _count_noun(likelihood: Likelihood) -> str:
    return "subjects" if isinstance(likelihood, LeastSquares) else "events"


def _collinear(likelihood: Likelihood, columns: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Mark the columns that take part in a combination about which the data say nothing."""
    point = likelihood(columns, np.zeros(len(columns)))
    scale = np.sqrt(columns**2 @ point.curvature + ridge.diagonal())
    scale[scale == 0] = 1.0
    sizes, vectors = np.linalg.eigh((point.information + ridge) / np.outer(scale, scale))
    return (np.abs(vectors[:, sizes < COLLINEAR]) > 1e-4).any(axis=1)


def why_separated(names: Sequence[str], infinite: np.ndarray) -> str:
    return (
        f"The outcome is separated by {_list_names(_names_of(names, infinite))}: a coefficient is "
        "infinite, as when a category has no events."
    )


def _why_collinear(names: list[str]) -> str:
    if len(names) == 1:
        return f"Among the subjects who are compared, {names[0]} does not vary enough to be fitted."
    return f"These are collinear: {_list_names(names)}."


def _names_of(names: Sequence[str], chosen: np.ndarray) -> list[str]:
    found = dict.fromkeys(names[column] for column in np.flatnonzero(chosen).tolist())
    return [name for name in found if name] or ["the intercept"]


def _list_names(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
