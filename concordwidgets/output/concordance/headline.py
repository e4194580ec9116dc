"""What a panel shows for one outcome: the one story of sentence, report and workbench."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance import phrases, tidy
from concordwidgets.output.concordance.sentence import only_pair, pair_sentence
from concordwidgets.output.results import (
    BLANKED,
    PAIR,
    SETTINGS,
    Grid,
    choose,
    labels_of,
    provenance,
    single,
)

WIDE = 30  # markers, past which a panel is a screen and its discoveries come first
_NAMED = 8


def headline(result: xr.Dataset, **at: Any) -> str:
    """The leader, what a screen discovered, and the best set if the result is from `rank`."""
    part = single(choose(result, **at))
    if (rows := tidy.markers(part)).empty:
        raise ValueError(BLANKED)
    if "c" not in rows:
        raise ValueError("The result has lost its variable 'c', which this needs.")
    rows = rows.sort_values("c", ascending=False, kind="stable")
    made = provenance(part)
    place = wording.setting(part, SETTINGS[:2] if follow_up.at_a_time(part) else SETTINGS)
    place = ", ".join([place + wording.subgroup(part), *wording.qualifiers(part)])
    if rows["c"].isna().all():
        reasons = set(rows.get("note", []))
        reason = reasons.pop() if len(reasons) == 1 else ""
        return f"For {place}, no marker has {made.estimand.a_name}. {reason}".strip()

    # A slice may have lost the leader or members of the best set, so it speaks of what it shows.
    whole = len(rows) == made.markers and not made.joined
    leader = _leader(part, rows, whole)
    if len(rows) > WIDE and "c_p_adjusted" in rows:
        text = f"For {place}, {_discoveries(part, rows, whole)}; {leader}."
    else:
        text = f"For {place}, {leader}."
    if len(rows) > WIDE:
        runners = rows.iloc[1:4].dropna(subset="c")
        texts = map("{} ({:.3f})".format, runners["biomarker"], runners["c"])
        text += f" Next come {formats.listing(texts)}." if len(runners) > 1 else ""
    if "in_best_set" in rows and len(rows) > 1:
        text += f" {_best_set(part, rows, whole)}"
    # Such a marker comes last, though it may be the strongest of all.
    backwards = rows["biomarker"][rows.get("c_high", rows["c"]) < 0.5].tolist()[::-1]
    if backwards and made.ties == "half" and len(rows) > 1:
        text += f" The data run against the direction used for {formats.listing(backwards, 6)}."
    return text


def explain_measure(result: xr.Dataset) -> str:
    """What the measure means, for a report to say once."""
    name, timed = wording.measure(result), follow_up.timed_outcomes(result)
    if follow_up.at_a_time(result):
        picked = "the one who has had the event, of one subject who has and one who has not"
    elif len(timed) == len(labels_of(result, "outcome")):
        picked = "the one of two subjects who has the event first"
    else:
        picked = "which of two subjects has the higher outcome" + (
            ", or the earlier event" if timed else ""
        )
    return (
        f"The {name} is the chance that a marker picks {picked}. A coin gets one half, and a "
        "perfect marker gets one."
    )


def finding(result: xr.Dataset, **at: Any) -> str:
    """For `compare`: a pair's test if one pair is named or left, and otherwise the headline."""
    chosen = choose(result, **at)
    if "versus" not in chosen.coords:  # only the markers' own variables were kept
        return headline(chosen)
    if at.keys() & set(PAIR) or chosen.sizes.keys().isdisjoint(PAIR) or only_pair(chosen):
        return pair_sentence(result, **at)
    return headline(chosen)


def _leader(part: xr.Dataset, rows: pd.DataFrame, whole: bool) -> str:
    best = rows.iloc[0]
    name = wording.c_name(part) if follow_up.at_a_time(part) else wording.measure(part)
    details = []
    if np.isfinite(best.get("c_low", np.nan)) and "c_high" in best:
        limits = f"{formats.number(best['c_low'])} to {formats.number(best['c_high'])}"
        details.append(f"{wording.confidence(part)} {limits}")
    sign = phrases.observed_signs(part, best.get("direction", np.nan), best["c"])
    if not np.isnan(sign):
        timed = bool(follow_up.timed_outcomes(part))
        reverse = "" if sign == best["direction"] else ", the reverse of the direction used"
        details.append(wording.direction(float(sign), timed, best["outcome"]) + reverse)
    value = formats.number(best["c"]) + (f" ({'; '.join(details)})" if details else "")
    if len(rows) == 1:
        return f"{best['biomarker']} has {provenance(part).estimand.article} {name} of {value}"
    text = f"{best['biomarker']} has the highest {name}{'' if whole else ' here'}, {value}"
    if "winner" in part and "winner_c_corrected" in part:
        grid = Grid(part)
        corrected = float(grid["winner_c_corrected"])
        moved = np.isfinite(corrected) and formats.number(corrected) != formats.number(best["c"])
        if moved and grid["winner"] == str(best["biomarker"]):
            text += f", or {formats.number(corrected)} allowing for its having been picked"
    return text


def _discoveries(part: xr.Dataset, rows: pd.DataFrame, whole: bool) -> str:
    found = int((rows["c_p_adjusted"] <= provenance(part).alpha).sum())
    markers = f"of the {len(rows):,} markers" + ("" if whole else " here")
    number = {0: "none", 1: "one"}.get(found, f"{found:,}")
    subject = f"{number} {markers} {'differ' if found > 1 else 'differs'}"
    return f"{subject} from chance ({wording.significance(wording.against_chance(part))})"


def _best_set(part: xr.Dataset, rows: pd.DataFrame, whole: bool) -> str:
    best = rows["biomarker"][rows["in_best_set"] == 1].tolist()
    tested, level = int(rows["c"].notna().sum()), formats.percent(provenance(part).level)
    if not whole:
        members = formats.listing(best) if 0 < len(best) <= _NAMED else f"{len(best):,}"
        return f"Of the {len(rows):,} markers here, {members} may be the best ({level} best set)."
    if len(best) >= tested:
        return "The data cannot single out a best marker: none can be ruled out."
    if len(best) == 1:
        return f"With {level} confidence, {best[0]} is better than every other marker."
    if len(best) <= _NAMED:
        return (
            f"The data cannot tell {formats.listing(best)} apart: with {level} confidence, the "
            "best marker is one of these."
        )
    return (
        f"Any of {len(best):,} markers may be the best, and {tested - len(best):,} are ruled out."
    )
