"""The strata of `adjust=`: groups of subjects with about the same predicted risk."""

import math
from collections.abc import Sequence

import numpy as np

from concordwidgets.engine.descriptive.classes import equal_groups
from concordwidgets.engine.models.fit import Sample, fit_base
from concordwidgets.engine.models.likelihoods import count_events
from concordwidgets.engine.models.risk import cumulative_incidence, incidence_steps
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import NoFit

FEWEST_GROUPS = 5
# With fewer groups, risk still varies within each, and a score of the covariates can detect that.
GROUPS_PER_ROOT_EVENT = 2


def group_by_risk(samples: Sequence[Sample], horizon: float) -> np.ndarray:
    """Give each row's group, from the samples of the event and of any competing events."""
    events = count_events(samples[0].likelihood)
    count = max(FEWEST_GROUPS, round(GROUPS_PER_ROOT_EVENT * math.sqrt(events)))
    score = fit_score(samples[0])
    if len(samples) == 1:
        return equal_groups(score, count)
    try:
        scores = np.array([score, fit_score(samples[1])])
    except NoFit:  # The competing events are too few to change the order of the risks.
        return equal_groups(score, count)

    own, other = (sample.likelihood for sample in samples)
    assert isinstance(own, Cox) and isinstance(other, Cox)
    risk = cumulative_incidence(incidence_steps(own, other, scores, horizon), scores)
    # Of two subjects with one risk, the one with more competing hazard has the event sooner, if at
    # all. So each group is cut again by that hazard, or a marker of age could still order it.
    parts = round(math.cbrt(events))
    group = parts * equal_groups(risk, max(FEWEST_GROUPS, count // 2))
    for first in np.unique(group):
        rows = np.flatnonzero(group == first)
        group[rows] += equal_groups(scores[1, rows], parts)
    return group


def fit_score(sample: Sample) -> np.ndarray:
    """Fit the base, and give its linear predictor."""
    return fit_base(sample, may_separate=True)[1].score()
