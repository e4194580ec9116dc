"""How a regression is presented."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import designs, formats, wording
from concordwidgets.output.oakes import journal, phrases, tables
from concordwidgets.output.oakes.adjustment import describe_adjustment, last_model
from concordwidgets.output.oakes.methods import sentences
from concordwidgets.output.oakes.sentence import describe_shapes, sentence
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import alpha_of, analysis_of, choose

MOST_FITS_DRAWN = 4  # each in a figure of its own
MOST_RESPONSES_DRAWN = 12  # in the forest plot


def basis(result: xr.Dataset) -> dict[str, str]:
    ran = tables.fits(result)["method"].unique()
    methods = formats.listing(phrases.method_name(name) for name in ran if name != "none")
    model = f"{phrases.family_of(result).model} regression"
    step = phrases.common_step(result)
    return {
        "Estimator": f"{model}, {methods}" if methods else model,
        "Slopes": f"per {step}" if step not in (None, "unit") else "",
        "Covariates": describe_adjustment(result) or "none",
        "Design": designs.brief(OakesProvenance.of(result)),
    }


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows. No figure in it draws single subjects."""
    main, made = last_model(result), OakesProvenance.of(result)
    yield sentence(result)
    rows = tables.fits(main)
    if made.method == "auto":
        reasons = rows[rows["n_censored"] > 0].groupby("reason", sort=False)
        for reason, same in reasons:
            which = formats.listing(dict.fromkeys(same["predictor"]), 6)
            which = which if len(reasons) > 1 else "censored values"
            yield f"Choice of method for {which}: {reason}"
    yield OAKES.tables["regressions"].printed(main)
    if result.sizes.get("fit", 1) > 1:
        yield OAKES.tables["models"].printed(result)
    yield from _draw_forest(result)
    if "approach" in result.coords and rows["n_censored"].any():
        yield OAKES.tables["sensitivity"].printed(main)
    if "trend_p" in result and "exposure_group" in result.coords:
        yield OAKES.tables["groups"].printed(main)
    yield from _draw_shapes(main, rows)
    yield from _draw_distributions(main, rows)
    if "term" in result.coords and (made.covariates or made.strata):
        terms = OAKES.tables["terms"].printed(main)
        terms.attrs["supplementary"] = len(rows) > 1  # Each fit repeats the covariates.
        yield terms


def section_of_shapes(result: xr.Dataset, other: xr.Dataset) -> list[Block] | None:
    """Only the groups and curves, if the `other` result's section has the same slopes."""
    if analysis_of(other) != "oakes" or not _has_shapes(result) or _has_shapes(other):
        return None
    if {"approach", "edge", "fit"} & set(result.dims):
        return None
    rows, keys = tables.fits(result), ["response", "predictor", "slope", "p_adjusted"]
    others = tables.fits(last_model(other))
    if len(rows) == 1 or not rows[keys].round(9).equals(others[keys].round(9)):
        return None
    names = ["regressions", *(["groups"] if "exposure_group" in result.dims else [])]
    return [
        " ".join(describe_shapes(result, rows)),
        *(OAKES.tables[name].printed(result) for name in names),
        *_draw_shapes(result, rows),
    ]


def _has_shapes(result: xr.Dataset) -> bool:
    return bool({"exposure_group", "spline_point"} & set(result.dims))


def _draw_forest(result: xr.Dataset) -> Iterator[Picture]:
    fitted = tables.fits(result).dropna(subset="slope")
    responses = fitted["response"].unique().tolist()
    if len(fitted) > 1 and len(responses) <= MOST_RESPONSES_DRAWN:
        drawn = result.sel(response=responses) if "response" in result.dims else result
        effect, names = phrases.family_of(result).effect.lower(), formats.listing(responses, 4)
        caption = f"Each predictor's {effect} for {names}, with {wording.confidence(result)}."
        yield Picture(caption, "forest", drawn)


def _draw_shapes(result: xr.Dataset, rows: pd.DataFrame) -> Iterator[Picture]:
    """First the fits that bend, which a slope describes poorly, and then those with an effect."""
    shapes = {"groups": ("exposure_group", "trend_p"), "spline": ("spline_point", "nonlinear_p")}
    tests = {shape: test for shape, (dim, test) in shapes.items() if dim in result.dims}
    tests = {shape: test for shape, test in tests.items() if test in rows}
    rows, alpha = rows.dropna(subset=list(tests.values()), how="all"), alpha_of(result)
    if not tests or rows.empty:
        return
    curvature = rows.get("nonlinear_p", pd.Series(np.nan, rows.index))
    effect = np.fmin(rows["p"], rows.get("trend_p", np.nan))
    rows = rows.assign(bends=curvature.where(curvature <= alpha), effect=effect)
    if len(rows) > MOST_FITS_DRAWN:
        rows = rows[rows["bends"].notna() | (rows["effect"] <= alpha)]
    for row in rows.sort_values(["bends", "effect"]).head(MOST_FITS_DRAWN).itertuples():
        found = [shape for shape, test in tests.items() if np.isfinite(getattr(row, test))]
        one_fit, which = _select_fit(result, row)
        show = found[0] if len(found) == 1 else None
        yield Picture(
            f"The shape of the response: {which}, with {wording.confidence(result)}.",
            "oakes_shape",
            one_fit,
            show=show,
        )


def _draw_distributions(result: xr.Dataset, rows: pd.DataFrame) -> Iterator[Picture]:
    """First the likelihoods that agree least with complete case."""
    if "edge" not in result.dims:
        return
    modelled = rows[(rows["method"] == "likelihood") & (rows["n_censored"] > 0)]
    modelled = modelled.dropna(subset="slope").sort_values(
        "agreement_p" if "agreement_p" in rows else "p"
    )
    for row in modelled.head(MOST_FITS_DRAWN).itertuples():
        one_fit, which = _select_fit(result, row)
        caption = f"The model for the predictor, against the data: {which}."
        yield Picture(caption, "oakes_distribution", one_fit)


def _select_fit(result: xr.Dataset, row: Any) -> tuple[xr.Dataset, str]:
    """One row's part of the result, and its name."""
    group = getattr(row, "group", None)
    where = "" if group is None else f", where {wording.group_name(result, group)}"
    one_fit = choose(result, predictor=row.predictor, response=row.response, group=group)
    return one_fit, f"{row.response} on {row.predictor}{where}"


OAKES = Presentation(
    heading="Regression on a censored predictor",
    tables={
        "regressions": TableForms(tables.fits, journal.print_fits),
        "terms": TableForms(tables.terms, journal.print_terms),
        "groups": TableForms(tables.groups, journal.print_groups),
        "models": TableForms(tables.models, journal.print_models),
        "sensitivity": TableForms(tables.sensitivity, journal.print_sensitivity),
    },
    basis=basis,
    sentence=sentence,
    methods=sentences,
    section=section,
    beside=section_of_shapes,
)
