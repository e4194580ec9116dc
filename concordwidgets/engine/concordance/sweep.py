"""The sweep: the concordant weight of every subject's pairs, in O(n log n) for each marker.

Subjects enter a binary tree over outcome levels, from the lowest marker value to the highest. A
left child holds the earlier-member factors entered under it, and a right child the later-member
factors. The siblings on the way from a subject's leaf to the root thus hold its partners with a
lower marker. That path has a fixed length and no branch to mispredict, which makes it twice as
fast as a Fenwick tree.
"""

import numpy as np

from concordwidgets.engine.concordance.censoring import ONE
from concordwidgets.engine.concordance.markers import SortedMarkers
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.pair_weights import PairWeights
from concordwidgets.engine.concordance.terms import EARLIER, LATER, Terms, pair_totals
from concordwidgets.runtime.compiled import kernel

# A deeper tree outgrows the cache, and its foot is climbed in short passes, whose reads overlap.
CACHED_DEPTH = 16


def concordant_weights(
    markers: SortedMarkers, rows: np.ndarray, pairs: PairWeights, tie_score: np.ndarray
) -> np.ndarray:
    """Sum weight x score over each subject's pairs, as marker x term x position x role."""
    concordant = _sweep(markers, rows, pairs.outcome, pairs.terms, pairs.comparable, tie_score)
    if markers.limits:
        for k, row in enumerate(rows):
            if row in markers.limits:
                concordant[k] = _with_limits(markers, row, pairs, tie_score[k])
    return concordant


def _with_limits(
    markers: SortedMarkers, row: int, pairs: PairWeights, tie_score: float
) -> np.ndarray:
    """Censored values are intervals, and a pair is tied wherever they overlap.

    A value under a limit cannot be the higher of a pair, nor one over a limit the lower. So the
    concordant and the discordant pairs each come from a sweep without those roles.
    """
    side = markers.limits[row][pairs.outcome.subject]
    lower_then_higher = np.column_stack([side <= 0, side >= 0])

    def sweep(allowed: np.ndarray, ties: float) -> tuple[np.ndarray, np.ndarray]:
        terms = pairs.terms._replace(factor=pairs.terms.factor * allowed)
        totals = pair_totals(terms, pairs.outcome.stratum)
        swept = _sweep(markers, np.array([row]), pairs.outcome, terms, totals, np.array([ties]))
        return totals, swept[0]

    _, concordant = sweep(lower_then_higher, 0.0)
    totals, not_discordant = sweep(lower_then_higher[:, ::-1], 1.0)
    tied = pairs.comparable - concordant - (totals - not_discordant)
    return concordant + tie_score * tied


def _sweep(
    markers: SortedMarkers,
    rows: np.ndarray,
    outcome: SortedOutcome,
    terms: Terms,
    totals: np.ndarray,
    tie_score: np.ndarray,
) -> np.ndarray:
    concordant = np.empty((len(rows), *totals.shape))
    by_marker = (markers.order, markers.rises, rows, tie_score)
    positions = outcome.position, outcome.entry_position
    by_outcome = (outcome.stratum, outcome.starts, terms.level, terms.factor)
    # Working memory from NumPy comes in huge pages, which suit scattered access; numba's not.
    size = len(outcome.time)
    slots, sums = np.empty((4, size), np.uint32), np.empty((2, size, 2))
    tree = np.empty(4 * size + 4)
    sweep_markers(*by_marker, positions, *by_outcome, totals, slots, sums, tree, concordant)
    return concordant


