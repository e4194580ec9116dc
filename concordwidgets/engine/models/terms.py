"""How a covariate becomes the columns of a model.

A number enters as a restricted cubic spline of its normal score, plus its plain value. The spline
follows a risk that depends on the number's rank or logarithm, and the plain value one that keeps
rising in a long tail. With either alone, a marker that only echoes a skewed covariate takes the
credit for the part that the model misses.

A `Term` is learned from some subjects, and can then be applied to any others.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.special import ndtri

from concordwidgets.engine.models.normal_scores import SIDES, QuantileGrid
from concordwidgets.engine.models.splines import KNOT_SHARES, fill_cubics, interpolated_quantiles
from concordwidgets.engine.privacy import FEWEST_TO_NAME, value_span

MOST_VALUES_FOR_A_LINE = 5
# A stored curve is held over a long tail of so many subjects, but from 1% to 2.5% of them.
SUBJECTS_IN_A_TAIL, TAIL_SHARES = 40, (0.01, 0.025)
# Events for each coefficient: under the first a spline loses knots, under the second it is a line.
EVENTS_FOR_MORE_KNOTS, EVENTS_FOR_A_SPLINE = 10, 3
# A column is spanned by others if they leave less than this share of its sum of squares.
SPANNED = 1e-7


class Form(StrEnum):
    """How a covariate is asked to enter."""

    AUTO = "auto"  # a number by the `Rule`, or as a line if it has few values
    LINE = "line"
    LOG2 = "log2"
    NORMAL = "normal score"
    CATEGORIES = "categories"


class Rule(NamedTuple):
    """How flexible a model may be, by its number of events."""

    knots: Mapping[int, int]  # each number of knots, with the events from which it is allowed
    plain_from: int  # the events from which a spline has the plain value beside it
    fewest_events: int  # for any fit
    storable: bool  # whether its terms must hold nothing of a single subject


# A model that adjusts must miss nothing of a covariate. One that predicts, and is stored, does
# better with fewer coefficients.
FULL = Rule({7: 1000, 5: 300, 3: 0}, plain_from=0, fewest_events=10, storable=False)
LEAN = Rule({3: 0}, plain_from=300, fewest_events=0, storable=True)


class Covariate(NamedTuple):
    """One variable's values for some subjects."""

    name: str
    values: np.ndarray  # the distinct values, in order
    codes: np.ndarray  # by subject: its place among `values`, or -1 if it has none
    form: Form = Form.AUTO
    side: np.ndarray | None = None  # by subject: -1 if under its value (a limit), +1 if over

    @classmethod
    def of(
        cls, name: str, column: np.ndarray, form: Form = Form.AUTO, side: np.ndarray | None = None
    ) -> Self:
        """Code a column of numbers, in which NaN is missing."""
        column = np.asarray(column, np.float64)
        values, codes = np.unique(column, return_inverse=True)
        codes[np.isnan(column)] = -1
        return cls(name, values[~np.isnan(values)], codes, form, side)

    @property
    def categorical(self) -> bool:
        return self.form == Form.CATEGORIES

    def among(self, rows: np.ndarray) -> Self:
        """Keep the rows with these numbers, which must all have a value."""
        values, codes = self.values, self.codes[rows]
        if len(values) > 2 * len(rows):  # A small group keeps only its own values.
            used, codes = np.unique(codes, return_inverse=True)
            values = values[used]
        side = None if self.side is None else self.side[rows]
        return self._replace(values=values, codes=codes, side=side)


