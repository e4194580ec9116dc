"""A final model as a reader can apply it: a table of points, and an equation where there is one."""

import math
from collections.abc import Iterator
from itertools import chain, groupby, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.models.final_model import MODEL, FinalModel, read_models
from concordwidgets.analysis.models.matching import Reference, grid_quantiles
from concordwidgets.analysis.models.points import MOST_PREDICTORS, POINT, PointsTable, Scoring
from concordwidgets.engine.models.terms import Term
from concordwidgets.output import follow_up, formats
from concordwidgets.output.journal import assemble
from concordwidgets.output.models.coefficients import value_label
from concordwidgets.output.presentation import TableForms

TOTAL = "Total points"
_HEADS = ["outcome", "variable", "value", "low", "high", "points", "prediction", "note"]
_TOTALS_ACROSS = 3
_PRINTED_RISK = 0.001  # Risks are printed to this, which adds half of it to their error.
# Coefficients get the digits that keep the score this close, in points.
_EQUATION_TOLERANCE = 0.005


def _number(value: float) -> str:
    """A cut or a coefficient in full, with no separator that could be misread."""
    return f"{value:z.12g}"


def _rows_of(scoring: Scoring, reference: Reference) -> Iterator[dict[str, Any]]:
    for (side, limit), points in scoring.beyond_limits.items():
        words = f"{'Below' if side < 0 else 'Above'} the limit of {_number(limit)}"
        yield {"value": words, "points": points}
    if scoring.values:
        for value, points in zip(scoring.values, scoring.points, strict=True):
            yield {"value": value_label(reference, value), "points": points}
    else:
        ends = [-np.inf, *scoring.cuts, np.inf]
        for low, high, points in zip(ends[:-1], ends[1:], scoring.points, strict=True):
            yield {
                "value": _range(low, high, reference),
                "low": low,
                "high": high,
                "points": points,
            }
    if scoring.missing is not None:
        yield {"value": "Not measured", "points": scoring.missing}


def _range(low: float, high: float, reference: Reference) -> str:
    if np.isinf(low):
        return "Any" if np.isinf(high) else f"<{_number(high)}"
    if np.isinf(high):
        return f"≥{_number(low)}"
    return f"{_number(low)} to <{_number(high)}"


def _tables(result: xr.Dataset) -> Iterator[tuple[xr.Dataset, Any, PointsTable | None]]:
    for part, final in read_models(result):
        yield part, final, PointsTable.of(final, part["risk_horizon"].item()) if final else None


def _why_no_table(part: xr.Dataset, final: FinalModel | None) -> str:
    if final is None:
        return str(part["note"].item())
    if len(final.references) > MOST_PREDICTORS:
        return f"A model of over {MOST_PREDICTORS} predictors gets no points: use the saved model."
    return "This model gets no points: use the saved model, or fit it again."


def _tidy_points(result: xr.Dataset) -> pd.DataFrame:
    rows, equations = [], {}
    for part, final, table in _tables(result):
        name = part["outcome"].item()
        labels = {"outcome": name, "note": ""}
        if table is None:
            rows.append(labels | {"variable": "", "value": "", "note": _why_no_table(part, final)})
            continue
        for scoring in table.scorings:
            own = _rows_of(scoring, final.references[scoring.name])
            rows += [labels | {"variable": scoring.name} | row for row in own]
        if not math.isnan(table.zero):
            for total, x in zip(table.totals, table.predict(table.totals), strict=True):
                rows.append(
                    labels | {"variable": TOTAL, "value": "", "points": total, "prediction": x}
                )
        if text := _equation(part, final, table):
            equations[name] = text
    frame = pd.DataFrame(rows, columns=_HEADS).astype(dict.fromkeys(_HEADS[3:7], float))
    frame.attrs["equations"] = equations
    return frame


