"""How a regression is presented."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import designs, formats
from concordwidgets.output.oakes import phrases, tables
from concordwidgets.output.oakes.methods import sentences
from concordwidgets.output.oakes.sentence import sentence
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms

MOST_FITS_DRAWN = 4  # each on its own, by the smallest p-values


def basis(result: xr.Dataset) -> dict[str, str]:
    ran = tables.fits(result)["method"].unique()
    methods = formats.listing(phrases.method_name(name) for name in ran if name != "none")
    model = f"{phrases.family_of(result).model} regression"
    return {
        "Estimator": f"{model}, {methods}" if methods else model,
        "Design": designs.brief(OakesProvenance.of(result)),
    }


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows. No figure in it draws single subjects."""
    rows, made = tables.fits(result), OakesProvenance.of(result)
    if rows.empty:
        raise ValueError("The result is empty: no fit is left in it.")
    yield sentence(result)
    if made.method == "auto":
        for reason, same in rows.groupby("reason", sort=False):
            which = formats.listing(dict.fromkeys(same["predictor"]), 6)
            yield f"Choice of method for {which}: {reason}"
    yield OAKES.tables["regressions"].printed(result)
    if len(rows) > 1 and rows["response"].nunique() <= 12:
        yield Picture("Each regression's estimate, with its interval.", "forest", result)
    if "trend_p" in result and "exposure_group" in result.coords:
        yield OAKES.tables["groups"].printed(result)
    for row in rows[np.isfinite(rows["slope"])].nsmallest(MOST_FITS_DRAWN, "p").itertuples():
        fit, which = (result, row.predictor, row.response), f"{row.response} on {row.predictor}"
        if {"exposure_group", "spline_point"} & set(result.dims):
            yield Picture(f"The shape of the response: {which}.", "oakes_shape", *fit)
        if "edge" in result.dims and row.method == "likelihood":
            caption = f"The model for the predictor, against the data: {which}."
            yield Picture(caption, "oakes_distribution", *fit)
    if "term" in result.coords and (made.covariates or made.strata):
        yield OAKES.tables["terms"].printed(result)


OAKES = Presentation(
    heading="Regression on a censored predictor",
    tables={
        "regressions": TableForms(tables.fits, tables.journal_fits),
        "terms": TableForms(tables.terms, tables.journal_terms),
        "groups": TableForms(tables.groups, tables.journal_groups),
    },
    basis=basis,
    sentence=sentence,
    methods=sentences,
    section=section,
)
