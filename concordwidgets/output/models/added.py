"""The tables, sentence and report section of `added_value`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.output import findings, follow_up, formats, wording
from concordwidgets.output.designs import outcomes
from concordwidgets.output.journal import (
    assemble,
    correction_note,
    counts,
    horizon_note,
    intervals,
    numbers,
    p_values,
)
from concordwidgets.output.models import methods, phrases
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import (
    SETTINGS,
    Grid,
    limits,
    rows_of,
    single,
    slices,
    with_limits,
)

_COLUMNS = (
    *("model", "n", "events", "scale", *with_limits("coefficient", se=True), *with_limits("ratio")),
    *("p", "p_adjusted", "base_c", "c", *with_limits("gain"), "gain_corrected"),
    *("proportional_p", "horizon_used", "note"),
)
_PAIR_COLUMNS = ("pair_n", *with_limits("delta", se=True), "delta_p", "delta_p_adjusted")
_MOST_NAMED = 5


def tidy_markers(result: xr.Dataset) -> pd.DataFrame:
    return rows_of(result, (*SETTINGS, "biomarker"), _COLUMNS)


def tidy_pairs(result: xr.Dataset) -> pd.DataFrame:
    if "delta" not in result:
        raise ValueError("This result compares no two markers. Name one with versus=.")
    grid = Grid(result, *SETTINGS, "biomarker", "versus")
    frame = grid.frame([*_PAIR_COLUMNS, "pair_note"], grid.distinct("biomarker", "versus"))
    return frame.rename(columns={"pair_note": "note"})


def _effect(row: Any, digits: int) -> tuple[str, int]:
    """The variable that a paper reports, and the decimals that show its interval."""
    name = "coefficient" if row["model"] == LEAST_SQUARES else "ratio"
    width = row[f"{name}_high"] - row[f"{name}_low"]
    if name == "coefficient":
        return name, formats.decimals_for(width, digits)
    return name, max(digits - 1, formats.decimals_for(width, digits - 2))


def markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    effects, scales = [], set(tidy["scale"]) - {""}
    for row in tidy.to_dict("records"):
        name, decimals = _effect(row, digits)
        effects.append(formats.interval(*limits(row, name), decimals))
    head = " ".join([phrases.effect(result).capitalize(), *(scales if len(scales) == 1 else [])])
    columns = {
        **phrases.count_columns(tidy),
        f"{head} ({wording.confidence(result)})": effects,
        **({"Scale": list(tidy["scale"])} if len(scales) > 1 else {}),
        **p_values(tidy, result),
        **phrases.gain_columns(tidy, result, digits, "with marker"),
        "Corrected gain": numbers(tidy["gain_corrected"], digits),
    }
    name, base = wording.measure(result), phrases.base(result)
    sd = "An SD is that of the marker's normal score, which depends on its ranks alone."
    nil = "Where the interval of the effect holds no effect, that of the gain starts at 0 or below."
    footnotes = [
        sd if "per SD" in scales else "",
        f"The p-values test the marker's coefficient. {correction_note(result)}".strip(),
        f"The gain is in {name}, on the subjects who have that marker. The corrected gain allows "
        "for fitting and judging a model on the same subjects, but not for picking a marker.",
        nil if (tidy["gain_low"] == 0).any() else "",
        phrases.follow_up_note(result),
    ]
    caption = f"What each marker adds to {base}" if base else "Each marker alone, unadjusted"
    return assemble(tidy, columns, caption, footnotes)


def pairs(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    made = ModelProvenance.of(result)
    family = replace(made, family_size=made.pair_family_size)
    columns = {
        "n": counts(tidy["pair_n"]),
        f"Difference in gain ({wording.confidence(result)})": intervals(tidy, "delta", digits),
        **p_values(tidy, family, "delta_p"),
    }
    footnotes = [
        "Both models are fitted to the subjects who have both markers. The test is conservative "
        "where both gains are small.",
        correction_note(family),
        horizon_note(result),
    ]
    caption = (
        f"Differences between markers in what they add to {phrases.base(result) or 'no model'}"
    )
    return assemble(tidy, columns, caption, footnotes)


def _numbers(part: xr.Dataset, row: Any) -> str:
    name, decimals = _effect(row, 3)
    effect = findings.estimate(part, row, name, decimals, row["scale"])
    tested = "" if np.isnan(row["p"]) else f", {findings.corrected_p(part, row['p_adjusted'])}"
    text = f"{phrases.effect(part)} {effect}{tested}, in {phrases.subjects(row)}."
    if np.isfinite(row["gain"]):
        measure = ", ".join(filter(None, [follow_up.horizon(part), f"the {wording.measure(part)}"]))
        text += (
            f" {measure[0].upper()}{measure[1:]} went from {formats.number(row['base_c'])} to "
            f"{formats.number(row['c'])}, a gain of {findings.estimate(part, row, 'gain')}."
        )
    return f"{text} {row['note']}".strip()


def _finding(part: xr.Dataset) -> str:
    """Of one outcome, group and horizon: one marker's verdict, or the panel's."""
    tidy, base = tidy_markers(part), phrases.base(part)
    adds = f"added to {base}" if base else "predicted the outcome"
    tested = tidy[tidy["p"].notna()]
    found = tested[tested["p_adjusted"] <= ModelProvenance.of(part).alpha]
    opening = findings.opening(part, SETTINGS[:2])
    if tested.empty:
        notes = " ".join(list(dict.fromkeys(tidy["note"]))[:3])
        return f"{opening} no marker could be tested. {notes}".strip()
    if len(tidy) == 1:
        row = tidy.iloc[0]
        doubt = "the data do not show that " if found.empty else ""
        return f"{opening} {doubt}{row['biomarker']} {adds}: {_numbers(part, row)}"
    if found.empty:
        row = tested.loc[tested["p"].idxmin()]
        return (
            f"{opening} the data do not show that any of the {len(tested):,} markers tested "
            f"{adds}. The nearest was {row['biomarker']}: {_numbers(part, row)}"
        )
    found = found.sort_values("gain", ascending=False, kind="stable")
    row, names = found.iloc[0], formats.listing(found["biomarker"], _MOST_NAMED + 1)
    leader = "The largest gain was that of" if len(found) > 1 else "For"
    return (
        f"{opening} {len(found):,} of the {len(tested):,} markers tested {adds} "
        f"({wording.significance(part)}): {names}. "
        f"{leader} {row['biomarker']}: {_numbers(part, row)}"
    )


def _pair_finding(part: xr.Dataset) -> str:
    grid = Grid(single(part, ("biomarker", "versus")), "biomarker", "versus")
    row = grid.frame([*_PAIR_COLUMNS, "pair_note"]).iloc[0]
    opening, names = findings.opening(part), [row["biomarker"], row["versus"]]
    if np.isnan(row["delta_p"]):
        return f"{opening} {names[0]} could not be compared with {names[1]}. {row['pair_note']}"
    made, base = ModelProvenance.of(part), phrases.base(part) or "no model"
    verdict = f"the data do not show whether {names[0]} or {names[1]} added more to {base}"
    if row["delta_p_adjusted"] <= made.alpha:
        more, less = names if row["delta"] > 0 else names[::-1]
        verdict = f"{more} added more to {base} than {less} did"
    p = findings.corrected_p(
        replace(made, family_size=made.pair_family_size), row["delta_p_adjusted"]
    )
    return (
        f"{opening} {verdict}: the gain in {wording.measure(part)} of {names[0]} minus that of "
        f"{names[1]} was {findings.estimate(part, row, 'delta')}, "
        f"{p}, in the {formats.count(row['pair_n'])} subjects with both."
    )


def sentence(result: xr.Dataset, **labels: Any) -> str:
    say = _pair_finding if "versus" in labels else _finding
    return findings.of_each_setting(say)(result, **labels)


def section(result: xr.Dataset) -> Iterator[Block]:
    yield from map(_finding, slices(result))
    measure, confidence = wording.measure(result), wording.confidence(result)
    for part in slices(result, SETTINGS if result.sizes.get("group", 1) > 6 else SETTINGS[::2]):
        if part["coefficient"].notnull().any():
            effect = f"Each marker's {phrases.effect(part)} for {phrases.where(part)}"
            yield Picture(f"{effect}, with {confidence}.", "forest", part)
            gain = f"Each marker's gain in {measure} for {wording.setting(part)}"
            yield Picture(f"{gain}, with {confidence}.", "gains", part)
    yield MARKERS.of_leaders(result, "gain", by="gain")
    if "delta" in result:
        yield PAIRS.of_leaders(result, "delta", by="gain")


MARKERS, PAIRS = TableForms(tidy_markers, markers), TableForms(tidy_pairs, pairs)
ADDED_VALUE = Presentation(
    heading="Added value",
    tables={"markers": MARKERS, "pairs": PAIRS},
    basis=phrases.basis,
    sentence=sentence,
    methods=methods.added_value,
    section=section,
    outcomes=outcomes,
)
