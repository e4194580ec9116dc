"""The tables, sentence and report section of `combine`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES
from concordwidgets.analysis.models.final_model import INTERCEPT, MODEL, FinalModel, read_models
from concordwidgets.output import findings, follow_up, formats, wording
from concordwidgets.output.designs import outcomes
from concordwidgets.output.journal import (
    assemble,
    blank_if_missing,
    counts,
    horizon_note,
    intervals,
    numbers,
)
from concordwidgets.output.models import methods, phrases
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import rows_of, slices, with_limits

_COLUMNS = (
    *("model", "n", "events", "base_c", "c", "c_low", "c_high"),
    *("gain", "gain_se", "gain_low", "gain_high", "penalty", "horizon_used", "note"),
)
_SCORES = (-2.0, -1.0, 0.0, 1.0, 2.0)
_MOST_MARKERS = 50
_SPLINE = (
    "With knots a, b and c, a spline is {(x − a)₊³ − (x − b)₊³ (c − a)/(c − b) + (x − c)₊³ "
    "(b − a)/(c − b)}/(c − a)²."
)


def _forms(frozen: FinalModel) -> list[tuple[str, bool]]:
    """What each coefficient multiplies, and whether a ratio of it alone means anything."""
    forms = [] if frozen.kind == COX else [("1", False)]
    for term in frozen.terms:
        shift = f" {'−' if term.centre > 0 else '+'} {abs(term.centre):g}"
        centred = "value" + (shift if term.centre else "")
        if term.levels:
            forms += [(f"against {formats.label(term.levels[0])}", True)] * term.width
        elif term.grid:
            forms += [(label or "", False) for label in term.labels]
        elif term.knots:
            knots = formats.listing(f"{knot:g}" for knot in term.knots)
            forms += [(centred, False), (f"spline with knots {knots}", False)]
        else:
            forms.append((centred, True))
    return forms + [("normal score", True)] * len(frozen.grids)


def tidy_coefficients(result: xr.Dataset) -> pd.DataFrame:
    rows = []
    for part, frozen in read_models(result):
        labels = {"outcome": part["outcome"].item(), "model": part["model"].item()}
        if frozen is None:
            rows.append(labels | {"term": "", "form": "", "note": part["note"].item()})
            continue
        shares = part["kept_share"].to_series().rename(str).to_dict()
        entries = zip(frozen.labels, _forms(frozen), frozen.coefficients[MODEL, 0], strict=True)
        for term, (form, has_ratio), coefficient in entries:
            ratio = np.exp(coefficient) if has_ratio and frozen.kind != LEAST_SQUARES else np.nan
            own = {"coefficient": coefficient, "ratio": ratio, "kept_share": shares.get(term)}
            rows.append(labels | {"term": term, "form": form, **own, "note": ""})
    columns = ["outcome", "term", "model", "form", "coefficient", "ratio", "kept_share", "note"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[4:7], float))


def _risk_formula(part: xr.Dataset, frozen: FinalModel) -> str:
    name = part["outcome"].item()
    if frozen.kind != COX:
        link = "The mean" if frozen.kind == LEAST_SQUARES else "The log odds"
        return f"{link} of {name} is the score."
    horizon = part["risk_horizon"].item()
    if frozen.has_competing_events or frozen.baseline.times[0] > 0:
        return f"A risk of {name} also needs the baseline hazards that are saved with the model."
    free = np.exp(-frozen.baseline.at(np.array([horizon]))[0, 0])
    return f"The risk of {name} by {follow_up.time(part, horizon)} is 1 − {free:.5g}^exp(score)."


def _kept_in_folds(tidy: pd.DataFrame) -> list[str]:
    return [formats.MISSING if np.isnan(x) else f"{x:.0%}" for x in tidy["kept_share"]]


def coefficients(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    sized = [formats.number(b, formats.decimals_for(b, digits + 1)) for b in tidy["coefficient"]]
    columns = {
        "Multiplies": list(tidy["form"].mask(tidy["term"] == INTERCEPT, "")),
        "Coefficient": blank_if_missing(sized),
    }
    if tidy["ratio"].notna().any():
        head = phrases.effect(result, but=LEAST_SQUARES)
        columns[head.capitalize()] = blank_if_missing(numbers(tidy["ratio"], digits - 1))
    if (tidy["kept_share"] < 1).any() or not result["kept"].all():
        columns["Kept in folds"] = blank_if_missing(_kept_in_folds(tidy))
    fitted = [(part, frozen) for part, frozen in read_models(result) if frozen]
    footnotes = [
        "The score is the sum of each coefficient times what it multiplies. A marker's normal "
        "score is the normal quantile of its rank in the development cohort, and 0 if missing.",
        _SPLINE if any(term.knots for _, frozen in fitted for term in frozen.terms) else "",
        *(_risk_formula(part, frozen) for part, frozen in fitted),
        "No intervals are given, since the usual ones do not hold after selection or shrinkage.",
    ]
    return assemble(tidy, columns, "The final model", footnotes)


def tidy_scores(result: xr.Dataset) -> pd.DataFrame:
    """The frozen grid of each marker, for values that are not beyond a limit."""
    rows = [
        (part["outcome"].item(), marker, value, score)
        for part, frozen in read_models(result)
        for marker, grid in (frozen.grids.items() if frozen else ())
        for value, score in zip(grid.value, grid.score[1], strict=True)
    ]
    return pd.DataFrame(rows, columns=["outcome", "biomarker", "value", "normal_score"])


def scores(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    grids = dict(iter(tidy.groupby(["outcome", "biomarker"], sort=False)))
    values = [np.interp(_SCORES, grid["normal_score"], grid["value"]) for grid in grids.values()]
    columns = {
        f"At {score:g}".replace("-", "−"): [
            formats.plain(float(f"{round(each[k], 12):z.{digits}g}")) for each in values
        ]
        for k, score in enumerate(_SCORES)
    }
    labels = pd.DataFrame(list(grids), columns=["outcome", "biomarker"])
    note = "These are a guide. Predictions use a finer grid, which is saved with the model."
    return assemble(labels, columns, "Each marker's value at five normal scores", [note])


def tidy_outcomes(result: xr.Dataset) -> pd.DataFrame:
    return rows_of(result, ("outcome",), _COLUMNS)


def performance(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = phrases.count_columns(tidy)
    columns |= phrases.gain_columns(tidy, result, digits, "of the score")
    footnotes = [phrases.PESSIMISTIC, phrases.follow_up_note(result)]
    return assemble(tidy, columns, "Cross-validated performance of the combined score", footnotes)


def tidy_markers(result: xr.Dataset) -> pd.DataFrame:
    frame = rows_of(result, ("outcome", "biomarker"), ("kept", "kept_share"))
    place = pd.factorize(frame["outcome"])[0]
    return frame.iloc[np.lexsort((-frame["kept_share"], place))].reset_index(drop=True)


def markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        "In the final model": ["yes" if kept else "no" for kept in tidy["kept"]],
        "Kept in folds": _kept_in_folds(tidy),
    }
    return assemble(tidy, columns, "How often each marker was kept")


def tidy_sizes(result: xr.Dataset) -> pd.DataFrame:
    return rows_of(result, ("outcome", "size"), with_limits("gain_by_size"))


def sizes(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        "Markers": counts(tidy["size"]),
        f"Gain ({wording.confidence(result)})": intervals(tidy, "gain_by_size", digits),
    }
    footnotes = [
        f"{phrases.PESSIMISTIC} The gain of a size that is picked from this table errs high.",
        horizon_note(result),
    ]
    caption = f"Cross-validated gain in {wording.measure(result)} as the panel grows"
    return assemble(tidy, columns, caption, footnotes)


def _finding(part: xr.Dataset) -> str:
    row, opening = tidy_outcomes(part).iloc[0], findings.opening(part)
    if np.isnan(row["gain"]):
        return f"{opening} the combined score has no cross-validated result. {row['note']}"
    kept, base = part["biomarker"].values[part["kept"].values == 1], phrases.base(part)
    score = f"a score of {formats.listing(kept, 6)}"
    if len(kept) < part.sizes["biomarker"]:
        score += f" (kept from {part.sizes['biomarker']:,} markers)"
    verdict = f"{score} {f'added to {base}' if base else 'did better than chance'}"
    return (
        f"{opening} {'' if row['gain_low'] > 0 else 'the data do not show that '}{verdict}. In "
        f"{phrases.subjects_followed(row)}, the cross-validated {wording.measure(part)} was "
        f"{formats.number(row['c'])} against {formats.number(row['base_c'])}, a gain of "
        f"{findings.estimate(part, row, 'gain')}. {phrases.PESSIMISTIC} {row['note']}"
    ).strip()


def section(result: xr.Dataset) -> Iterator[Block]:
    yield from map(_finding, slices(result))
    yield OUTCOMES.printed(result)
    if result.sizes["size"] > 1 and result["gain"].notnull().any():
        caption = f"The cross-validated gain as the panel grows, with {wording.confidence(result)}."
        yield Picture(f"{caption} {phrases.PESSIMISTIC}", "gains", result)
    yield COEFFICIENTS.printed(result)
    if not result["kept"].any():
        return
    yield SCORES.printed(result)
    if not result["kept"].all():
        most = result["kept_share"].fillna(0).max(set(result.dims) & {"outcome"})
        chosen = result.isel(biomarker=np.sort(np.argsort(-most.values)[:_MOST_MARKERS]))
        frame = MARKERS.printed(chosen)
        if result.sizes["biomarker"] > _MOST_MARKERS:
            frame.attrs["caption"] += f": the leading {_MOST_MARKERS}"
        yield frame


COEFFICIENTS, SCORES = TableForms(tidy_coefficients, coefficients), TableForms(tidy_scores, scores)
OUTCOMES, MARKERS = TableForms(tidy_outcomes, performance), TableForms(tidy_markers, markers)
COMBINE = Presentation(
    heading="Combined score",
    tables={
        "coefficients": COEFFICIENTS,
        "outcomes": OUTCOMES,
        "markers": MARKERS,
        "sizes": TableForms(tidy_sizes, sizes),
        "scores": SCORES,
    },
    basis=phrases.basis,
    sentence=findings.of_each_setting(_finding),
    methods=methods.combine,
    section=section,
    outcomes=outcomes,
)
