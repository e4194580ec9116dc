"""The tables of a final model: its coefficients, and its markers' normal scores."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES
from concordwidgets.analysis.models.final_model import MODEL, FinalModel, read_models
from concordwidgets.analysis.models.matching import Reference, grid_quantiles
from concordwidgets.engine.models.terms import Covariate, Term
from concordwidgets.output import formats
from concordwidgets.output.journal import assemble, blank_if_missing, numbers
from concordwidgets.output.models import phrases
from concordwidgets.output.presentation import TableForms

_SCORES = (-2.0, -1.0, 0.0, 1.0, 2.0)
_LARGEST_LOG_RATIO = 700  # beyond which a ratio overflows


def value_label(reference: Reference, value: Any) -> str:
    """Give a category or a number as the user knows it: a grade by its name."""
    names = {number: label for label, number in reference.grades.items()}
    return names.get(value) or formats.label(value)


def _describe_columns(final: FinalModel) -> Iterator[tuple[str, bool]]:
    """Say what each coefficient multiplies, and whether a ratio of it alone means anything."""
    if final.kind != COX:
        yield "1", False
    for term in [*final.terms, *(final.lines.get(name) for name in final.grids)]:
        if term is None:
            yield "normal score", True
        elif term.levels:
            yield from [(f"against {formats.label(term.levels[0])}", True)] * term.width
        else:
            value = "log2(value)" if term.log2 else "value"
            if term.centre:
                value += f" {'−' if term.centre > 0 else '+'} {abs(term.centre):g}"
            yield "normal score" if term.grid else value, term.width == 1
            if term.knots:
                yield f"spline with knots {formats.listing(f'{x:g}' for x in term.knots)}", False
            if term.plain:
                yield value, False


def _tidy_coefficients(result: xr.Dataset) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for part, final in read_models(result):
        labels: dict[str, Any] = {"outcome": part["outcome"].item(), "model": part["model"].item()}
        if final is None:
            rows.append(labels | {"term": "", "form": "", "note": part["note"].item()})
            continue
        shares = part["kept_share"].to_series().to_dict()
        kept_share = [np.nan] * (len(final.labels) - len(final.grids))
        kept_share += [shares.get(name, np.nan) for name in final.grids]
        columns = final.labels, _describe_columns(final), final.coefficients[MODEL, 0], kept_share
        for term, (form, has_ratio), coefficient, share in zip(*columns, strict=True):
            has_ratio &= final.kind != LEAST_SQUARES and abs(coefficient) < _LARGEST_LOG_RATIO
            own = {
                "coefficient": coefficient,
                "ratio": np.exp(coefficient) if has_ratio else np.nan,
            }
            rows.append(
                labels | {"term": term, "form": form, **own, "kept_share": share, "note": ""}
            )
    heads = ["outcome", "term", "model", "form", "coefficient", "ratio", "kept_share", "note"]
    return pd.DataFrame(rows, columns=heads).astype(dict.fromkeys(heads[4:7], float))


class _Comparison(NamedTuple):
    """Two values of a predictor, and how its columns differ between them."""

    words: str
    contrast: np.ndarray


def _compare_values(final: FinalModel, name: Any) -> list[_Comparison]:
    """Choose what to compare, so that each ratio can be read by itself."""
    reference = final.references[name]
    term = next((term for term in final.terms if term.name == name), final.lines.get(name))
    unit = f" {reference.unit}" if reference.unit else ""
    if term and term.levels:
        first, *others = (value_label(reference, level) for level in term.levels)
        pairs = zip(others, np.eye(term.width), strict=True)
        return [_Comparison(f"{label} against {first}", row) for label, row in pairs]
    if reference.codes:
        low, high = (value_label(reference, code) for code in reference.codes)
        return [_Comparison(f"{high} against {low}", _contrast(final, name, term, reference.codes))]
    if term is None or (term.grid and term.width == 1):
        return [_Comparison("per SD of its ranks", np.ones(1))]
    if term.log2:
        return [_Comparison("per doubling", np.ones(1))]
    if term.width == 1:
        step = _readable_step(reference)
        words = "per unit" if step == 1 and not unit else f"per {step:g}{unit or ' units'}"
        return [_Comparison(words, np.array([step]))]
    ends = [float(f"{x:.3g}") for x in _typical_ends(reference)]
    if reference.decimals is not None:
        ends = [round(x, reference.decimals) for x in ends]
    words = f"{formats.plain_number(ends[1])} against {formats.plain_number(ends[0])}{unit}"
    return [_Comparison(words, _contrast(final, name, term, ends))]


def _contrast(final: FinalModel, name: Any, term: Term | None, ends: Any) -> np.ndarray:
    if name in final.grids or term is None:
        return np.diff(final.code_marker(name, np.array(ends), None))
    return np.diff(term.columns(Covariate.of(name, np.array(ends))))[:, 0]


def _typical_ends(reference: Reference) -> np.ndarray:
    """The quartiles, or percentiles further out if those are equal."""
    assert reference.grid is not None
    for share in (0.25, 0.1, 0.01):
        ends = grid_quantiles(reference.grid, np.array([share, 1 - share]))
        if ends[0] < ends[1]:
            break
    return ends


def _readable_step(reference: Reference) -> float:
    """A power of ten for which a line's ratio is neither 1.00 nor enormous."""
    spread = np.ptp(_typical_ends(reference)) if reference.grid else abs(reference.median) / 5
    if not spread > 0 or 0.5 <= spread < 10:
        return 1.0
    return 10.0 ** math.floor(math.log10(spread))


