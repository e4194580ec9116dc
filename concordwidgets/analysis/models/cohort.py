"""What `combine` and `validate` share: one score for all of an outcome's subjects."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, Base
from concordwidgets.analysis.models.cells import NOT_FOR_MODELS, judged, sample_of
from concordwidgets.analysis.models.frozen import read_markers
from concordwidgets.analysis.models.overlap import row_hashes
from concordwidgets.analysis.study.axes import Place, Variables
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Cell, Study, study_of
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.messages import listed
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.concordance.outcome import sort_outcome
from concordwidgets.engine.concordance.pair_weights import pair_weights
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.engine.inference.t_tests import logit_limits, standard_error
from concordwidgets.engine.models.gains import Gains, Judge
from concordwidgets.runtime.errors import InputError, Remedy

_ONE_MODEL = "A combined score is one model for all subjects."
NOT_FOR_ONE_SCORE = NOT_FOR_MODELS | {
    "by": InputError(_ONE_MODEL, Remedy("select one group", "subgroup", "data.where(...)")),
    "strata": InputError(_ONE_MODEL, Remedy("make the strata a term of the base model", "base")),
    "censoring_by": InputError("A combined score is judged with one censoring curve."),
    "missing": InputError("A combined score fills in a missing marker with its median."),
}


def one_score_study(data: xr.Dataset, options: Options) -> Study:
    """The study of a combined score, which has one cell for each outcome."""
    if isinstance(options.horizon, list):
        raise InputError(
            "A combined score is judged at one horizon.", Remedy("give one", "horizon")
        )
    return study_of(data, options)


def refuse_subsamples(data: xr.Dataset, markers: list[Any]) -> None:
    survey = survey_of(data)
    if survey and (own := [name for name in markers if name in survey.marker_weights]):
        raise InputError(
            f"A combined score has one set of weights, and {listed(own)} has its own.",
            Remedy("make the subsample's weights those of the whole survey", "survey"),
        )


class Cohort:
    """The subjects who have one outcome and the base."""

    def __init__(self, data: xr.Dataset, base: Base, cell: Cell) -> None:
        self.data, self.base, self.cell = data, base, cell
        self.model, self.sample = base.model(cell.place.outcome), sample_of(base, cell)
        self.rows, self.weight = self.sample.subjects, self.sample.likelihood.weight
        self.follow_up = base.follow_up(cell.place.outcome, self.rows)
        self.judge, self.counts = judged(cell, self.sample, timed=self.model == COX)

    def markers(self, names: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Marker x row: the values, and on which side of its value each subject lies."""
        values, side = read_markers(self.data, names)
        return values.take(self.rows, axis=1), side.take(self.rows, axis=1)

    def hashes(self, markers: np.ndarray) -> np.ndarray:
        """Of each subject's outcome, base and these values of markers."""
        base = [each.values[each.codes] for each in self.sample.covariates]
        return row_hashes([self.follow_up.time, *markers, *base])

    def judge_within(self, fold: np.ndarray) -> Judge:
        """From each row's fold, the pairs within the folds, all up to the cohort's own horizon."""
        cell, base, number = self.cell, self.base, self.cell.place.outcome
        time, stratum = np.full(len(base.response), np.nan), np.zeros(len(base.response), np.intp)
        time[self.rows], stratum[self.rows] = self.follow_up.time, fold
        status = np.ascontiguousarray(base.status[:, number])
        outcome = sort_outcome(time, status, cell.group.sampling, stratum, entry=base.entry[number])
        estimator = replace(cell.estimator, horizon=self.judge.pairs.horizon, automatic=False)
        return replace(self.judge, pairs=pair_weights(outcome, None, estimator))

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
