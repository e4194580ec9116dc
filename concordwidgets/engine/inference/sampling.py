"""How the subjects were sampled, and the variance that follows from it."""

from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.inference.estimates import Estimates

FEWEST_CLUSTERS = 5  # Fewer give no standard error.


@dataclass(frozen=True)
class Sampling:
    """The independent units of a study: its subjects, its clusters or a survey's units."""

    unit: np.ndarray  # by subject: its own number, or that of its cluster or survey unit
    units: int
    clustered: bool = False
    weight: np.ndarray | None = None  # by subject; zero leaves a subject out
    unit_stratum: np.ndarray | None = None  # by unit, in a survey: its stratum, numbered from 0

    @classmethod
    def simple(cls, subjects: int) -> "Sampling":
        return cls(np.arange(subjects, dtype=np.uint32), subjects)

    @property
    def is_survey(self) -> bool:
        return self.unit_stratum is not None

    @property
    def df(self) -> float:
        """Units minus strata. Independent subjects leave the df to the estimator."""
        if self.unit_stratum is not None:
            return float(self.units - self.unit_stratum.max() - 1)
        return self.units - 1.0 if self.clustered else np.inf

    @property
    def case_weights(self) -> np.ndarray:
        return np.ones(len(self.unit)) if self.weight is None else self.weight

    def has_variance(self, subjects: np.ndarray | slice = slice(None)) -> bool:
        """Whether these subjects lie in enough clusters, or in all of a survey's."""
        if not self.clustered:
            return True
        clusters = np.count_nonzero(np.bincount(self.unit[subjects]))
        return bool(clusters >= FEWEST_CLUSTERS or (self.is_survey and clusters == self.units))

    def of(self, subjects: np.ndarray) -> "Sampling":
        """The design of some subjects. In a survey they are a domain, which keeps every unit."""
        unit, units = self.unit[subjects], self.units
        if not self.is_survey:
            kept, unit = np.unique(unit, return_inverse=True)
            units = len(kept)
        weight = None if self.weight is None else self.weight[subjects]
        return Sampling(unit.astype(np.uint32), units, self.clustered, weight, self.unit_stratum)

    def estimates(self, value: np.ndarray, influence: np.ndarray) -> Estimates:
        """Sum the subjects' influences (estimate x subject) within the sampling units.

        A subject's influence is its weight times the estimate's derivative in that weight.
        """
        if self.clustered:
            from scipy import sparse  # slow to import, and seldom needed

            subjects = np.arange(len(self.unit))
            shape = len(subjects), self.units
            membership = sparse.csr_array((np.ones(len(subjects)), (subjects, self.unit)), shape)
            influence = influence @ membership
        return self.from_totals(value, influence)

    def from_totals(self, value: np.ndarray, totals: np.ndarray) -> Estimates:
        """Make estimates from influences that are already summed within units (estimate x unit)."""
        influence = self.centre_totals(totals) if self.clustered else totals
        return Estimates(value, influence, np.full(len(value), self.df))

    def centre_totals(self, totals: np.ndarray) -> np.ndarray:
        """Units' totals u (estimate x unit) as influences, whose squares sum to the variance

            sum over strata h of n_h / (n_h - 1) * sum over its units c of (u_hc - mean_h)^2

        (Binder 1983). Clusters outside a survey are the units of one stratum.
        """
        stratum = np.zeros(self.units, np.intp) if self.unit_stratum is None else self.unit_stratum
        size = np.bincount(stratum)
        by_stratum = totals[:, np.argsort(stratum, kind="stable")]
        mean = np.add.reduceat(by_stratum, size.cumsum() - size, axis=1) / size
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.sqrt(size / (size - 1))[stratum]
            return np.ascontiguousarray((totals - mean[:, stratum]) * scale)