class Term(NamedTuple):
    """One covariate's columns: indicators of its `levels`, or else a line or a spline.

    The line or spline is in the normal score if there is a `grid`, and otherwise in the value.
    """

    name: str
    knots: Sequence[float] = ()
    levels: Sequence[Any] = ()  # the first is the reference
    centre: float = 0.0  # subtracted from the value, which keeps sums of squares accurate
    grid: QuantileGrid | None = None
    plain: bool = False  # whether the value is a last column, beside those of the normal score
    log2: bool = False  # whether the value is replaced by its logarithm
    span: Sequence[float] = ()  # the means of the five lowest and the five highest values
    hidden: int = 0  # how many last columns are never shown, each being of under five subjects
    merged: int = 0  # how many subjects of rare categories were counted as the reference

    @property
    def width(self) -> int:
        if self.levels:
            return len(self.levels) - 1
        curve = max(len(self.knots) - 1, 1)
        return curve + 1 if self.plain else curve

    @property
    def plain_column(self) -> int | None:
        """The number of the column that is a straight line in the value, if there is one."""
        if self.plain:
            return self.width - 1
        return None if self.levels or self.grid or self.log2 else 0

    @property
    def form(self) -> str:
        """How the covariate entered, as a result records it."""
        if self.levels:
            return Form.CATEGORIES.value
        if self.plain:
            return "spline and value"
        if self.knots:
            return "spline of score" if self.grid else "spline"
        if self.grid:
            return Form.NORMAL.value
        return Form.LOG2.value if self.log2 else Form.LINE.value

    @property
    def labels(self) -> list[str | None]:
        """What each column is. None marks one that must be neither shown nor stored."""
        labels: list[str | None]
        if self.levels:
            labels = [str(level) for level in self.levels[1:]]
        else:
            labels = ["normal score" if self.grid else "log2" if self.log2 else "value"]
            labels += [f"spline {k}" for k in range(1, len(self.knots) - 1)]
            if self.plain:
                labels.append("value")
        return labels[: self.width - self.hidden] + [None] * self.hidden

    def columns(self, covariate: Covariate) -> np.ndarray:
        """Code any subjects as column x subject. An unknown category counts as the reference."""
        values, codes = covariate.values, covariate.codes
        if self.levels:
            indicators = [values == level for level in self.levels[1:]]
            return np.array(indicators, np.float64).reshape(self.width, len(values))[:, codes]
        side = covariate.side if self.grid else None
        if side is not None:  # Equal values on two sides of a limit have different scores.
            values, codes = values[codes], np.arange(len(codes))
        columns = np.empty((self.width, len(values)))
        if self.grid is None:
            x = np.log2(values) if self.log2 else values
            columns[0] = x - self.centre
        else:
            columns[0] = x = self.grid.normal_scores(values, side)
            if self.plain:  # Like the score, it is held at the ends of the grid.
                columns[-1] = values.clip(self.grid.value[0], self.grid.value[-1]) - self.centre
        if self.knots:
            fill_cubics(np.array(x, np.float64), np.array(self.knots, np.float64), columns[1:])
        return columns.take(codes, axis=1)

    def to_dict(self) -> dict[str, Any]:
        """Give the term as plain values, for JSON."""
        grid = self.grid and [array.tolist() for array in self.grid]
        return self._asdict() | {"grid": grid}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        grid = stored["grid"] and QuantileGrid(*map(np.array, stored["grid"]))
        return cls(**{**stored, "grid": grid})


def learn_terms(
    covariates: Sequence[Covariate],
    weight: np.ndarray,
    events: int,
    rule: Rule = FULL,
    extra: int = 0,
) -> list[Term]:
    """Code each covariate as flexibly as the events allow, beside `extra` further coefficients."""
    plain = events >= rule.plain_from
    for knots in (count for count, least in rule.knots.items() if events >= least):
        terms = [learn_term(each, weight, knots, plain, rule) for each in covariates]
        coefficients = sum(term.width for term in terms) + extra
        if events >= EVENTS_FOR_MORE_KNOTS * coefficients:
            return terms
    return terms if events >= EVENTS_FOR_A_SPLINE * coefficients else straighten(terms)


def straighten(terms: Sequence[Term]) -> list[Term]:
    """Replace each spline by a line in the normal score."""
    return [term._replace(knots=(), plain=False) for term in terms]


def learn_term(
    covariate: Covariate,
    weight: np.ndarray,
    knots: int = 3,
    plain: bool = False,
    rule: Rule = FULL,
) -> Term:
    """Code one covariate, from subjects who all have a value. A constant gets no column."""
    name, values, codes, form, side = covariate
    subjects = np.bincount(codes, minlength=len(values))
    distinct = np.count_nonzero(subjects)
    # A line through one common value and a few others gives back those few subjects' outcomes.
    identifies = len(codes) - subjects.max() < FEWEST_TO_NAME
    is_contrast = distinct == 2 and form in (Form.NORMAL, Form.LOG2)
    if covariate.categorical or distinct == 1 or is_contrast:
        return _learn_categories(covariate, subjects, rule)
    if identifies and rule.storable:
        return Term(name, levels=[values[subjects.argmax()].item()])

    column = values[codes]
    term = Term(name, span=value_span(column), hidden=int(identifies))
    if form == Form.LOG2:
        return term._replace(log2=True, centre=float(np.log2(column) @ weight / weight.sum()))
    term = term._replace(centre=float(column @ weight / weight.sum()))
    if form == Form.LINE or (form == Form.AUTO and distinct <= MOST_VALUES_FOR_A_LINE):
        return term
    if rule.storable:
        grid = QuantileGrid.of(column, side, weight)
        if plain:
            grid = _without_long_tails(grid, len(column))
    else:
        grid = QuantileGrid.exact(values, codes, side, weight)
    term = term._replace(grid=grid, hidden=0)
    if form == Form.NORMAL:
        return term
    return _learn_spline(term, covariate, weight, KNOT_SHARES[knots], plain)


