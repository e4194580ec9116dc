"""One outcome's final model, as `combine` stores it in a Dataset and as new subjects get it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import expit

from concordwidgets.analysis.models.base import COX, LOGISTIC, read_covariate
from concordwidgets.analysis.provenance import made_by, verified
from concordwidgets.analysis.time_axis import POINTS
from concordwidgets.data.layout import as_index
from concordwidgets.data.messages import listed, plain, shown, unknown
from concordwidgets.engine.models.fit import linear_predictor
from concordwidgets.engine.models.normal_scores import SIDES, QuantileGrid, Ranked
from concordwidgets.engine.models.risk import risk_by
from concordwidgets.engine.models.terms import Term
from concordwidgets.runtime.errors import InputError, Remedy

INTERCEPT = "(intercept)"
FEWEST_TO_RANK = 20
# The rows of `Frozen.coefficients`: the model, the base alone, and the competing events' model.
COEFFICIENTS = ("coefficient", "base_coefficient", "competing_coefficient")
HAZARDS = ("cumulative_hazard", "competing_cumulative_hazard")


@dataclass(frozen=True)
class Frozen:
    model: str
    terms: list[Term]
    grids: dict[Any, QuantileGrid]  # of the markers that were kept
    coefficients: np.ndarray  # COEFFICIENTS x `labels`
    times: np.ndarray
    hazards: np.ndarray  # HAZARDS x time

    @property
    def labels(self) -> list[str]:
        return term_labels(self.model, self.terms, list(self.grids))

    def columns(self, data: xr.Dataset, weight: np.ndarray | None = None) -> np.ndarray:
        """Label x subject, with NaN for a subject who lacks a term of the base.

        With a `weight`, markers are ranked among the subjects of `data` themselves.
        """
        columns = [np.ones((int(self.model != COX), data.sizes["subject"]))]
        columns += [_base_columns(term, data) for term in self.terms]
        values, side = read_markers(data, list(self.grids))
        if weight is not None:
            if np.count_nonzero(weight) < FEWEST_TO_RANK:
                raise InputError(
                    f"Markers cannot be ranked among fewer than {FEWEST_TO_RANK} subjects.",
                    Remedy(
                        "rank them against the model's cohort", "rescale", "rescale=False", False
                    ),
                )
            return np.concatenate([*columns, Ranked.of(values, side).normal_scores(weight)])
        x = map(QuantileGrid.normal_scores, self.grids.values(), values, side)
        return np.vstack([*columns, *x])

    def scores(self, columns: np.ndarray) -> np.ndarray:
        """COEFFICIENTS x subject."""
        return np.array([linear_predictor(each, columns) for each in self.coefficients])

    def predicted(
        self, scores: np.ndarray, horizon: float, entry: np.ndarray | float | None = None
    ) -> np.ndarray:
        """The risk by the horizon, the chance of a yes, or the mean."""
        if self.model == COX:
            entry = self.times[0] if entry is None else entry
            score, _, competing = scores
            risk = risk_by(horizon, self.times, self.hazards, np.array([score, competing]), entry)
            return np.where(np.isnan(score), np.nan, risk)
        return expit(scores[0]) if self.model == LOGISTIC else scores[0]

    @classmethod
    def read(cls, model: xr.Dataset) -> Self | None:
        """From one outcome of a result of `combine`. None if no model could be fitted."""
        if not isinstance(text := model["recipe"].item(), str) or not text:
            return None
        recipe, kind = json.loads(text), model["model"].item()
        terms, markers = (
            [Term.from_dict(x) if isinstance(x, dict) else Term(*x) for x in recipe["terms"]],
            recipe["markers"],
        )
        try:
            fitted = model.sel(
                term=term_labels(kind, terms, markers), kept_marker=markers, side=list(SIDES)
            )
            coefficients = np.array([fitted[name].values for name in COEFFICIENTS])
            values = fitted["marker_quantile"].transpose("kept_marker", "point").values
            scores = fitted["normal_score"].transpose("kept_marker", "side", "point").values
            hazards = np.array([fitted[name].values for name in HAZARDS])
        except (KeyError, ValueError) as error:
            raise InputError(_SLICED) from error
        if np.isnan(coefficients).any():
            raise InputError(_SLICED)
        grids = {
            marker: QuantileGrid(value[~np.isnan(value)], score[:, ~np.isnan(value)])
            for marker, value, score in zip(markers, values, scores, strict=True)
        }
        return cls(kind, terms, grids, coefficients, fitted["time"].values, hazards)


_SLICED = "Part of the model was removed. Only its outcomes can be selected before it is applied."


def models_of(model: xr.Dataset) -> Iterator[tuple[xr.Dataset, Frozen | None]]:
    """Each outcome's part of a result of `combine`, and its final model."""
    if made_by(model) != "combine":
        raise TypeError("This takes the result of cw.combine.")
    verified(model)
    for name in np.atleast_1d(model["outcome"].values):
        part = model.sel(outcome=name) if "outcome" in model.dims else model
        yield part, Frozen.read(part)


