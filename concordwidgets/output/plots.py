"""Figures of results. Each returns a `matplotlib.figure.Figure`, and draws on `ax=` if given."""

from collections.abc import Callable as _Callable
from functools import wraps as _wraps
from typing import Any as _Any

from concordwidgets.output.concordance.plots.follow_up import censoring as censoring
from concordwidgets.output.concordance.plots.follow_up import horizons as horizons
from concordwidgets.output.concordance.plots.follow_up import weights as weights
from concordwidgets.output.concordance.plots.intervals import differences as differences
from concordwidgets.output.concordance.plots.intervals import forest as _forest
from concordwidgets.output.concordance.plots.intervals import ranks as ranks
from concordwidgets.output.concordance.plots.matrices import covariance as covariance
from concordwidgets.output.concordance.plots.matrices import heatmap as heatmap
from concordwidgets.output.concordance.plots.matrices import pairs as pairs
from concordwidgets.output.concordance.plots.one_pair import influential as influential
from concordwidgets.output.concordance.plots.one_pair import pair as pair
from concordwidgets.output.concordance.plots.one_pair import scatter as scatter
from concordwidgets.output.concordance.plots.volcano import volcano as _volcano
from concordwidgets.output.descriptive.roc_plot import roc as roc
from concordwidgets.output.descriptive.survival_plot import survival as survival
from concordwidgets.output.drawing.figures import SINGLE_SUBJECTS as SINGLE_SUBJECTS
from concordwidgets.output.drawing.style import render as render
from concordwidgets.output.imputation.plot import imputed as imputed
from concordwidgets.output.models.added_plots import effects as _effects
from concordwidgets.output.models.added_plots import volcano as _added_volcano
from concordwidgets.output.models.plots import gains as gains
from concordwidgets.output.models.risk_plots import calibration as calibration
from concordwidgets.output.models.risk_plots import decision_curve as decision_curve
from concordwidgets.output.models.risk_plots import performance as _performance
from concordwidgets.output.models.risk_plots import risk_classes as risk_classes
from concordwidgets.output.oakes.forest import slopes as _slopes
from concordwidgets.output.oakes.plots import oakes as oakes
from concordwidgets.output.oakes.plots import oakes_residuals as oakes_residuals
from concordwidgets.output.oakes.shapes import oakes_distribution as oakes_distribution
from concordwidgets.output.oakes.shapes import oakes_shape as oakes_shape
from concordwidgets.output.planning.plots import power as power
from concordwidgets.output.regression.curves import hazards as hazards
from concordwidgets.output.regression.curves import spline as spline
from concordwidgets.output.regression.forest import forest as _terms
from concordwidgets.output.results import analysis_of as _analysis_of

# The analyses that have a forest plot of their own, in place of that of C.
_FORESTS: dict[str, _Callable[..., _Any]] = {
    "added_value": _effects,
    "oakes": _slopes,
    "regress": _terms,
    "validate": _performance,
}


@_wraps(_forest)
def forest(result: _Any, *arguments: _Any, **options: _Any) -> _Any:
    return _FORESTS.get(_analysis_of(result), _forest)(result, *arguments, **options)


@_wraps(_volcano)
def volcano(result: _Any, *arguments: _Any, **options: _Any) -> _Any:
    draw = _added_volcano if _analysis_of(result) == "added_value" else _volcano
    return draw(result, *arguments, **options)