def _journal_coefficients(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    rows = []
    for part, final in read_models(result):
        row = {"outcome": part["outcome"].item(), "model": part["model"].item(), "note": ""}
        if final is None:
            rows.append(row | {"term": "", "words": "", "note": part["note"].item()})
            continue
        shares = part["kept_share"].to_series().to_dict()
        for name, place in final.places.items():
            for words, contrast in _compare_values(final, name):
                own, competing = final.coefficients[MODEL, :, place] @ contrast
                competing = competing if final.coefficients[MODEL, 1].any() else np.nan
                effects = {"own": own, "competing": competing, "kept_share": shares.get(name)}
                rows.append(row | {"term": name, "words": words, **effects})
    heads = ["outcome", "term", "model", "words", "note", "own", "competing", "kept_share"]
    shown = pd.DataFrame(rows, columns=heads).astype(dict.fromkeys(heads[5:], float))

    def ratios(effects: pd.Series) -> list[str]:
        return blank_if_missing(numbers(np.exp(effects.clip(upper=_LARGEST_LOG_RATIO)), digits - 1))

    is_slope, columns = shown["model"] == LEAST_SQUARES, {"Comparison": list(shown["words"])}
    if not is_slope.all():
        head = phrases.effect(result, but=LEAST_SQUARES).capitalize()
        columns[head] = ratios(shown["own"].mask(is_slope))
    if shown["competing"].notna().any():
        columns["For the competing events"] = ratios(shown["competing"])
    if is_slope.any():
        slopes = shown["own"].where(is_slope)
        sized = [formats.number(b, formats.decimals_for(b, digits)) for b in slopes]
        columns["Difference in the mean"] = blank_if_missing(sized)
    if (shown["kept_share"] < 1).any() or not result["kept"].all():
        columns["Kept in folds"] = blank_if_missing(kept_in_folds(shown))
    footnotes = [
        "Each comparison holds the other predictors fixed. No intervals are given, since the usual "
        "ones do not hold after selection or shrinkage.",
        "A number that entered as a curve is compared at two typical values."
        if tidy["form"].str.startswith("spline").any()
        else "",
    ]
    return assemble(shown, columns, "The predictors of the final model", footnotes)


def kept_in_folds(tidy: pd.DataFrame) -> list[str]:
    return [formats.MISSING if np.isnan(x) else f"{x:.0%}" for x in tidy["kept_share"]]


def _tidy_scores(result: xr.Dataset) -> pd.DataFrame:
    """Give the stored grid of each marker, for values that are not beyond a limit."""
    rows = [
        (part["outcome"].item(), marker, value, score)
        for part, final in read_models(result)
        for marker, grid in (final.grids.items() if final else ())
        for value, score in zip(grid.value, grid.score[1], strict=True)
    ]
    return pd.DataFrame(rows, columns=["outcome", "biomarker", "value", "normal_score"])


def _journal_scores(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    grids = dict(iter(tidy.groupby(["outcome", "biomarker"], sort=False)))
    values = [np.interp(_SCORES, grid["normal_score"], grid["value"]) for grid in grids.values()]
    columns = {
        f"At {score:g}".replace("-", "−"): [
            formats.plain_number(float(f"{round(each[k], 12):z.{digits}g}")) for each in values
        ]
        for k, score in enumerate(_SCORES)
    }
    labels = pd.DataFrame(list(grids), columns=["outcome", "biomarker"])
    note = "These are a guide. Predictions use a finer grid, which is saved with the model."
    return assemble(labels, columns, "Each marker's value at five normal scores", [note])


COEFFICIENTS = TableForms(_tidy_coefficients, _journal_coefficients)
SCORES = TableForms(_tidy_scores, _journal_scores)
