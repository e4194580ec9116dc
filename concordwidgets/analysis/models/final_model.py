"""One outcome's final model: how `combine` stores it in a Dataset, and how it is read back.

The numbers are variables of the Dataset. The rest is a JSON `recipe` for each outcome, which refers
to variables by their place, so that a model still reads when its names are replaced by labels.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import expit, ndtri

from concordwidgets.analysis.models.base import COX, LOGISTIC
from concordwidgets.analysis.models.matching import Reference, grid_quantiles
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.analysis.provenance import made_by, verify_stamp
from concordwidgets.data.layout import as_index
from concordwidgets.data.messages import as_entered
from concordwidgets.engine.models.fit import linear_predictor
from concordwidgets.engine.models.normal_scores import SIDES, QuantileGrid
from concordwidgets.engine.models.risk import BaselineHazard
from concordwidgets.engine.models.splines import KNOT_SHARES
from concordwidgets.engine.models.terms import Term
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.version import __version__

FORMAT = 2  # of the recipe
INTERCEPT = "(intercept)"
BASE, MODEL = 0, 1
# The stored variables, for the base model and then the whole one, by cause.
COEFFICIENTS = np.array(
    [["base_coefficient", "base_competing_coefficient"], ["coefficient", "competing_coefficient"]]
)
HAZARDS = np.char.replace(COEFFICIENTS, "coefficient", "cumulative_hazard")
_AS_THEY_ARE = ("long_follow_up", "is_cut", "has_delayed_entry", "link", "points_error")
_SLICED = "Part of the model was removed. Only its outcomes can be selected before it is applied."


@dataclass(frozen=True)
class FinalModel:
    """A score and its base model, as fitted to all subjects."""

    kind: str
    terms: list[Term]
    grids: dict[Any, QuantileGrid]  # of the markers that were kept
    coefficients: np.ndarray  # (BASE, MODEL) x cause x column
    baselines: Sequence[BaselineHazard | None]  # of BASE and MODEL, for Cox's model
    references: dict[Any, Reference]  # for each term and marker
    response: Reference  # the outcome's grades and unit
    long_follow_up: float = np.nan  # the 95th percentile of the times
    is_cut: bool = False  # whether later follow-up was left out of the fit
    has_delayed_entry: bool = False
    lines: dict[Any, Term] = field(default_factory=dict)  # for markers that are not ranked
    link: Sequence[float] = ()  # with competing events, that of the table of points
    points_error: float = np.nan  # the largest error of that table in the model's own subjects
    most_hashed: int | None = 30  # Further markers would not tell subjects apart any better.

    @property
    def hashed_markers(self) -> list[Any]:
        """The markers by which the model recognises its own subjects."""
        return list(self.grids)[: self.most_hashed]

    @property
    def labels(self) -> list[str]:
        """A name for each column."""
        return _label_columns(self.kind, self.terms, list(self.grids))

    @property
    def places(self) -> dict[Any, slice]:
        """The columns of each term and marker."""
        widths = {term.name: term.width for term in self.terms} | dict.fromkeys(self.grids, 1)
        ends = np.cumsum([0 if self.kind == COX else 1, *widths.values()]).tolist()
        return dict(zip(widths, map(slice, ends[:-1], ends[1:]), strict=True))

    @property
    def baseline(self) -> BaselineHazard:
        """The whole model's baseline hazard. Only Cox's model has one."""
        baseline = self.baselines[MODEL]
        assert baseline is not None
        return baseline

    @property
    def has_competing_events(self) -> bool:
        return self.kind == COX and self.baseline.has_competing_events

    def code_marker(self, name: Any, values: np.ndarray, side: np.ndarray | None) -> np.ndarray:
        """Give a marker's column. A missing value counts as the median."""
        grid, line = self.grids[name], self.lines.get(name)
        if line is None:
            return grid.normal_scores(values, side)
        values = np.where(np.isnan(values), grid_quantiles(grid, np.array([0.5])), values)
        return (np.log2(values) if line.log2 else values) - line.centre

    def scores(self, columns: np.ndarray) -> np.ndarray:
        """The linear predictors, as (BASE, MODEL) x cause x subject."""
        return np.array(
            [[linear_predictor(b, columns) for b in each] for each in self.coefficients]
        )

    def risks(
        self, scores: np.ndarray, horizon: float, entry: np.ndarray | None = None
    ) -> np.ndarray:
        """(BASE, MODEL) x subject: the risk by the horizon, the chance of a yes, or the mean."""
        if self.kind != COX:
            return expit(scores[:, 0]) if self.kind == LOGISTIC else scores[:, 0]
        risks = np.full((2, scores.shape[2]), np.nan)
        for row, baseline in enumerate(self.baselines):
            if baseline is not None:
                risks[row] = baseline.risk(scores[row], horizon, entry)
        return risks

    def recipe(self) -> str:
        """All that is not stored as a variable, as JSON."""
        stored_grids = [term.grid for term in self.terms] + list(self.grids.values())
        references = [
            reference.to_dict(with_grid=reference.grid is not grid)
            for reference, grid in zip(self.references.values(), stored_grids, strict=True)
        ]
        recipe = {
            "format": FORMAT,
            "terms": [term._replace(name="").to_dict() for term in self.terms],
            "references": references,
            "response": self.response.to_dict(),
            "lines": [(line.centre, line.log2) for line in self.lines.values()],
            **{name: getattr(self, name) for name in _AS_THEY_ARE},
            "times": len(self.baseline.times) if self.kind == COX else 0,
        }
        return json.dumps(recipe)

    @classmethod
    def read(cls, part: xr.Dataset) -> Self | None:
        """Read one outcome of a result of `combine`. None if no model could be fitted."""
        if not isinstance(text := part["recipe"].item(), str) or not text:
            return None
        recipe = json.loads(text)
        if recipe.get("format", 1) > FORMAT:
            raise InputError(
                f"This model is of a later format than concordwidgets {__version__} can apply.",
                Remedy("upgrade concordwidgets"),
            )
        try:
            return cls._read(part, recipe) if "format" in recipe else cls._migrate(part, recipe)
        except (KeyError, ValueError) as error:
            raise InputError(_SLICED) from error

    @classmethod
    def _read(cls, part: xr.Dataset, recipe: dict[str, Any]) -> Self:
        kind, names = part["model"].item(), ModelProvenance.of(part).base
        terms = [
            Term.from_dict(term | {"name": name})
            for term, name in zip(recipe["terms"], names, strict=True)
        ]
        part = part.isel(term=_in_order(part["term_order"]))
        grids = _read_grids(part.isel(kept_marker=_in_order(part["marker_order"])))
        stored_grids = {term.name: term.grid for term in terms} | grids
        references = {
            name: Reference.from_dict(reference, grid)
            for (name, grid), reference in zip(
                stored_grids.items(), recipe["references"], strict=True
            )
        }
        coefficients = np.array([[part[name].values for name in each] for each in COEFFICIENTS])
        baselines: list[BaselineHazard | None] = [None, None]
        times = part["time"].values[: recipe["times"]]
        if kind == COX:
            for row, each in enumerate(HAZARDS):
                hazards = np.array([part[name].values[: len(times)] for name in each])
                baselines[row] = BaselineHazard(times, hazards)
        is_whole = coefficients.shape[2] == len(_label_columns(kind, terms, list(grids)))
        if not is_whole or len(times) < recipe["times"] or np.isnan(coefficients).any():
            raise ValueError(_SLICED)
        return cls(
            *(kind, terms, grids, coefficients, baselines, references),
            response=Reference.from_dict(recipe["response"]),
            lines={
                name: Term(name, centre=centre, log2=log2)
                for name, (centre, log2) in zip(grids, recipe["lines"], strict=False)
            },
            **{name: recipe[name] for name in _AS_THEY_ARE},
        )

    @classmethod
    def _migrate(cls, part: xr.Dataset, recipe: dict[str, Any]) -> Self:
        """Read format 1, which has splines of the value and no baseline for the base model."""
        kind, terms = part["model"].item(), [Term(*term) for term in recipe["terms"]]
        grids = _read_grids(part.sel(kept_marker=recipe["markers"]))
        part = part.sel(term=_label_columns(kind, terms, list(grids)))
        base, own, competing = (
            part[f"{which}coefficient"].values for which in ("base_", "", "competing_")
        )
        coefficients = np.array([[base, np.zeros(len(base))], [own, competing]])
        if np.isnan(coefficients).any():
            raise ValueError(_SLICED)
        times, hazards = part["time"].values, np.array([part[x].values for x in HAZARDS[MODEL]])
        baselines = [None, BaselineHazard(times, hazards) if kind == COX else None]
        references = {term.name: _reference_of_old_term(term) for term in terms}
        references |= {name: Reference(grid) for name, grid in grids.items()}
        levels = json.loads(part["levels"].item()) if "levels" in part.coords else []
        response = Reference(grades={label: place for place, label in enumerate(levels)})
        return cls(
            *(kind, terms, grids, coefficients, baselines, references, response),
            most_hashed=None,
            long_follow_up=times[-1],  # The end of follow-up stands in for it.
            has_delayed_entry=str(part["outcome"].item()) in ModelProvenance.of(part).delayed_entry,
        )


