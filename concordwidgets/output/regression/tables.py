"""The journal tables of `regress`: Table 2, its checks, its periods and its subgroups."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.regression.result import RegressionProvenance
from concordwidgets.analysis.regression.rows import Shown
from concordwidgets.analysis.regression.specification import MULTIVARIABLE, UNIVARIABLE
from concordwidgets.output import formats, journal, wording
from concordwidgets.output.formats import capitalise
from concordwidgets.output.labels import with_unit
from concordwidgets.output.presentation import TableForms
from concordwidgets.output.regression import phrases, tidy
from concordwidgets.output.regression.phrases import TermWords
from concordwidgets.output.results import alpha_of, group_name

Line = dict[str, str]  # a printed row's cells, by the heads of their columns
Row = dict[Any, Any]

INDENT = "\u2003"
MOST_SIDE_BY_SIDE = 4  # groups; more of them stand under one another
_KEYS = {"outcome": "Outcome", "group": "Group", "hazard": "Hazard", "fit": "Model"}
_REGRESSIONS = {COX: "Cox", LOGISTIC: "logistic", LEAST_SQUARES: "linear"}
_ABBREVIATIONS = {COX: "HR: hazard ratio.", LOGISTIC: "OR: odds ratio."}


def print_terms(rows: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Table 2. Side by side stand the hazards where events compete, else the groups or the fits."""
    rows = _without_twin_fit(rows, result)
    if "hazard" in rows and (rows.groupby("outcome")["hazard"].nunique() > 1).all():
        across, heads = "hazard", rows["hazard"].map(phrases.HAZARD_NAMES)
    elif "group" in rows and 1 < rows["group"].nunique() <= MOST_SIDE_BY_SIDE:
        across, heads = "group", [f"{group_name(result, each)}:" for each in rows["group"]]
    else:
        across, heads = "fit", rows["fit"].map(phrases.name_fit)
    kinds = formats.listing(_REGRESSIONS[model] for model in dict.fromkeys(rows["model"]))
    caption = capitalise(f"{kinds} regression".strip())
    if across == "group":  # The column "Group" would otherwise put this in the caption.
        caption += f", by {formats.listing(RegressionProvenance.of(result).by)}"
    return _print_side_by_side(rows.assign(head=heads), across, result, digits, caption)


