"""One score for all of an outcome's subjects."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, Base
from concordwidgets.analysis.models.cells import judged, sample_of
from concordwidgets.analysis.study.axes import Place, Variables
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Cell, Study, study_of
from concordwidgets.analysis.time_axis import regular
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.inference.t_tests import logit_limits, standard_error
from concordwidgets.engine.models.gains import Gains
from concordwidgets.runtime.errors import InputError, Remedy


def one_score_study(data: xr.Dataset, options: Options) -> Study:
    """The study of a combined score, which has one cell for each outcome."""
    if isinstance(options.horizon, list):
        raise InputError(
            "A combined score is judged at one horizon.", Remedy("give one", "horizon")
        )
    return study_of(data, options)


class Cohort:
    """The subjects who have one outcome and the base."""

    def __init__(self, data: xr.Dataset, base: Base, cell: Cell) -> None:
        self.data, self.base, self.cell = data, base, cell
        self.model, self.sample = base.model(cell.place.outcome), sample_of(base, cell)
        self.rows, self.weight = self.sample.subjects, self.sample.likelihood.weight
        self.follow_up = base.follow_up(cell.place.outcome, self.rows)
        self.judge, self.counts = judged(cell, self.sample, timed=self.model == COX)

    def risk_times(self, unit: str, latest: float = np.inf) -> tuple[float, np.ndarray]:
        """The time of a risk, and equal steps through follow-up that include it.

        Unless a horizon was asked for, it is a round time up to `latest`, to which a tenth of the
        subjects were followed. So none of these times is a subject's own.
        """
        (time, _, entry), used = self.follow_up, self.counts["horizon_used"]
        first = 0.0 if entry is None else max(entry.min(), 0.0)
        if self.cell.estimator.automatic or np.isinf(self.cell.estimator.horizon):
            last = min(used, latest, np.quantile(time, 0.9))
            used = regular(first, last, unit)[0].max(initial=0.0) or last
        return used, np.sort(np.append(regular(first, time.max(), unit)[1], used))


def score_variables(gains: Gains, level: float) -> tuple[dict[str, float], np.ndarray]:
    """The last score's C, with limits on the logit scale, and its gain with the paired limits.

    Also gives the gain, lower limit and upper limit of every score after the base's.
    """
    t, se = critical_value((1 - level) / 2, gains.df), np.sqrt(gains.gain_variance)
    limits = np.array([gains.gain, gains.gain - t * se, gains.gain + t * se])
    c, c_se, (gain, low, high) = gains.c[-1], standard_error(gains.c_variance)[-1], limits[:, -1]
    c_low, c_high = logit_limits(c, t[-1] * c_se)
    own = {"base_c": gains.c[0], "c": c, "c_se": c_se, "c_low": c_low, "c_high": c_high}
    own |= {"gain": gain, "gain_se": se[-1], "gain_low": low, "gain_high": high}
    return own, limits[:, 1:]


def labelled(
    study: Study, by_cell: Mapping[Place, Mapping[str, Any]], **along: Collection[str]
) -> Variables:
    """Variables on the outcome. `along` lists those that have another dimension too."""
    return {
        name: study.axes.variable(array, *(dim for dim in along if name in along[dim]))
        for name, array in study.axes.stack_each(by_cell).items()
    }
