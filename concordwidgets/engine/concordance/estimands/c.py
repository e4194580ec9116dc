"""The C-index: each event up to the horizon against all who outlived it.

With case weights w, and G_j the censoring curve of j's group, an event i and a subject j weigh

    W_ij = w_i w_j / (G_i(Y_i-) G_j(Y_i-))   if j outlived i (Liu, Jin and Graziano 2012; Uno 2011),
    W_ij = w_i w_j / (G_i(Y_i-) G_j(Y_j-))   if j had a competing event by Y_i (Wolbers 2014).

The first is one term for each censoring group that j may be in, and the second is one more.
Under delayed entry a position of weight -w_j at j's entry takes back its pairs with earlier events.
"""

import numpy as np

from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.terms import EARLIER, LATER, Estimand, Terms
from concordwidgets.runtime import lanes
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.status import COMPETING, EVENT


def c_terms(
    outcome: SortedOutcome, weight: np.ndarray, uncensored: np.ndarray, horizon: float
) -> Terms:
    level = outcome.level
    if outcome.groups > 1:
        level = np.repeat(level, [outcome.groups, 1][: len(level)], axis=0)
    factor = np.zeros((*level.shape, 2))
    fill_factors(outcome.time, outcome.status, weight, outcome.group, uncensored, horizon, factor)
    return Terms(level, factor, early_terms=outcome.groups)


@kernel
def fill_factors(
    time: np.ndarray,
    status: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    uncensored: np.ndarray,
    horizon: float,
    factor: np.ndarray,
) -> None:
    groups = len(uncensored)
    for k in range(len(time)):
        observed = lanes.if_positive(weight[k], weight[k] / uncensored[group[k], k], 0.0)
        observed = observed if time[k] <= horizon else 0.0
        event = observed if status[k] == EVENT else 0.0
        factor[group[k], k, LATER] = weight[k]
        for term in range(groups):  # A curve that has run out has no subject left to weigh.
            curve = uncensored[term, k]
            factor[term, k, EARLIER] = lanes.if_positive(curve, event / curve, 0.0)
        if len(factor) > groups:
            factor[groups, k, EARLIER] = event
            factor[groups, k, LATER] = observed if status[k] == COMPETING else 0.0


C = Estimand(
    terms=c_terms,
    name="C",
    article="a",
    label="C-index",
    weighted="censoring-weighted C (Uno)",
    unweighted="Harrell's C",
    help="orders all events up to the horizon",
    in_full="the concordance index C",
    of_scores=": the probability that, of two subjects with different outcomes, the marker puts "
    "them in the right order",
    competing="stayed comparable with those who had the event later (Wolbers et al. 2014)",
    sources=("Uno et al. 2011", "Liu et al. 2012"),
    unweighted_source="Harrell et al. 1982",
)
