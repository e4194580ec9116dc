"""The Brier score: the mean squared distance between outcomes and predictions (Graf et al. 1999).

For a measured outcome it is the mean squared error.
"""

from typing import Any

import numpy as np

from concordwidgets.engine.inference.wald import Scale
from concordwidgets.engine.risks.observed import Observed, cap_df


def brier_scores(
    observed: Observed, risk: np.ndarray, base_risk: np.ndarray | None = None
) -> dict[str, Any]:
    """Score the risks, no model, and any base. A gain is positive if the risks score better.

    No model gives everyone the observed mean. That mean minimises the score, so its own error adds
    nothing to the influences.
    """
    mean = np.average(observed.y, weights=observed.factor)
    predictions = [risk, np.full(len(risk), mean)]
    if base_risk is not None:
        predictions.append(base_risk)
    scores = cap_df(observed.means((observed.y - np.array(predictions)) ** 2), observed.sampling)
    own, null = scores[:1], scores[1:2]
    found: dict[str, Any] = {"brier": own.summary(Scale.LOG), "brier_null": null.summary(Scale.LOG)}
    found["brier_gain_over_null"] = (null - own).summary()
    if null.value.item() > 0:
        found["brier_scaled"] = 1 - own.value / null.value
    if base_risk is not None:
        found["base_brier"] = scores[2:].summary(Scale.LOG)
        found["brier_gain"] = (scores[2:] - own).summary()
    return found
