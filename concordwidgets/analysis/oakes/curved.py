"""Covariates whose effect bends: their curves, and the check that a straight line will do.

A line leaves part of a bent effect in the residuals, and a predictor that merely echoes the
covariate takes the credit for it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.models.likelihoods import case_weights
from concordwidgets.engine.models.terms import (
    MOST_VALUES_FOR_A_LINE,
    Covariate,
    learn_term,
    learn_terms,
)
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import OakesSample, Recipe
from concordwidgets.engine.oakes.shape import select_errors

BEND_LEVEL = 0.01


class Curves(NamedTuple):
    """The covariates to curve, and what decides how flexible their curves may be."""

    names: list[str] | None  # None for every number
    weight: np.ndarray
    events: int

    def code(
        self, numbers: Mapping[str, np.ndarray], rows: np.ndarray, other_columns: int
    ) -> dict[str, np.ndarray]:
        """The centred columns of those numbers that get a curve, by the base model's rule."""
        chosen = [
            Covariate.of(name, values[rows])
            for name, values in numbers.items()
            if self.names is None or name in self.names
        ]
        chosen = [each for each in chosen if len(each.values) > MOST_VALUES_FOR_A_LINE]
        weight, extra = case_weights(self.weight[rows]), other_columns - len(chosen) + 1
        coded = {}
        for term in learn_terms(chosen, weight, self.events, extra=extra):
            columns = term.columns(Covariate.of(term.name, np.nan_to_num(numbers[term.name])))
            coded[term.name] = columns - np.average(columns[:, rows], 1, weight)[:, None]
        return coded


def detect_bends(
    sample: OakesSample, values: np.ndarray, responses: list[np.ndarray], recipe: Recipe
) -> list[bool]:
    """For each response, whether a curve in a covariate's `values` adds to the sample's lines."""
    covariate = Covariate.of("", values)
    if len(covariate.values) <= MOST_VALUES_FOR_A_LINE:
        return [False] * len(responses)
    columns = learn_term(covariate, np.ones(len(values))).columns(covariate)
    sample = sample.with_fields(x=columns, censoring=np.zeros(columns.shape, np.int8))
    recipe = replace(recipe, method="complete_case")
    fits = (fit_regression(sample.with_response(y), recipe).fit for y in responses)
    return [
        fit is not None and select_errors(fit.errors, len(columns)).joint_p() < BEND_LEVEL
        for fit in fits
    ]
