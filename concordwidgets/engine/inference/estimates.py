"""Estimates with their influences: the one form in which every estimator hands over its result."""

from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.inference.wald import Estimate, Scale


@dataclass(frozen=True)
class Estimates:
    """Several estimates from one set of independent units."""

    value: np.ndarray
    influence: np.ndarray  # estimate x unit; its row products are the covariance
    df: np.ndarray  # by estimate, before any cap; infinite for a normal reference
    caps_df: bool = False  # whether a few heavily weighted units may carry the variance
    round_off: float = 0.0  # a variance under this is zero

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> "Estimates":
        value, influence, df = self.value[rows], self.influence[rows], self.df[rows]
        return Estimates(value, influence, df, self.caps_df, self.round_off)

    def __sub__(self, other: "Estimates") -> "Estimates":
        """Differences, which are estimates too. A single `other` is taken from each of these."""
        value, influence = self.value - other.value, self.influence - other.influence
        df = np.minimum(self.df, other.df)
        return Estimates(value, influence, df, self.caps_df, self.round_off)

    def covariance(self) -> np.ndarray:
        return np.asarray(self.influence @ self.influence.T)

    def summary(self, scale: Scale = Scale.IDENTITY) -> Estimate:
        """The values with their variances and df, ready for inference or for pooling."""
        return Estimate(self.value, *self.variance_and_df(), scale)

    def variance_and_df(self) -> tuple[np.ndarray, np.ndarray]:
        """The variance is exactly 0 where no unit moves the estimate, and NaN if there is none."""
        variance = np.vecdot(self.influence, self.influence)
        variance[variance <= self.round_off] = 0.0
        if not self.caps_df:
            return variance, self.df
        squares = self.influence**2
        return variance, capped_df(self.df, variance, np.vecdot(squares, squares))


def capped_df(df: np.ndarray, second: np.ndarray, fourth: np.ndarray) -> np.ndarray:
    """At most (sum v^2)^2 / sum v^4, the effective number of units with influences v."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(second > 0, np.minimum(df, second * second / fourth), df)