def check_horizon(part: xr.Dataset, frozen: Frozen, horizon: float) -> None:
    if not frozen.times[0] <= horizon <= frozen.times[-1]:
        raise InputError(
            f"The model of {shown(part['outcome'].item())} has no risk at {shown(horizon)}: its "
            f"subjects were followed from about {frozen.times[0]:g} to {frozen.times[-1]:g}.",
            Remedy("choose a time within that", "horizon"),
        )


def stored(models: list[Frozen | None]) -> tuple[dict[str, xr.Variable], dict[str, np.ndarray]]:
    """The variables that hold each outcome's model, and the labels of their new dimensions."""
    fitted = {outcome: model for outcome, model in enumerate(models) if model}
    markers = list(dict.fromkeys(name for model in fitted.values() for name in model.grids))
    names = [label for model in fitted.values() for label in model.labels]
    last = set(map(str, markers))
    names = sorted(dict.fromkeys(names), key=lambda name: name in last)
    names, markers = names or [""], markers or [""]  # A result may have no empty dimension.
    terms, kept = as_index(np.array(names, object)), as_index(np.array(markers, object))
    points = max(
        (len(g.value) for model in fitted.values() for g in model.grids.values()), default=1
    )

    coefficients = np.full((3, len(terms), len(models)), np.nan)
    grids = np.full((len(kept), 4, points, len(models)), np.nan)  # the value, then three sides
    curves = np.full((3, POINTS + 1, len(models)), np.nan)  # the time, then the HAZARDS
    recipes = np.full(len(models), "", object)
    for outcome, model in fitted.items():
        recipes[outcome] = json.dumps(
            {"terms": [term.to_dict() for term in model.terms], "markers": list(model.grids)}
        )
        coefficients[:, terms.get_indexer(model.labels), outcome] = model.coefficients
        for marker, grid in model.grids.items():
            grids[kept.get_loc(marker), :, : len(grid.value), outcome] = np.vstack(grid)
        if model.model == COX:
            curves[..., outcome] = np.vstack([model.times, model.hazards])
    variables = {
        **{name: (("term",), each) for name, each in zip(COEFFICIENTS, coefficients, strict=True)},
        "marker_quantile": (("kept_marker", "point"), grids[:, 0]),
        "normal_score": (("kept_marker", "side", "point"), grids[:, 1:]),
        **{name: (("time_point",), x) for name, x in zip(("time", *HAZARDS), curves, strict=True)},
        "recipe": ((), recipes.astype(str)),
    }
    labels = {"term": terms.values, "kept_marker": np.array(markers), "side": np.array(SIDES)}
    return {n: xr.Variable((*dims, "outcome"), x) for n, (dims, x) in variables.items()}, labels


def term_labels(model: str, terms: list[Term], markers: list[Any]) -> list[str]:
    labels = [] if model == COX else [INTERCEPT]
    for term in terms:
        if term.levels:
            labels += [f"{term.name}: {plain(level)}" for level in term.levels[1:]]
        else:
            labels += [term.name, f"{term.name}: spline", f"{term.name}: value"][: term.width]
    return labels + [str(marker) for marker in markers]


def read_markers(data: xr.Dataset, names: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Marker x subject: the values, and on which side of its value each subject lies."""
    known = data.get_index("biomarker")
    for name in names:
        if name not in known:
            raise unknown("marker", name, known)
    chosen = {"biomarker": known.get_indexer(names)}
    values = np.ascontiguousarray(data.variables["marker"].isel(chosen).values.T, np.float64)
    side = np.zeros(values.shape, np.int8)
    if "marker_censoring" in data.variables:
        side[:] = np.nan_to_num(data.variables["marker_censoring"].isel(chosen).values.T)
    return values, side


def _base_columns(term: Term, data: xr.Dataset) -> np.ndarray:
    each = read_covariate(data, term.name)
    if not len(each.values):
        raise InputError(f"No subject has a value of {shown(term.name)}, which the model needs.")
    if term.levels and (unseen := [x for x in each.values.tolist() if x not in term.levels]):
        raise InputError(
            f"{shown(term.name)} has categories that the model never saw: {listed(unseen)}. It "
            f"knows {listed(term.levels)}.",
            Remedy("recode them"),
            Remedy("leave those subjects out", "subgroup", "data.where(...)"),
        )
    if each.categorical and not term.levels:
        raise InputError(
            f"The model takes {shown(term.name)} as a number, but here it is text: "
            f"{listed(each.values)}."
        )
    return np.where(each.codes < 0, np.nan, term.columns(each))
