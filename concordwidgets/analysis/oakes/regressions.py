"""All the regressions of one call: everything but the predictors' values, which may be too many."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from concordwidgets.analysis.oakes.adjustment import Adjustment
from concordwidgets.analysis.oakes.inputs import ResponseColumn
from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.analysis.oakes.terms import ModelTerms
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.oakes.sample import Recipe

Value = TypeVar("Value")


@dataclass
class Regressions:
    made: OakesProvenance
    recipe: Recipe
    by_predictor: dict[str, Mapping[Any, Any]]  # The method's options that are given for each.
    predictors: list[Any]
    time_units: list[str]  # By predictor; empty unless it is a time to an event.
    responses: list[ResponseColumn]
    adjustment: Adjustment
    logged: Mapping[str, str]
    subjects: np.ndarray
    sampling: Sampling | None
    marker_weights: Mapping[Any, np.ndarray]  # Those of a survey's markers that a subsample has.
    group: np.ndarray | None  # With `by`, the number of each subject's group.
    group_labels: np.ndarray
    exposure_groups: int
    spline: bool
    # With imputations: the cuts and knots of the first, which all the others must use too.
    learned: dict[Hashable, Any] | None = None

    # Each set of subjects that have a response and the covariates, with those responses' numbers.
    patterns: list[tuple[np.ndarray, list[int]]] = field(init=False)
    nowhere: np.ndarray = field(init=False)  # The numbers of the subjects who are in no pattern.
    models: list[ModelTerms] = field(init=False)  # One for each adjustment set.

    def __post_init__(self) -> None:
        found: dict[Any, tuple[np.ndarray, list[int]]] = {}
        for column, response in enumerate(self.responses):
            present = self.adjustment.present & ~np.isnan(response.y)
            key = present.tobytes(), id(self.marker_weights.get(response.name))
            found.setdefault(key, (present, []))[1].append(column)
        self.patterns = list(found.values())
        self.nowhere = np.flatnonzero(~np.any([present for present, _ in self.patterns], axis=0))
        self.models = self.models_without([])

    @property
    def width(self) -> int:
        """The number of predictors in one model."""
        return len(self.predictors) if self.made.joint else 1

    def models_without(self, predictors: list[Any]) -> list[ModelTerms]:
        """The models of these predictors, which the panel as a whole is adjusted for."""
        sets = self.made.models.values() if self.made.models else [self.adjustment.coding]
        return [
            ModelTerms.of(
                self.adjustment, {*names, *self.made.strata} - {*map(str, predictors)}, self.width
            )
            for names in sets
        ]

    def own_weights(self, *markers: Any) -> list[np.ndarray]:
        """The distinct weights of those of these and the covariates that only a subsample has."""
        if not self.marker_weights:
            return []
        names = [*markers, *self.adjustment.coding]
        weights = [self.marker_weights[name] for name in names if name in self.marker_weights]
        return list({id(each): each for each in weights}.values())

    def learn_once(self, key: Hashable, learn: Callable[[], Value]) -> Value:
        """Estimates can be pooled only if every imputation defines them alike."""
        if self.learned is None:
            return learn()
        if key not in self.learned:
            self.learned[key] = learn()
        return self.learned[key]
