"""Figures of results. Each returns a `matplotlib.figure.Figure`, and draws on `ax=` if given."""

from concordwidgets.output.concordance.plots.follow_up import censoring as censoring
from concordwidgets.output.concordance.plots.follow_up import horizons as horizons
from concordwidgets.output.concordance.plots.follow_up import weights as weights
from concordwidgets.output.concordance.plots.intervals import differences as differences
from concordwidgets.output.concordance.plots.intervals import forest as forest
from concordwidgets.output.concordance.plots.intervals import ranks as ranks
from concordwidgets.output.concordance.plots.matrices import covariance as covariance
from concordwidgets.output.concordance.plots.matrices import heatmap as heatmap
from concordwidgets.output.concordance.plots.matrices import pairs as pairs
from concordwidgets.output.concordance.plots.one_pair import influential as influential
from concordwidgets.output.concordance.plots.one_pair import pair as pair
from concordwidgets.output.concordance.plots.one_pair import scatter as scatter
from concordwidgets.output.drawing.style import render as render
from concordwidgets.output.drawing.subgroup import naming_subgroup as _naming_subgroup
from concordwidgets.output.oakes.plots import oakes as _oakes
from concordwidgets.output.oakes.plots import oakes_residuals as _oakes_residuals
from concordwidgets.output.planning.plots import power as _power

oakes = _naming_subgroup(_oakes)
oakes_residuals = _naming_subgroup(_oakes_residuals)
power = _naming_subgroup(_power)
