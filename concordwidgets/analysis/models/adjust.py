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
    return equal_groups(predict_score(samples, horizon), count)


def predict_score(samples: Sequence[Sample], horizon: float = np.inf) -> np.ndarray:
    """Fit the base, and give its linear predictor or, if events compete, cumulative incidence."""
    score = fit_base(samples[0], may_separate=True)[1].score()
    if len(samples) == 1:
        return score
    try:
        scores = np.array([score, fit_base(samples[1], may_separate=True)[1].score()])
    except NoFit:  # The competing events are too few to change the order of the risks.
        return score
    own, other = (sample.likelihood for sample in samples)
    assert isinstance(own, Cox) and isinstance(other, Cox)
    return cumulative_incidence(incidence_steps(own, other, scores, horizon), scores)