@kernel
def sweep_markers(
    order: np.ndarray,
    rises: np.ndarray,
    rows: np.ndarray,
    tie_score: np.ndarray,
    positions: tuple[np.ndarray, np.ndarray],
    stratum: np.ndarray,
    starts: np.ndarray,
    level: np.ndarray,
    factor: np.ndarray,
    totals: np.ndarray,
    slots: np.ndarray,
    sums: np.ndarray,
    tree: np.ndarray,
    concordant: np.ndarray,
) -> None:
    size = level.shape[1]
    visit, tie, leaf, entry, lower = slots[0], slots[1], slots[2], sums[0], sums[1]
    for marker in range(len(rows)):
        row = rows[marker]
        has_ties = _line_up(order[row], rises[row], positions, stratum, starts, slots)
        for term in range(len(level)):
            # Short loops of their own let the processor overlap these scattered reads.
            for slot in range(size):
                k = visit[slot]
                leaf[slot] = level[term, k]
                entry[slot, EARLIER] = factor[term, k, EARLIER]
                entry[slot, LATER] = factor[term, k, LATER]
                lower[slot, EARLIER] = lower[slot, LATER] = 0.0
            if has_ties:
                ascends = level[term, 0] <= level[term, size - 1]
                _rescore_ties(tie, leaf, entry, ascends, tie_score[marker], lower)
            for s in range(len(starts) - 1):
                start, stop = starts[s], starts[s + 1]
                ends = np.int64(level[term, start]), np.int64(level[term, stop - 1])
                depth, lowest = 0, min(ends[0], ends[1])
                while (1 << depth) <= max(ends[0], ends[1]) - lowest:
                    depth += 1
                for node in range(2 << depth):
                    tree[node] = 0.0
                for slot in range(np.uint64(start), np.uint64(stop)):
                    leaf[slot] += (1 << depth) - lowest
                while depth > 0:
                    height = depth if depth <= CACHED_DEPTH else 2
                    _climb(tree, height, leaf[start:stop], entry[start:stop], lower[start:stop])
                    depth -= height
            for slot in range(size):
                k = visit[slot]
                discordant = entry[slot, EARLIER] * lower[slot, EARLIER]
                concordant[marker, term, k, EARLIER] = totals[term, k, EARLIER] - discordant
                concordant[marker, term, k, LATER] = entry[slot, LATER] * lower[slot, LATER]


@kernel
def _line_up(
    order: np.ndarray,
    rises: np.ndarray,
    positions: tuple[np.ndarray, np.ndarray],
    stratum: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
) -> bool:
    """List the positions by stratum, then marker, then position; say if any markers are tied.

    `tie` gives each slot the first slot of its run of tied values.
    """
    visit, tie, tie_of, taken = slots[0], slots[1], slots[2], slots[3]
    position, entered = positions
    strata = len(starts) - 1
    filled = np.empty(strata, np.uint32)
    for s in range(strata):
        filled[s] = starts[s]
    rank = 0
    for place in range(len(order)):
        rank += rises[place]
        at_exit, at_entry = position[order[place]], entered[order[place]] if len(entered) else -1
        for k in (at_exit, np.int32(at_entry)):
            if k >= 0:
                s = stratum[k] if strata > 1 else 0
                visit[filled[s]], tie[filled[s]] = k, rank
                filled[s] += 1

    has_ties = False
    for slot in range(1, len(visit)):
        has_ties |= tie[slot] == tie[slot - 1]
    if has_ties:
        for s in range(strata):
            first, previous = starts[s], tie[starts[s]]
            for slot in range(starts[s], starts[s + 1]):
                first, previous = first if tie[slot] == previous else slot, tie[slot]
                tie[slot] = tie_of[visit[slot]] = first
                taken[slot] = slot
        for k in range(len(visit)):
            visit[taken[tie_of[k]]] = k
            taken[tie_of[k]] += 1
    return has_ties


@kernel
def _rescore_ties(
    tie: np.ndarray,
    level: np.ndarray,
    entry: np.ndarray,
    ascends: bool,
    tie_score: float,
    lower: np.ndarray,
) -> None:
    """Tied subjects enter in order of time, so the tree scores all their pairs alike: 1 if levels
    rise with time, and otherwise 0. Make that `tie_score`."""
    size, change = len(tie), tie_score - ascends
    for role in range(2):
        slot, stride = (0, 1) if ascends == (role == LATER) else (size - 1, -1)
        run, height, sign = tie[slot], level[slot], 2 * role - 1
        passed = partners = 0.0
        for _ in range(size):
            passed = passed if tie[slot] == run else 0.0
            partners = partners if (tie[slot] == run) & (level[slot] == height) else passed
            lower[slot, role] += sign * change * partners
            passed += entry[slot, 1 - role]
            run, height = tie[slot], level[slot]
            slot += stride


@kernel
def _climb(
    tree: np.ndarray, height: int, leaf: np.ndarray, entry: np.ndarray, lower: np.ndarray
) -> None:
    """Enter each subject `height` nodes further, summing its partners with a lower marker."""
    for slot in range(len(leaf)):
        node = np.uint64(leaf[slot])
        later_above = earlier_below = 0.0
        for _ in range(height):
            is_right = node & ONE
            sibling = tree[node ^ ONE]
            left_sibling = sibling * is_right
            earlier_below += left_sibling
            later_above += sibling - left_sibling
            tree[node] += entry[slot, is_right]
            node >>= ONE
        leaf[slot] = node
        lower[slot, EARLIER] += later_above
        lower[slot, LATER] += earlier_below
