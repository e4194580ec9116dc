"""The variables in which a result holds what `Predictions` found."""

from collections.abc import Mapping

import numpy as np

from concordwidgets.analysis.models.risks import Found
from concordwidgets.analysis.study.axes import Axes, Place, Variables
from concordwidgets.engine.inference.wald import Estimate, infer

Dims = dict[str, tuple[str, ...]]  # by variable: its dimensions beside outcome, group and horizon

CURVES = ("calibration_curve", "base_calibration_curve", "decision_gain", "class_curve")


def with_errors(*names: str) -> list[str]:
    """Name each estimate, its standard error and its limits. A curve has its limits alone."""
    return [
        name + suffix
        for name in names
        for suffix in ("", "_se", "_low", "_high")
        if suffix != "_se" or name not in CURVES
    ]


def with_base(*names: str) -> list[str]:
    """Name each variable of the model, and then of its base."""
    return [prefix + name for prefix in ("", "base_") for name in names]


def with_dims(dims: tuple[str, ...], *names: str) -> Dims:
    return dict.fromkeys(names, dims)


def _name_description(prefix: str) -> list[str]:
    names = ["n", "events", "predicted", *with_errors("observed")]
    return [f"{prefix}_{name}" for name in names]


# Those of `Predictions.accuracy`, `calibration` and `classes`. "risk_grid" is the grid itself.
ACCURACY: Dims = {
    **with_dims((), *with_errors(*with_base("brier"), "brier_gain", "brier_gain_over_null")),
    **with_dims((), "brier_null", "brier_scaled"),
    **with_dims(("threshold",), *with_errors(*with_base("net_benefit"), "net_benefit_gain")),
    **with_dims(("threshold",), "treat_all", *with_errors("gain_over_all")),
    **with_dims(("threshold",), *with_base("cases_treated", "controls_treated")),
    **with_dims(("risk_point",), "risk_grid", *with_base("decision_curve"), "treat_all_curve"),
    **with_dims(("risk_point",), *with_errors("decision_gain")),
}
CALIBRATION: Dims = {
    **with_dims((), "cases", "observed"),
    **with_dims((), *with_base("expected", "calibration_error", "chance_calibration_error")),
    **with_dims((), *with_errors(*with_base("observed_to_expected", "risk_slope"))),
    **with_dims(("risk_point",), "risk_grid", "risk_share"),
    **with_dims(("risk_point",), *with_errors(*with_base("calibration_curve"))),
    **with_dims(("risk_group",), *_name_description("group")),
}
CLASSES: Dims = {
    **with_dims(("risk_class",), "class_from", "class_to", *_name_description("class")),
    **with_dims(("risk_class", "class_point"), *with_errors("class_curve")),
    "class_time": ("class_point",),
    "class_tick": ("tick",),
    "class_at_risk": ("risk_class", "tick"),
}


def label_findings(
    axes: Axes,
    by_cell: Mapping[Place, Found],
    dims: Dims,
    thresholds: np.ndarray,
    level: float,
) -> tuple[Variables, dict[str, np.ndarray]]:
    """Give the variables that `dims` lists, and the labels of their own dimensions.

    An Estimate gets its error and limits. What a cell lacks, or has less of than others, is NaN.
    """
    cells = {place: _with_limits(found, level) for place, found in by_cell.items()}
    sizes = {dim: 1 for own in dims.values() for dim in own}
    for found in cells.values():
        for name in found.keys() & dims.keys():
            for dim, size in zip(dims[name], np.shape(found[name]), strict=False):
                sizes[dim] = max(sizes[dim], size)
    labels = {dim: np.arange(1, size + 1) for dim, size in sizes.items()}
    if "threshold" in labels:
        labels["threshold"] = np.asarray(thresholds)

    variables = {}
    for name, own in dims.items():
        stacked = np.full((*axes.shape, *(len(labels[dim]) for dim in own)), np.nan)
        for place, found in cells.items():
            if name in found:
                values = np.asarray(found[name]) if own else np.squeeze(found[name])
                stacked[*place, ...][tuple(slice(size) for size in values.shape)] = values
        variables[name] = axes.variable(stacked, *own)
    return variables, labels


def _with_limits(found: Found, level: float) -> Found:
    named = dict(found)
    for name, value in found.items():
        if isinstance(value, Estimate):
            named |= infer(value, level).named(name)
    return named
