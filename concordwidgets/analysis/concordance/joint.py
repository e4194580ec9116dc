"""The joint covariance of a study's estimates, in blocks of groups that share no unit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np

from concordwidgets.analysis.concordance.sweeps import FEWER_MARKERS, IN_CHUNKS
from concordwidgets.analysis.study.axes import Place
from concordwidgets.analysis.study.study import Group, Study
from concordwidgets.engine.inference import max_t
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.threads import serial_blas

NOTHING = -1  # the row of the draws against which an estimate is tested alone
Influences = Mapping[Place, Estimates]  # on the group's own units, or on all if groups share any


def groups_share_units(study: Study) -> bool:
    """Whether groups share a cluster or a survey's design."""
    return sum(group.sampling.units for group in study.groups) > study.sampling.units


def independent_blocks(study: Study) -> list[list[int]]:
    """Each group alone, unless groups share units."""
    numbers = list(range(len(study.groups)))
    return [numbers] if groups_share_units(study) else [[number] for number in numbers]


def on_all_units(study: Study, group: Group, influence: np.ndarray) -> np.ndarray:
    """A group's influences on the units of the whole study."""
    if influence.shape[1] == study.sampling.units:
        return influence
    spread = np.zeros((len(influence), study.sampling.units))
    spread[:, group.units] = influence
    return spread


def on_shared_units(study: Study, group: Group, estimates: Estimates) -> Estimates:
    """A group's estimates, with influences that line up with those of the rest of its block."""
    if not groups_share_units(study):
        return estimates
    return replace(estimates, influence=on_all_units(study, group, estimates.influence))


def block_influence(
    study: Study, influences: Influences, block: list[int], horizon: int
) -> np.ndarray:
    """The influences of one block of groups, as outcome x group x marker x unit."""
    return np.array(
        [
            [influences[Place(outcome, group, horizon)].influence for group in block]
            for outcome in range(study.axes.shape.outcome)
        ]
    )


def check_influences(
    study: Study, request: str, imputations: int = 1, markers: int | None = None
) -> None:
    """Refuse a `request` that keeps the influences of every cell, and draws from them."""
    shape, blocks = study.axes.shape, independent_blocks(study)
    units = imputations * study.sampling.units * len(blocks[0]) + max_t.DRAWS * shape.group // 4
    needed = 24 * (markers or len(study.biomarkers)) * shape.outcome * shape.horizon * units
    check_memory(needed, request, FEWER_MARKERS, IN_CHUNKS)


@dataclass(frozen=True)
class Joint:
    """One horizon's estimates. Row products of the roots give their covariance within a block."""

    roots: list[np.ndarray]  # for each block: outcome x group x marker x anything
    # Batches of estimate x draw, by outcome, group and marker. The last row is zero.
    draws: list[np.ndarray]

    @classmethod
    def of(cls, roots: list[np.ndarray], seed: int) -> "Joint":
        with serial_blas():
            by_block = [
                max_t.gaussian_draws(x.reshape(-1, x.shape[-1]), max_t.DRAWS, seed + (k << 32))
                for k, x in enumerate(roots)
            ]
        draws, outcomes = [], len(roots[0])
        for parts in zip(*by_block, strict=True):
            size = parts[0].shape[1]
            draws.append(batch := np.zeros((sum(map(len, parts)) + 1, size), np.float32))
            by_outcome = [part.reshape(outcomes, -1, size) for part in parts]
            np.concatenate(by_outcome, axis=1, out=batch[:NOTHING].reshape(outcomes, -1, size))
        return cls(roots, draws)

    def root(self, outcome: int, group: int) -> np.ndarray:
        if len(self.roots) == 1:
            return np.asarray(self.roots[0][outcome, group])
        return np.asarray(self.roots[group][outcome, 0])


def _roots(study: Study, influences: Influences, horizon: int) -> list[np.ndarray]:
    roots = []
    for block in independent_blocks(study):
        rows = block_influence(study, influences, block, horizon)
        root = max_t.covariance_root(rows.reshape(-1, rows.shape[-1]))
        roots.append(root.reshape(*rows.shape[:-1], -1))
    return roots


def joint_by_horizon(study: Study, influences: Influences) -> Callable[[int], Joint]:
    """Make each horizon's Joint on demand. Draws are large, so only the last are kept."""
    roots = cache(partial(_roots, study, influences))
    return lru_cache(1)(lambda horizon: Joint.of(roots(horizon), study.options.seed))