def _reference_of_old_term(term: Term) -> Reference:
    """Format 1 kept three percentiles of a spline's values, and the median of a line's."""
    if term.knots:
        scores = np.tile(ndtri(KNOT_SHARES[3]), (len(SIDES), 1))
        return Reference(QuantileGrid(np.array(term.knots), scores), is_rough=True)
    return Reference() if term.levels else Reference(median=term.centre, is_rough=True)


def _in_order(places: xr.DataArray) -> np.ndarray:
    """The entries that one outcome's model uses, in its own order."""
    return np.argsort(places.values)[: np.isfinite(places.values).sum()]


def _read_grids(part: xr.Dataset) -> dict[Any, QuantileGrid]:
    values = part["marker_quantile"].transpose("kept_marker", "point").values
    scores = part["normal_score"].sel(side=list(SIDES)).transpose("kept_marker", "side", "point")
    counts = np.isfinite(values).sum(axis=1)
    each = zip(part["kept_marker"].values.tolist(), values, scores.values, counts, strict=True)
    return {name: QuantileGrid(x[:count], score[:, :count]) for name, x, score, count in each}


def read_models(model: xr.Dataset) -> Iterator[tuple[xr.Dataset, FinalModel | None]]:
    """Give each outcome's part of a result of `combine`, with its final model."""
    if made_by(model) != "combine":
        raise TypeError("This takes the result of cw.combine.")
    verify_stamp(model)
    for name in np.atleast_1d(model["outcome"].values):
        part = model.sel(outcome=name) if "outcome" in model.dims else model
        yield part, FinalModel.read(part)