def _journal_points(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    heads: dict[str, None] = {}
    footnotes = []
    for part, final, table in _tables(result):
        own = tidy[tidy["outcome"] == (name := part["outcome"].item())]
        if table is None:
            rows.append((name, "", "", "", "", own["note"].item()))
            continue
        for row in own[own["prediction"].isna()].itertuples():
            unit = final.references[row.variable].unit
            variable = f"{row.variable} ({unit})" if unit else str(row.variable)
            rows.append((name, variable, row.value, f"{row.points:.0f}", "", ""))
        totals = own[own["prediction"].notna()]
        printed = [_prediction(table, x) for x in totals["prediction"]]
        # Totals that print the same risk share a row.
        for text, run in groupby(zip(printed, totals["points"], strict=True), lambda x: x[0]):
            first, *later = (f"{total:.0f}" for _, total in run)
            rows.append((name, TOTAL, " to ".join([first, *later[-1:]]), "", text, ""))
        heads[_what_is_predicted(part).capitalize()] = None
        footnotes += [_accuracy_note(part, final, table), tidy.attrs["equations"].get(name, "")]

    head = next(iter(heads)) if len(heads) == 1 else "Prediction"
    shown = pd.DataFrame(rows, columns=["outcome", "Variable", "Value", "Points", head, "note"])
    columns = {name: list(shown[name]) for name in shown.columns[1:-1] if shown[name].any()}
    how = "Add up the points of every predictor, and look up the total." if head in columns else ""
    return assemble(shown, columns, "The final model as points", [how, *footnotes])


def split_points(printed: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """For a report, give one outcome's points, and then its totals in columns side by side."""
    is_total = printed["Variable"] == TOTAL
    if not is_total.any():
        yield printed
        return
    predicted = printed.columns[-1]
    points = printed[~is_total].drop(columns=predicted)
    points.attrs = {
        **printed.attrs,
        "footnotes": ["The next table turns the total into a prediction."],
    }
    pairs = printed.loc[is_total, ["Value", predicted]].to_numpy().tolist()
    height = math.ceil(len(pairs) / _TOTALS_ACROSS)
    columns = [pairs[start : start + height] for start in range(0, len(pairs), height)]
    rows = [list(chain(*row)) for row in zip_longest(*columns, fillvalue=("", ""))]
    totals = pd.DataFrame(rows, columns=[TOTAL, predicted] * len(columns))
    caption = f"What each total of points predicts for {printed['Outcome'].iloc[0]}"
    totals.attrs = {**printed.attrs, "caption": caption}
    yield from (points, totals)


def _what_is_predicted(part: xr.Dataset) -> str:
    if part["model"].item() == COX:
        return f"risk by {follow_up.time(part, part['risk_horizon'].item())}"
    return "mean" if part["model"].item() == LEAST_SQUARES else "risk"


def _prediction(table: PointsTable, value: float) -> str:
    if table.kind == LEAST_SQUARES:
        return formats.number(value, formats.decimals_for(table.point, 2))
    return f"{value:.1%}"


def _error(table: PointsTable, error: float) -> str:
    """Word an error, rounded up, with that of printing the prediction."""
    if table.kind != LEAST_SQUARES:
        return f"{math.ceil(1000 * (error + _PRINTED_RISK / 2)) / 10:.1f} percentage points"
    decimals = formats.decimals_for(table.point, 2)
    return formats.number(math.ceil(error * 10**decimals + 0.5) / 10**decimals, decimals)


def _accuracy_note(part: xr.Dataset, final: FinalModel, table: PointsTable) -> str:
    name = part["outcome"].item()
    if final.has_delayed_entry:
        return (
            f"Each point multiplies the hazard of {name} by {math.exp(POINT):.3f}. A risk also "
            "depends on the time of entry, and so needs the saved model."
        )
    parts = []
    if not math.isnan(final.points_error):
        parts.append(f"by at most {_error(table, final.points_error)} in the development cohort")
    if not final.has_competing_events:
        worst = _error(table, table.worst_error)
        parts.append(f"by {worst} if every rounding went the same way, within that cohort's range")
    what = _what_is_predicted(part)
    return f"For {name}, the table's {what} differs from the model's {', and '.join(parts)}."


def _equation(part: xr.Dataset, final: FinalModel, table: PointsTable) -> str:
    """Write out a model that has only categories, lines and logarithms. Empty for any other."""
    terms = [*final.terms, *final.lines.values()]
    is_plain = final.lines and not any(term.grid or term.knots for term in terms)
    if not is_plain or final.has_competing_events or final.has_delayed_entry:
        return ""
    coefficients = final.coefficients[MODEL, 0]
    tolerance = _EQUATION_TOLERANCE * table.point / (len(coefficients) + 1)
    constant, parts, keys = 0.0 if final.kind == COX else coefficients[0], [], []
    for term in terms:
        reference, own = final.references[term.name], coefficients[final.places[term.name]]
        if term.levels:
            for level, b in zip(term.levels[1:], own, strict=True):
                parts.append(
                    (_round(b, tolerance), f"[{term.name} is {value_label(reference, level)}]")
                )
            continue
        variable = f"log2({term.name})" if term.log2 else str(term.name)
        parts.append((_round(own[0], tolerance / _largest(term, reference)), variable))
        constant -= own[0] * term.centre
        keys += _key_to(term, reference, is_marker=term.name in final.lines)

    score = _number(_round(constant, tolerance))
    score += "".join(f" {'−' if b < 0 else '+'} {_number(abs(b))} × {what}" for b, what in parts)
    formula = "1/(1 + exp(−score))" if final.kind == LOGISTIC else "score"
    if final.kind == COX:
        hazard = final.baseline.at(np.array([part["risk_horizon"].item()]))[0, 0]
        formula = f"1 − exp(−{hazard:.5g} × exp(score))"
    if any(term.width and term.levels for term in terms):
        keys.insert(0, "a bracket is 1 if it is true and otherwise 0")
    accuracy = "0.1 percentage points"
    if final.kind == LEAST_SQUARES:
        accuracy = f"{_EQUATION_TOLERANCE * table.point:.1g}"
    return (
        f"For {part['outcome'].item()}, to within {accuracy}: {_what_is_predicted(part)} = "
        f"{formula}, where score = {score.replace('-', '−', score.startswith('-'))}."
        + (f" Here {'; '.join(keys)}." if keys else "")
    )


def _round(value: float, tolerance: float) -> float:
    return round(float(value), math.ceil(-math.log10(tolerance)))


def _largest(term: Term, reference: Reference) -> float:
    """A generous size for the number that a coefficient multiplies."""
    assert reference.grid is not None
    ends = reference.grid.value[[0, -1]]
    return 5 * float(np.abs(np.log2(ends.clip(1e-300)) if term.log2 else ends).max()) or 1.0


def _key_to(term: Term, reference: Reference, is_marker: bool) -> list[str]:
    """Say what a reader needs to know to put a number into the equation."""
    assert reference.grid is not None
    facts = [f"is in {reference.unit}"] if reference.unit else []
    if reference.grades:
        grades = (f"{_number(number)} for {label}" for label, number in reference.grades.items())
        facts.append(f"is {formats.listing(grades, 30)}")
    if reference.limits:
        facts.append("is taken at the limit if it is beyond one")
    if is_marker:
        median = grid_quantiles(reference.grid, np.array([0.5]))[0]
        facts.append(f"counts as {median:.5g} if it was not measured")
    return [f"{term.name} {formats.listing(facts)}"] if facts else []


POINTS = TableForms(_tidy_points, _journal_points)
