"""What an estimand is: a weight for each pair of subjects, as a sum of a few terms.

In one term a pair (i, j) of a stratum counts if level[i] < level[j], and then weighs
factor[i, EARLIER] * factor[j, LATER]. So one sweep serves every estimand and design.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.notes import Note
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.runtime.compiled import kernel

EARLIER, LATER = 0, 1


class Terms(NamedTuple):
    level: np.ndarray  # term x position; along the positions it only rises, or only falls
    factor: np.ndarray  # term x position x role
    # A subject's censoring curve divides its factor, and is read just before its own time. The
    # exception is the later member of a pair in C, whose curve is read at the earlier one's time.
    # Such pairs fill the first terms, one for each curve, and this is the number of those terms.
    early_terms: int


@dataclass(frozen=True, kw_only=True)
class Estimand:
    # From the outcome, the case weights, the censoring curves (group x position) and the horizon.
    terms: Callable[[SortedOutcome, np.ndarray, np.ndarray, float], Terms]
    at_a_time: bool = False  # it describes its horizon, which must be given and cannot come earlier
    without_pairs: Note = Note.NO_PAIRS  # the note if there are events, yet no pair

    # Its words, for every table, sentence and control.
    name: str
    article: str  # "a" or "an"
    label: str  # in a menu, and on an axis unless it is at a time
    weighted: str  # its name with censoring weights,
    unweighted: str  # and without
    help: str  # what follows its name in the help
    # For the methods:
    in_full: str
    of_times: str = ""  # what it compares if the outcome is a time to an event,
    of_scores: str = ""  # and if it is uncensored
    competing: str  # what became of subjects with a competing event
    sources: tuple[str, ...]  # for the weighted form; output/references.py has them in full
    unweighted_source: str = ""

    @property
    def a_name(self) -> str:
        return f"{self.article} {self.name}"


def pair_totals(terms: Terms, within: np.ndarray) -> np.ndarray:
    """Term x position x role: the weight of each subject's pairs `within` its stratum or set."""
    totals, sets = np.empty(terms.factor.shape), int(within.max(initial=0)) + 1
    sum_partners(terms.level, terms.factor, within, sets, totals)
    return totals


@kernel
def sum_partners(
    level: np.ndarray, factor: np.ndarray, within: np.ndarray, sets: int, totals: np.ndarray
) -> None:
    size = level.shape[1]
    sums, heights = np.empty((sets, 2), factor.dtype), np.empty(sets, level.dtype)  # by set
    for term in range(len(level) if size else 0):
        for role in range(2):
            # Later members are met by rising level, earlier ones by falling level, so that a
            # subject's partners are all those passed before its own level began.
            forward = (level[term, 0] <= level[term, size - 1]) == (role == LATER)
            sums[:], heights[:] = 0.0, 0
            current, passed, partners, height = within[0], 0.0, 0.0, heights[0]
            for step in range(size):
                k = np.uint64(step if forward else size - 1 - step)
                if within[k] != current:
                    sums[current, 0], sums[current, 1], heights[current] = passed, partners, height
                    current = within[k]
                    passed, partners, height = sums[current, 0], sums[current, 1], heights[current]
                partners = partners if level[term, k] == height else passed
                totals[term, k, role] = factor[term, k, role] * partners
                passed, height = passed + factor[term, k, 1 - role], level[term, k]