def store_models(
    models: list[FinalModel | None],
) -> tuple[dict[str, xr.Variable], dict[str, np.ndarray]]:
    """Give the variables that hold each outcome's model, and the labels of their new dimensions."""
    fitted = {outcome: model for outcome, model in enumerate(models) if model}
    markers = list(dict.fromkeys(name for model in fitted.values() for name in model.grids))
    of_base = [x for model in fitted.values() for x in model.labels[: -len(model.grids)]]
    names = list(dict.fromkeys(of_base + [x for model in fitted.values() for x in model.labels]))
    names, markers = names or [""], markers or [""]  # A result may have no empty dimension.
    terms, kept = as_index(np.array(names, object)), as_index(np.array(markers, object))
    points = max((len(g.value) for each in fitted.values() for g in each.grids.values()), default=1)
    times = max((len(x.baseline.times) for x in fitted.values() if x.kind == COX), default=1)

    shapes: dict[str, dict[str, int]] = {
        **{name: {"term": len(terms)} for name in ("term_order", *COEFFICIENTS.flat)},
        "marker_order": {"kept_marker": len(kept)},
        "marker_quantile": {"kept_marker": len(kept), "point": points},
        "normal_score": {"kept_marker": len(kept), "side": len(SIDES), "point": points},
        **{name: {"time_point": times} for name in ("time", *HAZARDS.flat)},
    }
    arrays = {name: np.full((len(models), *dims.values()), np.nan) for name, dims in shapes.items()}
    for outcome, model in fitted.items():
        own = {name: array[outcome] for name, array in arrays.items()}
        _fill(own, model, terms.get_indexer(model.labels), kept.get_indexer(list(model.grids)))
    variables = {
        str(name): xr.Variable((*shapes[name], "outcome"), np.moveaxis(array, 0, -1))
        for name, array in arrays.items()
    }
    recipes = np.array([model.recipe() if model else "" for model in models])
    variables["recipe"] = xr.Variable("outcome", recipes)
    labels = {"term": terms.values, "kept_marker": np.array(markers), "side": np.array(SIDES)}
    return variables, labels


def _fill(
    arrays: dict[str, np.ndarray], model: FinalModel, terms: np.ndarray, markers: np.ndarray
) -> None:
    """Write one outcome's model, whose columns and markers have these places in the result."""
    arrays["term_order"][terms] = np.arange(len(terms))
    arrays["marker_order"][markers] = np.arange(len(markers))
    for place, grid in zip(markers, model.grids.values(), strict=True):
        arrays["marker_quantile"][place, : len(grid.value)] = grid.value
        arrays["normal_score"][place, :, : len(grid.value)] = grid.score
    for which, cause in np.ndindex(COEFFICIENTS.shape):
        arrays[str(COEFFICIENTS[which, cause])][terms] = model.coefficients[which, cause]
        if baseline := model.baselines[which]:
            arrays["time"][: len(baseline.times)] = baseline.times
            arrays[str(HAZARDS[which, cause])][: len(baseline.times)] = baseline.hazards[cause]


def _label_columns(kind: str, terms: list[Term], markers: list[Any]) -> list[str]:
    labels = [] if kind == COX else [INTERCEPT]
    for term in terms:
        if term.levels:
            labels += [f"{term.name}: {as_entered(level)}" for level in term.levels[1:]]
            continue
        labels.append(f"{term.name}: normal score" if term.grid else term.name)
        if term.knots:
            labels.append(f"{term.name}: spline")
        if term.plain:
            labels.append(term.name)
    unique: dict[str, None] = {}
    for label in labels + [str(marker) for marker in markers]:
        while label in unique:  # A marker may be named like a column of the base.
            label += "'"
        unique[label] = None
    return list(unique)