def _without_long_tails(grid: QuantileGrid, subjects: int) -> QuantileGrid:
    """Cut off each end that lies beyond Tukey's fence, so that a curve is held from there on.

    With the plain value beside it, a spline can swing wildly through the few subjects of a tail.
    """
    share = np.clip(SUBJECTS_IN_A_TAIL / subjects, *TAIL_SHARES)
    shares = np.array([share, 0.25, 0.75, 1 - share])
    low, first, third, high = np.interp(ndtri(shares), grid.score[SIDES.index(0)], grid.value)
    reach = 1.5 * (third - first)
    low, high = low if low < first - reach else -np.inf, high if high > third + reach else np.inf
    # The first point past each end stays, so that a value which many share is kept whole.
    start = max(np.searchsorted(grid.value, low, "right") - 1, 0)
    kept = slice(start, np.searchsorted(grid.value, high) + 1)
    return QuantileGrid(grid.value[kept], grid.score[:, kept])


def _learn_categories(covariate: Covariate, subjects: np.ndarray, rule: Rule) -> Term:
    """Rare categories join the commonest in a model that is stored, and else come last, unnamed."""
    values, commonest = covariate.values, subjects.argmax()
    named = subjects >= FEWEST_TO_NAME
    named[commonest] = True
    rare = (subjects > 0) & ~named
    if not rule.storable:
        levels = [*values[named].tolist(), *values[rare].tolist()]
        return Term(covariate.name, levels=levels, hidden=int(rare.sum()))
    order = np.flatnonzero(named)
    if rare.any():  # The commonest becomes the reference, as which any unknown label counts.
        order = np.append(commonest, order[order != commonest])
    levels = values[order].tolist() if subjects[commonest] >= FEWEST_TO_NAME else [""]
    return Term(covariate.name, levels=levels, merged=int(subjects[rare].sum()))


def _learn_spline(
    line: Term, covariate: Covariate, weight: np.ndarray, shares: np.ndarray, plain: bool
) -> Term:
    """Add knots and the plain value to a line in the normal score, less any spanned column."""
    assert line.grid
    if covariate.side is None:  # The distinct values are in the order of their scores.
        scores = line.grid.normal_scores(covariate.values, None)
        totals = np.bincount(covariate.codes, weight, len(scores))
    else:
        scores, place = np.unique(line.columns(covariate)[0], return_inverse=True)
        totals = np.bincount(place, weight)
    knots = np.unique(interpolated_quantiles(scores[totals > 0], totals[totals > 0], shares))

    term = line._replace(knots=knots.tolist() if len(knots) >= 3 else (), plain=plain)
    while (spanned := _first_spanned(term.columns(covariate))) is not None:
        if spanned == 0:  # The limits leave no two values in order.
            return line._replace(grid=None)
        if spanned == term.plain_column:
            return term._replace(plain=False)
        fewer = [*term.knots[:spanned], *term.knots[spanned + 1 :]]
        term = term._replace(knots=fewer if len(fewer) >= 3 else ())
    return term


def _first_spanned(columns: np.ndarray) -> int | None:
    """Find the first column that a constant and the earlier columns reproduce."""
    columns = columns - columns.mean(axis=1, keepdims=True)
    products = columns @ columns.T
    # The squared diagonal of Cholesky's factor is what the earlier columns leave unexplained.
    root, failed_at = dpotrf(products)
    is_spanned = root.diagonal() ** 2 <= SPANNED * products.diagonal()
    if failed_at:
        is_spanned[failed_at - 1 :] = True
    return int(is_spanned.argmax()) if is_spanned.any() else None
