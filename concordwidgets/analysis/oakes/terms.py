"""Which of one model's coefficients a result holds, and where."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from concordwidgets.analysis.oakes.adjustment import Adjustment, CodedCovariate
from concordwidgets.engine.oakes.linear import TOLERANCE
from concordwidgets.engine.oakes.sample import singles_out
from concordwidgets.engine.privacy import FEWEST_TO_NAME


class ModelTerms(NamedTuple):
    """A model's own terms run: the intercept, the predictors, and its covariates' columns."""

    z: np.ndarray  # (column, subject)
    covariates: list[CodedCovariate]  # with `columns` that count the model's own terms
    stored: np.ndarray  # the numbers of the terms that a result holds
    places: np.ndarray  # where those stand on the result's dimension `term`

    @classmethod
    def of(cls, adjustment: Adjustment, names: Collection[str], predictors: int) -> Self:
        """The model that is adjusted for these of the covariates."""
        own = place = 1 + predictors
        stored, places = list(range(own)), list(range(own))
        covariates, rows = [], []
        for each in adjustment.covariates:
            named = len(each.named_columns)
            if each.name in names:
                covariates.append(each._replace(columns=range(own, own + len(each.columns))))
                rows += [row for row in each.columns if row < len(adjustment.z)]
                stored += range(own, own + named)
                places += range(place, place + named)
                own += len(each.columns)
            place += named
        z = adjustment.z if len(rows) == len(adjustment.z) else adjustment.z[rows]
        return cls(z, covariates, np.array(stored), np.array(places))

    @property
    def bends(self) -> list[int]:
        """The numbers of the terms that make covariates bend."""
        return [term for each in self.covariates if each.curve for term in each.columns[1:]]

    def copies_a_curve(self, x: np.ndarray, subjects: np.ndarray) -> bool:
        """Whether a predictor is one of the curved covariates in other units."""
        values = [each.values[subjects] for each in self.covariates if each.curve]
        if len(subjects) <= 2:
            return False
        with np.errstate(invalid="ignore", divide="ignore"):
            correlations = np.corrcoef(x, values)[: len(x), len(x) :]
        return bool((1 - correlations**2 < TOLERANCE).any())

    def find_private(self, subjects: np.ndarray) -> list[int]:
        """The terms that would tell of under five of these subjects, who are those of one fit.

        A category can be large in the dataset and small in a fit. If it is the reference, then the
        intercept and the other categories' coefficients are all measured from its few subjects.
        """
        private: list[int] = []
        for each in self.covariates:
            values = each.values[subjects]
            if each.levels is None:
                if singles_out(values):
                    private += each.columns if np.median(values) == 0 else [0, *each.columns]
                continue
            sizes = np.bincount(values, minlength=1 + len(each.columns))
            small = (sizes > 0) & (sizes < FEWEST_TO_NAME)
            if small[0] and each.columns:
                private += [0, *each.columns]
            else:
                private += np.compress(small[1:], each.columns).tolist()
        return private

    def name_separated(self, subjects: np.ndarray, y: np.ndarray, family: str) -> str:
        """Name the categories in which all these subjects have the same yes or no, or no count."""
        found = []
        for each in self.covariates:
            values, codes = np.unique(each.values[subjects], return_inverse=True)
            if len(values) < 2 or (each.levels is None and len(values) > 2):
                continue
            sizes, totals = np.bincount(codes), np.bincount(codes, y)
            alike = (totals == 0) | (totals == sizes) if family == "binomial" else totals == 0
            for value, size in zip(values[alike], sizes[alike], strict=True):
                if size < FEWEST_TO_NAME and not (each.levels and value < len(each.levels)):
                    found.append(
                        f"a category of '{each.name}' with under {FEWEST_TO_NAME} subjects"
                    )
                elif each.levels is None:
                    found.append(f"'{each.name}' = {value:g}")
                elif value < len(each.levels):
                    found.append(f"'{each.name}' = {each.levels[value]}")
        return " and in ".join(dict.fromkeys(found))
