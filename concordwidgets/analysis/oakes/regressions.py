"""All the regressions of one call: everything but the predictors' values, which may be too many."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from concordwidgets.analysis.oakes.adjustment import Adjustment
from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.oakes.methods import LABELS, METHODS
from concordwidgets.engine.oakes.sample import Recipe
from concordwidgets.engine.oakes.shape import SPLINE_POINTS

NUMBERS = (
    *("slope", "slope_se", "complete_case_slope", "complete_case_se"),
    *("agreement_p", "df"),
)
COUNTS = ("n", "n_censored", "n_used")
FLAGS = ("one_limit", "one_curve")
TEXT = ("method", "reason", "note")
BY_TERM = ("coefficient", "complete_case_coefficient", "term_mean")
BY_GROUP = ("group_from", "group_to", "group_n", "group_censored", "group_difference", "group_se")
BY_POINT = ("spline_value", "spline_difference", "spline_se")
BY_SUBJECT = (
    *("predictor_value", "censoring", "response_value"),
    *("conditional_mean", "restricted_mean", "tail_share", "fitted", "residual", "weight"),
)


@dataclass
class Regressions:
    made: OakesProvenance
    recipe: Recipe
    by_predictor: dict[str, Mapping[Any, Any]]  # The method's options that are given for each.
    predictors: list[Any]
    response_names: list[Any]
    responses: list[np.ndarray]
    adjustment: Adjustment
    logged: Mapping[str, str]
    subjects: np.ndarray
    sampling: Sampling | None
    marker_weights: Mapping[Any, np.ndarray]  # Of a survey's markers that a subsample has.
    groups: int
    spline: bool
    unchecked_limits: dict[Any, Any] | None  # The attrs of chunked censoring codes.

    fields: dict[str, tuple[str, ...]] = field(init=False)  # A record's numbers, by dimension.
    labels: dict[str, Any] = field(init=False)  # Of those dimensions.
    blank: np.ndarray = field(init=False)  # The record of a cell with no fit.
    patterns: list[tuple[np.ndarray, list[int]]] = field(init=False)
    anywhere: np.ndarray = field(init=False)  # Whether a subject is in some pattern.

    def __post_init__(self) -> None:
        self._lay_out_records()
        # Each set of subjects that have a response and the covariates, with those responses.
        found: dict[Any, tuple[np.ndarray, list[int]]] = {}
        for column, (name, y) in enumerate(zip(self.response_names, self.responses, strict=True)):
            present = self.adjustment.present & ~np.isnan(y)
            key = present.tobytes(), id(self.marker_weights.get(name))
            found.setdefault(key, (present, []))[1].append(column)
        self.patterns = list(found.values())
        self.anywhere = np.any([present for present, _ in self.patterns], axis=0)

    def _lay_out_records(self) -> None:
        slopes = map(str, self.predictors) if self.made.joint else ["(predictor)"]
        terms = ["(intercept)", *slopes, *self.adjustment.terms]
        fields: dict[str, tuple[str, ...]] = dict.fromkeys(NUMBERS, ())
        fields |= dict.fromkeys(BY_TERM, ("term",)) | {"covariance": ("term", "term_2")}
        for name, dim in METHODS[self.recipe.method].extras.items():
            fields[name] = () if dim is None else (dim,)
        if self.groups:
            fields |= dict.fromkeys(BY_GROUP, ("exposure_group",)) | {"trend_p": ()}
        if self.spline:
            fields |= dict.fromkeys(BY_POINT, ("spline_point",))
            fields |= {"spline_reference": (), "nonlinear_p": ()}
        if self.recipe.per_subject:
            fields |= dict.fromkeys(BY_SUBJECT, ("subject",))
        labels: dict[str, Any] = {
            "term": terms,
            "term_2": terms,
            "exposure_group": range(1, self.groups + 1),
            "spline_point": range(SPLINE_POINTS),
            "subject": self.subjects,
            **LABELS,
        }
        self.fields = fields
        self.labels = {dim: labels[dim] for dims in fields.values() for dim in dims}
        kinds = [
            *((name, "f8", tuple(len(labels[dim]) for dim in fields[name])) for name in fields),
            *((name, "i8") for name in COUNTS),
            *((name, "?") for name in FLAGS),
            *((name, "O") for name in TEXT),
        ]
        self.blank = np.zeros((), kinds)
        for name in fields:
            self.blank[name] = np.nan

    @property
    def width(self) -> int:
        """The number of predictors in one model."""
        return len(self.predictors) if self.made.joint else 1

    def recipe_of(self, predictor: Any) -> Recipe:
        if not self.by_predictor:
            return self.recipe
        return replace(
            self.recipe, **{key: own[predictor] for key, own in self.by_predictor.items()}
        )

    def repeated_terms(self, predictors: list[Any]) -> list[int]:
        """The rows of the covariates' `z` that are these predictors over again."""
        return [
            self.adjustment.markers[name] for name in predictors if name in self.adjustment.markers
        ]

    def fitted_terms(self, predictors: list[Any]) -> np.ndarray | None:
        """The places of the terms that their model has; None if it has all."""
        if not (repeated := self.repeated_terms(predictors)):
            return None
        return np.delete(np.arange(len(self.labels["term"])), np.add(repeated, 1 + self.width))

    def uncensored(self, predictors: list[Any]) -> np.ndarray:
        """Whether a subject has a measured value of each covariate in their model."""
        own = {str(name) for name in predictors}
        others = [rows for name, rows in self.adjustment.censored.items() if name not in own]
        return ~reduce(np.logical_or, others, np.zeros(len(self.subjects), bool))

    def own_weights(self, predictors: list[Any], response: Any = None) -> list[np.ndarray]:
        """The distinct weights of those markers in a model that only a subsample has."""
        if not self.marker_weights:
            return []
        names = [*predictors, response, *self.adjustment.coding]
        weights = [self.marker_weights[name] for name in names if name in self.marker_weights]
        return list({id(each): each for each in weights}.values())

    def sampling_of(self, own_weights: list[np.ndarray]) -> Sampling | None:
        if self.sampling is None or not own_weights:
            return self.sampling
        return replace(self.sampling, weight=own_weights[0])

    def in_order(self, chosen: np.ndarray) -> np.ndarray:
        """The numbers of the chosen subjects, stratum by stratum where that makes a fit faster."""
        rows, strata = np.flatnonzero(chosen), self.adjustment.strata
        if strata is None or not METHODS[self.recipe.method].many_strata:
            return rows
        return rows[np.argsort(strata[rows].astype(np.uint8), kind="stable")]
