"""Does censoring that depends on a term bias Fine and Gray's model?

That model weighs subjects by a censoring curve which ignores the terms. If a term predicts
censoring, as a marker that drifts with the year of entry does, its ratio is biased. The bias is
measured by fitting again, with a curve for each fifth of the predicted censoring.
"""

from collections.abc import Sequence

import numpy as np

from concordwidgets.analysis.regression.effects import Model
from concordwidgets.analysis.regression.rows import Variable
from concordwidgets.engine.descriptive.classes import equal_groups
from concordwidgets.engine.inference.wald import JointTest, generalised_inverse
from concordwidgets.engine.models.fit import HOLD
from concordwidgets.engine.models.risk import FollowUp
from concordwidgets.engine.newton import maximise
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.status import CENSORED

PREDICTS = 0.01  # the p-value under which a term is taken to predict censoring
# A bias of half a standard error makes a test at 5% reject 8%. Fifths reveal about 0.8 of a bias.
MOST_BIAS = 0.4
CLASSES = 5


def find_censoring_predictor(
    model: Model, variables: Sequence[Variable], follow_up: FollowUp
) -> str | None:
    """Name the term that best predicts censoring, if that biases any of the model's estimates."""
    cox, columns = model.fit.likelihood, model.fit.columns
    assert isinstance(cox, Cox)
    time, group = follow_up.time, cox.competing.group.astype(np.int64)
    # Censoring at the very end, as at a horizon, changes no weight.
    censored = (follow_up.status == CENSORED) & (time < time.max())
    if not censored.any() or not len(columns):
        return None
    stratum = np.cumsum(cox.draws.opens)[cox.leaves >> 1]
    curve = stratum * (group.max() + 1) + group
    weight = cox.weight / cox.weight.mean()
    null = Cox.of(time, censored, weight, curve, efron=False)(columns, np.zeros(len(columns)))
    p = {}
    for each in variables:
        own = model.selector(each.name)
        test = JointTest(own @ null.score, own @ null.information @ own.T, np.inf)
        p[each.name] = np.nan_to_num(test.p_value(), nan=1.0)
    if min(p.values()) >= PREDICTS:
        return None

    predicted = (
        null.score @ generalised_inverse(null.information)[0] @ columns
    )  # Newton's first step
    finer = group * CLASSES + equal_groups(predicted, CLASSES, weight)
    with np.errstate(all="ignore"):  # A step that overflows is halved.
        refit = maximise(
            cox.as_fine_gray(time, follow_up.status, finer),
            columns,
            model.fit.coefficients,
            penalty=HOLD * model.fit.infinite,
        )
    contrasts = np.nan_to_num(np.vstack([model.contrasts(each)[0] for each in variables]))
    bias = np.abs(contrasts @ (refit.coefficients - model.fit.coefficients))
    return (
        min(p, key=p.__getitem__) if (bias > MOST_BIAS * model.errors(contrasts).se).any() else None
    )
