"""The cohort in which a model was validated, beside the one in which it was developed."""

import json

import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive.describe import CATEGORY, COUNTS
from concordwidgets.analysis.models.description import read_description
from concordwidgets.analysis.models.validate import ValidationProvenance
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data.layout import OUTCOME_COORDINATES
from concordwidgets.output import designs
from concordwidgets.output.descriptive.table_one import characteristics
from concordwidgets.output.journal import assemble
from concordwidgets.output.labels import label_of
from concordwidgets.output.presentation import TableForms
from concordwidgets.output.results import slices


def cohort_names(result: xr.Dataset) -> tuple[str, str]:
    """Name the model's cohort and the validation's, within a sentence."""
    made = ValidationProvenance.of(result)
    return made.development or "the development cohort", made.cohort or "the validation cohort"


def _text(part: xr.Dataset, name: str) -> str:
    """Read one outcome's text, of which `where` may have made copies and blanked some."""
    copies = part[name].values.ravel().tolist() if name in part else []
    return next((each for each in copies if isinstance(each, str)), "")


def _tidy(result: xr.Dataset) -> pd.DataFrame:
    """Give the rows of `describe` for each outcome and cohort."""
    made, frames = ValidationProvenance.of(result), []
    cohorts = {
        "development_description": ": ".join(filter(None, ["Development", made.development])),
        "description": ": ".join(filter(None, ["Validation", made.cohort])),
    }
    for part in slices(result, ["outcome"]):
        for variable, cohort in cohorts.items():
            if len(rows := read_description(_text(part, variable))):
                rows.insert(0, "cohort", cohort)
                rows.insert(0, "outcome", part["outcome"].item())
                frames.append(rows)
    if not frames:
        return pd.DataFrame(columns=["outcome", "cohort", "name", "variable"])
    return pd.concat(frames, ignore_index=True).astype(dict.fromkeys(COUNTS, "Int64"))


def _journal(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    caption = (
        f"Characteristics of the {'two cohorts' if tidy['cohort'].nunique() > 1 else 'cohort'}"
    )
    if tidy.empty:
        return assemble(pd.DataFrame(), {"Characteristic": []}, caption)
    plain, tables = result.assign_attrs(by="[]", subjects=0), {}
    for outcome, rows in tidy.groupby("outcome", sort=False):
        rows = rows.rename(columns={"cohort": "group"})
        rows["name"] = rows["variable"] = [label_of(result, name) for name in rows["variable"]]
        # A marker of one cohort may be a covariate of the other.
        own = rows["kind"] != CATEGORY
        rows.loc[own, "kind"] = rows[own].groupby("name")["kind"].transform("last")
        tables[outcome] = characteristics(rows, plain, digits)
    footnotes = [note for table in tables.values() for note in table.attrs["footnotes"]]
    footnotes.append("A category of fewer than five subjects is not shown.")
    table = next(iter(tables.values())) if len(tables) == 1 else _one_under_another(tables)
    table.attrs = {"caption": caption, "footnotes": list(dict.fromkeys(footnotes))}
    return table


def _one_under_another(tables: dict) -> pd.DataFrame:
    """Each outcome has its own subjects, so their number moves from the heads to a row."""
    parts = []
    for outcome, table in tables.items():
        heads = [head.removesuffix(")").rpartition(" (n = ") for head in table.columns[2:]]
        columns = [*table.columns[:2], *(cohort for cohort, _, _ in heads)]
        rows = [["Subjects", "n", *(n for _, _, n in heads)], *table.to_numpy().tolist()]
        parts.append(pd.DataFrame(rows, columns=columns, dtype=str))
        parts[-1].insert(0, "Outcome", str(outcome))
    return pd.concat(parts, ignore_index=True).fillna("")


COHORTS = TableForms(_tidy, _journal)


def define_outcomes(result: xr.Dataset) -> dict[str, str]:
    """Give each outcome's definition in the validation cohort, and in the model's own."""
    development, validation = cohort_names(result)
    definitions = designs.outcomes(result)
    for part, (name, own) in zip(
        slices(result, ["outcome"]), list(definitions.items()), strict=True
    ):
        if text := _text(part, "development_outcome"):
            record = json.loads(text)
            coords = {each: record[each] for each in OUTCOME_COORDINATES if each in record}
            attrs = Provenance(analysis="combine").attrs()
            attrs["delayed_entry"] = json.dumps([name] if record["delayed_entry"] else [])
            earlier = designs.outcomes(xr.Dataset({}, coords | {"outcome": name}, attrs))[name]
            definitions[name] = (
                f"In {development}: {earlier[0].lower()}{earlier[1:]} "
                f"In {validation}: {own[0].lower()}{own[1:]}"
            )
    return definitions


def development_subjects(result: xr.Dataset) -> str:
    """Count the subjects of the model's own cohort, if all of its outcomes had as many."""
    texts = [_text(part, "development_outcome") for part in slices(result, ["outcome"])]
    sizes = {json.loads(text)["n"] for text in texts if text}
    return f"{sizes.pop():,.0f} subjects" if len(sizes) == 1 else ""