def print_periods(rows: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The periods of follow-up stand side by side."""
    rows, units = _without_twin_fit(rows, result), phrases.time_units(result)
    heads = [phrases.name_period(row, units[row["outcome"]]) for row in rows.to_dict("records")]
    rows = rows.assign(head=[f"{capitalise(head)}:" for head in heads])
    return _print_side_by_side(rows, "period", result, digits, "Hazard ratios in each period")


def _without_twin_fit(rows: pd.DataFrame, result: xr.Dataset) -> pd.DataFrame:
    """A single term has one model, which is shown once."""
    if phrases.has_one_term(result):
        return tidy.last_fit(rows).assign(fit=UNIVARIABLE)
    return rows


def _blocks(rows: pd.DataFrame, across: str = "") -> Iterator[tuple[Line, pd.DataFrame]]:
    """Yield each run of rows that share a setting, with the cells that name it."""
    keys = [name for name in _KEYS if name in rows and name != across]
    for labels, block in rows.groupby(keys, sort=False):
        at = dict(zip(keys, labels, strict=True))
        if "hazard" in at:
            at["hazard"] = (
                phrases.HAZARD_NAMES[at["hazard"]] if block["model"].iloc[0] == COX else ""
            )
        if "fit" in at:
            at["fit"] = phrases.name_fit(at["fit"])
        yield {_KEYS[name]: formats.label(label) for name, label in at.items()}, block


def _print_side_by_side(
    rows: pd.DataFrame, across: str, result: xr.Dataset, digits: int, caption: str
) -> pd.DataFrame:
    """Give each term a line, with an estimate and a p-value under each `head` of the rows."""
    words, alpha, lines = phrases.describe_terms(result), alpha_of(result), []
    effect = phrases.name_effects(rows["model"], phrases.SHORT_EFFECTS)
    effect += f" ({wording.confidence(result)})"
    own_counts = across in ("group", "period")  # Each column has other subjects or events.
    columns = [] if own_counts else ["n", "Events", "Competing events"]
    for head in dict.fromkeys(rows["head"]):
        columns += [f"{head} events/n"] if own_counts else []
        columns += [f"{head} {effect}", f"{head} p"]

    def write_line(label: str, cells: Sequence[Row], is_heading: bool = False) -> Line:
        line = {"Term": label}
        for row in cells:
            head, counts = row["head"], _count_cells(row, words[row["term"]], is_heading)
            if own_counts:
                counts = {f"{head} events/n": _write_events_of(counts, row["model"])}
            elif across == "hazard" and row["hazard"] == "competing":
                counts = {"n": counts["n"], "Competing events": counts["Events"]}
            line |= counts
            if not is_heading:
                line[f"{head} {effect}"] = phrases.write_interval(row, digits)
            line[f"{head} p"] = _write_p(row["joint_p" if is_heading else "p"], alpha)
        if not is_heading:
            line["Note"] = _join_notes(cells)
        return line

    for setting, block in _blocks(rows, across):
        block = block.iloc[pd.Index(list(words)).get_indexer(block["term"]).argsort(kind="stable")]
        for variable, own in block.groupby("variable", sort=False):
            cells = [each.to_dict("records") for _, each in own.groupby("term", sort=False)]
            said = [words[each[0]["term"]] for each in cells]
            if said[0].has_heading:
                written = [write_line(str(variable), cells[0], is_heading=True)]
                written += [
                    write_line(INDENT + x.comparison, each)
                    for x, each in zip(said, cells, strict=True)
                ]
                if len(cells) == 2 and said[0].form == Shown.CATEGORIES:  # One p says it all.
                    written[0] = {k: x for k, x in written[0].items() if not k.endswith(" p")}
            else:
                written = [write_line(said[0].in_full(), cells[0])]
            written[0] |= _interaction_cells(cells[0][0], result)
            lines += [setting | line for line in written]
    return _assemble(lines, ["Term", *columns], caption, list(_footnotes(rows, result)))


def _count_cells(row: Row, words: TermWords, is_heading: bool) -> Line:
    """Count a category's own subjects, and give all of them beside any variable's name."""
    if words.has_heading and not is_heading:
        counts = row["category_n"], row["category_events"]
    else:
        counts = row["n"], row["events"]
    cells = journal.blank_if_missing([formats.count(count) for count in counts])
    return dict(zip(["n", "Events"], cells, strict=True))


def _write_events_of(counts: Line, model: str) -> str:
    """Such as "94/246", or the number of subjects alone for an outcome without events."""
    if model == LEAST_SQUARES or not counts["n"]:
        return counts["n"]
    return f"{counts['Events'] or formats.MISSING}/{counts['n']}"


def _write_p(p: float, alpha: float) -> str:
    return "" if pd.isna(p) else formats.p_value(p, alpha)


def _join_notes(cells: Sequence[Row]) -> str:
    """Say whose a note is, unless all the columns share it."""
    heads: dict[str, list[str]] = {}
    for row in cells:
        heads.setdefault(row["note"], []).append(row["head"].removesuffix(":"))
    if len(heads) == 1:
        return next(iter(heads))
    return " ".join(f"{formats.listing(own)}: {note}" for note, own in heads.items() if note)


def _interaction_cells(row: Row, result: xr.Dataset) -> Line:
    if pd.isna(row.get("interaction_p")):
        return {}
    cells = {"p for interaction": _write_p(row["interaction_p"], alpha_of(result))}
    if wording.correction(result):
        cells["Corrected p"] = _write_p(row["interaction_p_adjusted"], alpha_of(result))
    return cells


def _assemble(
    lines: list[Line], columns: list[str], caption: str, footnotes: list[str]
) -> pd.DataFrame:
    """Put the lines under these columns, and leave out any column that says nothing."""
    heads = [*_KEYS.values(), *columns, "p for interaction", "Corrected p", "Note"]
    cells = {head: [line.get(head, "") for line in lines] for head in heads}
    cells = {head: each for head, each in cells.items() if any(each) or head == columns[0]}
    if len(outcomes := set(cells.get("Outcome", []))) == 1:  # The caption names the only outcome.
        subject, comma, rest = caption.partition(", by ")
        caption = f"{subject} for {outcomes.pop()}{comma}{rest}"
        del cells["Outcome"]
    if len(models := set(cells.get("Model", []))) == 1:  # The caption names the only fit.
        caption += f" ({_lower_own_name(models.pop())})"
        del cells["Model"]
    if "Events" not in cells and not any(
        "/" in x for k in cells if "events/n" in k for x in cells[k]
    ):
        cells = {head.replace("events/n", "n"): each for head, each in cells.items()}
    return journal.assemble(pd.DataFrame(), cells, caption, footnotes)


def _lower_own_name(fit: str) -> str:
    return fit.lower() if fit.lower() in (UNIVARIABLE, MULTIVARIABLE) else fit


def _footnotes(rows: pd.DataFrame, result: xr.Dataset) -> Iterator[str]:
    words, made = phrases.describe_terms(result), RegressionProvenance.of(result)
    forms = {words[term].form for term in rows["term"]}
    yield " ".join(_ABBREVIATIONS[x] for x in dict.fromkeys(rows["model"]) if x in _ABBREVIATIONS)
    for fit in dict.fromkeys(rows["fit"]):
        held = (made.models or {}).get(fit, made.terms)
        # The table may no longer show all that a model held.
        if fit != UNIVARIABLE and set(held) - set(rows["variable"][rows["fit"] == fit]):
            yield f"{phrases.name_fit(fit)}: the terms were {formats.listing(held, 30)}."
    if Shown.NORMAL_SCORE in forms:
        yield "An SD is that of the marker's normal score, which depends on its ranks alone."
    if Shown.SPLINE in forms:
        yield (
            "A number that entered as a curve is shown as its upper quartile against its lower. "
            "The p-value beside its name tests the whole curve."
        )
    if "hazard" in rows:
        yield (
            "Event, Competing: the ratio of that event's own rate, among those who have had "
            "neither. Fine-Gray: the subdistribution hazard ratio, which follows the cumulative "
            "incidence of the event, and so also falls where the competing events rise."
        )
    if "interaction_p" in rows and rows["interaction_p"].notna().any():
        yield "Each group has its own fit. The test of interaction compares those fits."
        yield journal.correction_note(result) if wording.correction(result) else ""
    if rare := [name for name in made.with_rare if name in set(rows["variable"])]:
        yield (
            f"{formats.listing(rare)}: a category of under five subjects is in the model, but is "
            "not shown."
        )
    for name, count in (made.limited or {}).items():
        if any(
            x.variable == name and x.form in (Shown.LINE, Shown.LOGARITHM) for x in words.values()
        ):
            yield (
                f"{name}: {count:,} {'value' if count == 1 else 'values'} beyond a limit counted "
                "as that limit. If they are many, this biases its effect."
            )


def print_checks(rows: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each variable's test as a whole, for curvature, and for proportional hazards."""
    heads = {
        "joint_p": "Overall p",
        "curvature_p": "Curvature p",
        "proportional_p": "Proportional hazards p",
    }
    lines = [
        setting
        | {"Term": str(row["variable"])}
        | {head: _write_p(row[name], alpha_of(result)) for name, head in heads.items()}
        for setting, block in _blocks(_without_twin_fit(rows, result))
        for row in block.to_dict("records")
    ]
    notes = {
        "curvature_p": "A small p for curvature says that a straight line would not do.",
        "proportional_p": "A small p for proportional hazards says that the hazard ratio changes "
        "with time.",
    }
    footnotes = [note for name, note in notes.items() if rows[name].notna().any()]
    return _assemble(lines, ["Term", *heads.values()], "Tests of each term", footnotes)


def print_subgroups(rows: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each factor has a line with its test of interaction, and its subgroups stand under it."""
    rows = _without_twin_fit(rows[~rows["is_reference"].astype(bool)], result)
    words, lines = phrases.describe_terms(result), []
    effect = capitalise(phrases.name_effects(rows["model"], phrases.SHORT_EFFECTS))
    effect += f" ({wording.confidence(result)})"
    terms = [words[term] for term in dict.fromkeys(rows["term"])]
    for setting, block in _blocks(rows):
        for factor, own in block.groupby("factor", sort=False):
            records = own.to_dict("records")
            lines.append(
                setting
                | {"Subgroup": with_unit(result, factor)}
                | _interaction_cells(records[0], result)
            )
            for row in records:
                counts = journal.blank_if_missing([formats.count(row[x]) for x in ("n", "events")])
                line = {
                    "Subgroup": INDENT + row["factor_level"],
                    "Category": row["level"] if len(terms) > 1 else "",
                    **dict(zip(["n", "Events"], counts, strict=True)),
                    effect: phrases.write_interval(row, digits),
                    "Note": row["note"],
                }
                lines.append(setting | line)
    caption = "Effects within subgroups"
    if terms:
        what = (
            terms[0].in_sentence()
            if len(terms) == 1
            else f"for {terms[0].variable} against {terms[0].reference}"
        )
        caption = f"{capitalise(phrases.name_effects(rows['model']))} {what} within subgroups"
    columns = ["Subgroup", "Category", "n", "Events", effect]
    return _assemble(lines, columns, caption, list(_footnotes(rows, result)))


TABLES = {
    "terms": TableForms(tidy.terms, print_terms),
    "checks": TableForms(tidy.checks, print_checks),
    "periods": TableForms(tidy.periods, print_periods),
    "subgroups": TableForms(tidy.subgroups, print_subgroups),
}
