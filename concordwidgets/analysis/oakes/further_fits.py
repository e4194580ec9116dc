"""The further fits that check a slope: its shape, its sensitivity, and its interaction."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.oakes.variables import (
    DISAGREEMENT_LEVEL,
    FitIndex,
    describe_disagreement,
    store_estimate,
)
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.engine.descriptive.classes import Bounds
from concordwidgets.engine.inference.wald import Estimate, JointTest
from concordwidgets.engine.oakes import interaction, shape
from concordwidgets.engine.oakes.estimators.likelihood import holds_stand_in
from concordwidgets.engine.oakes.regression import Regression, fit_regression
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, isolate_predictor, observed_rows
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.runtime.errors import NoFit


class Cuts(NamedTuple):
    """Where each group of exposure but the first begins."""

    exact: np.ndarray  # On the model's scale. Each is some subject's value.
    shown: np.ndarray  # In the predictor's own units. They give the same groups, and are nobody's.


def cut_predictor(
    job: Regressions, name: Any, x: np.ndarray, censoring: np.ndarray, weight: np.ndarray
) -> Cuts:
    exact, shown = shape.cut_points(x, censoring, weight, job.exposure_groups), []
    for cut in exact:
        if holds_stand_in(x, censoring):  # The true limit is at most the lowest measured value.
            cut = max(cut, x[censoring == 0].min())
        below, above = _restore_own_units(
            job, name, np.array([x[x < cut].max(initial=-np.inf), cut])
        )
        is_limit = (censoring[x == cut] < 0).any()
        if np.count_nonzero(x == cut) < FEWEST_TO_NAME and not is_limit:
            above = Bounds.of(x).cut_between(below, (below + above) / 2)
        shown.append(above)
    return Cuts(exact, np.array(shown))


def _restore_own_units(job: Regressions, name: Any, values: np.ndarray) -> np.ndarray:
    transform = job.made.transform_of(name)
    return transform.invert(values) if transform else values


def store_shapes(
    arrays: Arrays,
    index: FitIndex,
    job: Regressions,
    sample: OakesSample,
    k: int,
    name: Any,
    cuts: Cuts | None,
) -> None:
    """Fit and store the groups of exposure and the spline of the k-th predictor."""
    sample = isolate_predictor(sample, k)

    def fit_groups(cuts: Cuts) -> dict[str, Any]:
        ends = {
            "group_from": np.append(-np.inf, cuts.shown),
            "group_to": np.append(cuts.shown, np.inf),
        }
        return shape.compare_groups(sample, job.recipe, cuts.exact) | ends

    def fit_spline() -> dict[str, Any]:
        places = job.learn_once(("knots", index), partial(shape.place_knots, sample))
        found = shape.fit_spline(sample, job.recipe, *places)
        on_its_scale = ("spline_value", "spline_reference")
        return found | {each: _restore_own_units(job, name, found[each]) for each in on_its_scale}

    shapes: dict[str, Callable[[], dict[str, Any]]] = {}
    if cuts is not None:
        shapes["groups"] = partial(fit_groups, cuts)
    if job.spline:
        shapes["spline"] = fit_spline
    for what, fit in shapes.items():
        try:
            found = fit()
        except NoFit as failure:
            if str(failure) not in (note := arrays["note"][index]):
                arrays["note"][index] = f"{note} No {what}: {failure}".strip()
            continue
        for field, values in found.items():
            given = values.value if isinstance(values, Estimate) else values
            # Ties can leave fewer groups than were asked for.
            place = (*index, slice(len(given))) if np.ndim(given) else index
            if isinstance(values, Estimate):
                store_estimate(arrays, place, field, values)
            else:
                arrays[field][place] = values


def fit_other_approaches(
    job: Regressions, recipe: Recipe, sample: OakesSample, names: list[Any], competing: bool
) -> list[Regression]:
    """The likelihood, and the ordinary fit with limit/√2 in place of each value under a limit."""
    if not sample.censoring.any():
        return [Regression.impossible("Nothing is censored.")] * 2
    if competing:
        return [Regression.impossible("After a competing event the predictor has no value.")] * 2
    return [_fit_likelihood(job, recipe, sample, names), _fit_substitution(job, sample, names)]


def _fit_likelihood(
    job: Regressions, recipe: Recipe, sample: OakesSample, names: list[Any]
) -> Regression:
    if recipe.family != "gaussian":
        return Regression.impossible("The likelihood is for linear regression only.")
    k = int(sample.censoring.any(axis=1).argmax())
    logged = job.made.transform_of(names[k]) is not None
    name = recipe.distribution or ("normal" if logged or sample.x[k].min() <= 0 else "lognormal")
    found = fit_regression(
        sample, replace(recipe, method="likelihood", distribution=name, report=None)
    )
    if found.fit is None:
        return found
    spelled = "log-normal" if name == "lognormal" or (logged and name == "normal") else name
    found = found.with_note(f"The predictor is taken to be {spelled}.")
    if found.departure and found.departure.p_value()[k] < DISAGREEMENT_LEVEL:
        return found.with_note(describe_disagreement("likelihood"))
    return found


def _fit_substitution(job: Regressions, sample: OakesSample, names: list[Any]) -> Regression:
    if (sample.censoring > 0).any():
        return Regression.impossible("Limit/√2 is only for values under a detection limit.")
    x, note = sample.x.copy(), ""
    for name, values, censoring in zip(names, x, sample.censoring, strict=True):
        under = censoring < 0
        if holds_stand_in(values, censoring):
            note = "The data seem to hold a fraction of the limit already, so that was kept."
        elif transform := job.made.transform_of(name):
            values[under] -= transform.log(np.sqrt(2))
        elif (values[under] > 0).all():
            values[under] /= np.sqrt(2)
        else:
            return Regression.impossible("Limit/√2 needs a limit above zero.")
    filled = sample.with_fields(x=x, censoring=np.zeros_like(sample.censoring))
    return fit_regression(filled, replace(job.recipe, method="complete_case")).with_note(note)


def store_sensitivity(
    arrays: Arrays, index: FitIndex, k: int, approaches: list[Regression]
) -> None:
    for approach, found in enumerate(approaches):
        place = (*index, approach)
        arrays["sensitivity_note"][place] = found.note
        if found.fit is not None:
            store_estimate(arrays, place, "sensitivity_slope", found.fit.estimate(k + 1))
            arrays["sensitivity_n"][place] = np.count_nonzero(found.fit.weight)


def compare_slopes(
    job: Regressions, sample: OakesSample, k: int, group: np.ndarray, key: Hashable
) -> list[JointTest] | None:
    """Test that the k-th predictor has one slope in all groups. A row of group -1 is in none."""
    rows = observed_rows(sample)
    rows = rows[group[rows] >= 0]
    if len(np.unique(group[rows])) < 2:
        return None
    sample = isolate_predictor(sample.take(rows), k)
    knots = job.learn_once(("shared knots", key), partial(interaction.shared_knots, sample))
    return interaction.compare_slopes(sample, group[rows], knots, job.recipe)
