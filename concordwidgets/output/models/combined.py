"""The performance tables, sentence and report section of `combine`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX
from concordwidgets.output import findings, formats, wording
from concordwidgets.output.designs import outcomes
from concordwidgets.output.journal import assemble, counts, horizon_note, intervals
from concordwidgets.output.models import phrases, risk_words, risks
from concordwidgets.output.models.coefficients import COEFFICIENTS, SCORES, kept_in_folds
from concordwidgets.output.models.combined_methods import write_methods
from concordwidgets.output.models.points import POINTS, split_points
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import rows_of, slices, with_limits

_COLUMNS = (
    *("model", "n", "events", "base_c", "c", "c_low", "c_high"),
    *("gain", "gain_se", "gain_low", "gain_high", "penalty", "horizon_used"),
    *("brier", "base_brier", "brier_null", *with_limits("brier_gain")),
    *("filled_values", "filled_subjects", "note"),
)
_MOST_MARKERS = 50
_FEWEST_SIZES_DRAWN = 3


def _tidy_outcomes(result: xr.Dataset) -> pd.DataFrame:
    return risks.rows_with(result, _COLUMNS)


def _journal_outcomes(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = phrases.count_columns(tidy)
    columns |= phrases.gain_columns(tidy, result, digits, "of the score")
    columns |= risks.without_empty(risks.brier_columns(tidy, result, digits))
    footnotes = [phrases.PESSIMISTIC, phrases.follow_up_note(result)]
    if tidy["brier"].notna().any():
        footnotes.append(risks.risk_note(result))
    return assemble(tidy, columns, "Cross-validated performance of the combined score", footnotes)


def _tidy_markers(result: xr.Dataset) -> pd.DataFrame:
    columns = [name for name in ("kept", "kept_share", "filled") if name in result]
    frame = rows_of(result, ("outcome", "biomarker"), columns)
    place = pd.factorize(frame["outcome"])[0]
    return frame.iloc[np.lexsort((-frame["kept_share"], place))].reset_index(drop=True)


def _journal_markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        "In the final model": ["yes" if kept else "no" for kept in tidy["kept"]],
        "Kept in folds": kept_in_folds(tidy),
    }
    if "filled" in tidy and tidy["filled"].any():
        columns["Missing, filled with the median"] = counts(tidy["filled"])
    return assemble(tidy, columns, "The candidate markers, and how often each was kept")


def _tidy_sizes(result: xr.Dataset) -> pd.DataFrame:
    return rows_of(result, ("outcome", "size"), with_limits("gain_by_size"))


def _journal_sizes(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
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
    row, opening = _tidy_outcomes(part).iloc[0], findings.opening(part)
    if np.isnan(row["gain"]):
        return f"{opening} the combined score has no cross-validated result. {row['note']}"
    sentences = [f"{opening} {_discrimination(part, row)}", risk_words.accuracy_finding(part)]
    if worse := risk_words.worse_than_no_model(part):
        sentences.append(f"So {worse}.")
    sentences += [*risk_words.decision_findings(part), _describe_filling(row), row["note"]]
    return " ".join(filter(None, sentences))


def _discrimination(part: xr.Dataset, row: pd.Series) -> str:
    kept, base = part["biomarker"].values[part["kept"].values == 1], phrases.base(part)
    score = f"a score of {formats.listing(kept, 6)}"
    if len(kept) < part.sizes["biomarker"]:
        score += f" (kept from {part.sizes['biomarker']:,} markers)"
    # C says only that subjects are put in order, not that their risks are right.
    verdict = f"{score} added to {base}" if base else f"{score} ranked subjects better than chance"
    if row["gain_low"] > 0:
        verdict += f": it put {phrases.count_pairs(row['gain'])}"
    else:
        verdict = f"the data do not show that {verdict}"
    span = " in all follow-up" if row["model"] == COX and not phrases.is_cut(part) else ""
    return (
        f"{verdict}. In {phrases.subjects(row)}{span}, the cross-validated "
        f"{wording.measure(part)} was {formats.number(row['c'])} against "
        f"{formats.number(row['base_c'])}, a gain of {findings.estimate(part, row, 'gain')}."
    )


def _describe_filling(row: pd.Series) -> str:
    if not row["filled_values"] > 0:
        return ""
    values, subjects = (formats.count(row[name]) for name in ("filled_values", "filled_subjects"))
    return f"Missing markers were filled with the median: {values}, in {subjects} of the subjects."


def _sentence(result: xr.Dataset, **labels: object) -> str:
    text = findings.of_each_setting(_finding)(result, **labels)
    return f"{text} {phrases.PESSIMISTIC}" if risks.has(result, "gain") else text


def _section(result: xr.Dataset) -> Iterator[Block]:
    yield from map(_finding, slices(result))
    yield OUTCOMES.printed(result)
    yield COEFFICIENTS.printed(result)
    if not result["kept"].any():
        return
    for part in slices(result, ["outcome"]):
        if "Points" in (points := POINTS.printed(part)):
            yield from split_points(points)
    yield from risks.risk_exhibits(result)
    if result.sizes["size"] >= _FEWEST_SIZES_DRAWN and risks.has(result, "gain"):
        caption = f"The cross-validated gain as the panel grows, with {wording.confidence(result)}."
        yield Picture(caption, "gains", result)
    if not result["kept"].all() or ("filled" in result and result["filled"].any()):
        most = result["kept_share"].fillna(0).max(set(result.dims) & {"outcome"})
        chosen = result.isel(biomarker=np.sort(np.argsort(-most.values)[:_MOST_MARKERS]))
        frame = MARKERS.printed(chosen)
        if result.sizes["biomarker"] > _MOST_MARKERS:
            frame.attrs["caption"] += f": the leading {_MOST_MARKERS}"
        yield frame


OUTCOMES = TableForms(_tidy_outcomes, _journal_outcomes)
MARKERS = TableForms(_tidy_markers, _journal_markers)
COMBINE = Presentation(
    heading="Combined score",
    tables={
        "coefficients": COEFFICIENTS,
        "outcomes": OUTCOMES,
        "points": POINTS,
        "markers": MARKERS,
        "sizes": TableForms(_tidy_sizes, _journal_sizes),
        "scores": SCORES,
        "decisions": risks.DECISIONS,
        "classes": risks.CLASSES,
        "calibration": risks.GROUPS,
    },
    basis=phrases.basis,
    sentence=_sentence,
    methods=write_methods,
    works=risk_words.WORKS,
    section=_section,
    outcomes=outcomes,
)
