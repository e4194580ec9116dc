"""The area under the ROC curve at a time h: each case by then against each control.

A case i had the event by h. A control j was still free of it at h, or had a competing event by
then. One who was censored exactly at h is a control, so a fixed follow-up has an AUC at its end.
With case weights w, and each subject's own censoring curve G, the pair weighs

    W_ij = w_i / G(Y_i-)  *  w_j / G(h-), or w_j / G(Y_j-) after a competing event.

The curves stop before h, so a factor is the weight over the curve just before the subject's time.
"""

import numpy as np

from concordwidgets.engine.concordance.notes import Note
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.terms import EARLIER, LATER, Estimand, Terms
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT


def event_free_at(time: np.ndarray, status: np.ndarray, horizon: float) -> np.ndarray:
    """Say who is known to have reached the horizon without an event of any kind."""
    return (time > horizon) | ((time == horizon) & (status == CENSORED))


def censoring_factors(
    outcome: SortedOutcome, weight: np.ndarray, uncensored: np.ndarray
) -> np.ndarray:
    """Divide each weight by the subject's own censoring curve, just before its time."""
    own = uncensored[0]
    if outcome.groups > 1:
        own = uncensored[outcome.group, np.arange(len(weight))]
    return np.divide(weight, own, out=np.zeros_like(weight), where=weight > 0)


def auc_terms(
    outcome: SortedOutcome, weight: np.ndarray, uncensored: np.ndarray, horizon: float
) -> Terms:
    observed = censoring_factors(outcome, weight, uncensored)
    beyond = event_free_at(outcome.time, outcome.status, horizon)
    competed = (outcome.status == COMPETING) & ~beyond
    # Where nobody is followed to h, competing events alone must not stand for the controls.
    followed = np.bincount(outcome.stratum, weight * beyond) > 0
    case = (outcome.status == EVENT) & ~beyond & followed[outcome.stratum]

    # Competing events lie among the cases, and take a term for those after a case and those before.
    level = outcome.level if competed.any() else _before_and_beyond(outcome, beyond)
    factor = np.empty((*level.shape, 2))
    factor[:, :, EARLIER] = observed * case
    factor[0, :, LATER] = observed * (beyond | competed)
    factor[1:, :, LATER] = observed * competed
    return Terms(level, factor, early_terms=0)


def _before_and_beyond(outcome: SortedOutcome, beyond: np.ndarray) -> np.ndarray:
    """Two levels in each stratum, which make the sweep's tree one node deep."""
    return (2 * outcome.stratum + beyond).astype(np.uint32)[None]


AUC = Estimand(
    terms=auc_terms,
    at_a_time=True,
    without_pairs=Note.NO_CONTROLS,
    name="AUC",
    article="an",
    label="AUC at a time",
    weighted="censoring-weighted AUC",
    unweighted="unweighted AUC",
    help="sets the cases by the horizon, which must be given, against the rest",
    in_full="the area under the ROC curve (AUC)",
    of_times=", which compared those who had the event by the horizon with those who had not",
    competing="by the horizon counted among those without the event",
    sources=("Blanche et al. 2013",),
)
