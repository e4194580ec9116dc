"""The one rule for the errors and degrees of freedom of every regression.

The model's own variance trusts the model, and with few events the sandwich is too small. So the
default, "larger", takes whichever is larger, with Student's t on (events - coefficients) df:

    model    = I^-1, times the residual variance for least squares
    sandwich = the sum of the rows' squared influences, each over 1 - leverage (HC3)

Cox's model has no leverage, so both of its variances are multiplied by n/(n - coefficients).
"model" gives the textbook Wald test. Under weights, clusters or a survey the variance is the
design's, whichever is asked for.

References
----------
MacKinnon and White (1985), Journal of Econometrics 29, 305-325. Lin and Wei (1989), JASA 84,
1074-1078. Binder (1992), Biometrika 79, 139-147.
"""

from dataclasses import dataclass, replace

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate, JointTest
from concordwidgets.engine.models.fit import Fit
from concordwidgets.engine.models.likelihoods import LeastSquares, count_events
from concordwidgets.engine.survival.cox import Cox

ERRORS = ("larger", "model")
FEW_CARRIERS = 50
LEAST_RESIDUAL_SHARE = 1e-6  # of 1 - leverage, for a row that alone decides a coefficient


@dataclass(frozen=True)
class Errors:
    """Some contrasts of a model's coefficients, with the two covariances that the rule weighs."""

    estimate: np.ndarray
    model: np.ndarray  # contrast x contrast; NaN where it does not apply, as under a design
    sandwich: np.ndarray  # the same; under a design, the design's
    df: np.ndarray  # by contrast
    rule: str = "larger"
    influence: np.ndarray | None = None  # contrast x row, with no correction for leverage
    by_design: bool = False
    inflation: float = 1.0  # n/(n - coefficients) for Cox's model
    survey_df: float = 0.0  # a survey's own, before any coefficient has cost one

    @property
    def covariances(self) -> list[np.ndarray]:
        """Those that count. A joint test is the least significant of their Wald tests."""
        if self.rule == "model":
            return [self.sandwich if self.by_design else self.model]
        if np.isnan(self.model).any():
            return [self.sandwich]
        return [self.inflation * self.model, self.inflation * self.sandwich]

    @property
    def variance(self) -> np.ndarray:
        if self.rule == "model":
            return self.covariances[0].diagonal()
        model = np.fmax(self.model.diagonal(), 0.0)  # which turns NaN into 0
        return np.asarray(self.inflation * np.maximum(model, self.sandwich.diagonal()))

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(self.variance)

    def summary(self) -> Estimate:
        """Each contrast, ready for pooling, limits and tests."""
        return Estimate(self.estimate, self.variance, self.df)

    def joint_tests(self) -> list[JointTest]:
        """Test that all the contrasts are zero. The p-value is the largest of these tests'."""
        df = self.joint_df(len(self.estimate))
        *floor, last = self.covariances  # Only a design's own covariance takes Hotelling's form.
        tests = [JointTest(self.estimate, each, df) for each in floor]
        return [*tests, JointTest(self.estimate, last, df, self.by_design)]

    def joint_df(self, tested: int) -> float:
        """Give the df for a joint test of so many contrasts.

        Hotelling's form of the test takes one df for each contrast but the first. A survey has paid
        for those already, as other slopes of the model, so it gets them back.
        """
        df = float(np.fmin.reduce(self.df, initial=np.inf))
        return max(df, min(df + tested - 1, self.survey_df))


def estimate_errors(
    fit: Fit,
    contrasts: np.ndarray,
    sampling: Sampling | None = None,
    errors: str = "larger",
    jointly: bool = False,
) -> Errors:
    """Apply the rule to `contrasts` (contrast x column). `sampling` is that of the fit's rows.

    If they are to be tested `jointly` under a design, one with few carriers brings in the model's
    covariance for them all.
    """
    likelihood, (coefficients, rows) = fit.likelihood, fit.columns.shape
    is_cox, is_linear = isinstance(likelihood, Cox), isinstance(likelihood, LeastSquares)
    estimate, solved = contrasts @ fit.coefficients, contrasts @ fit.inverse
    along = solved @ fit.columns
    influence = likelihood.score_residuals(along, fit.point)
    events = count_events(likelihood)
    most_df = residual_df(events, coefficients, sampling, errors, is_linear, not is_cox)
    df = np.full(len(contrasts), most_df)

    if sampling is not None and has_design(sampling):
        sandwich, df = design_covariance(influence, sampling, df)
        model = _weighted_model_covariance(fit, along)
        ordinary = ~few_carriers(contrasts @ fit.columns)
        if jointly and not ordinary.all():
            ordinary[:] = False
        model[ordinary] = model[:, ordinary] = np.nan
        own_df = sampling.df if sampling.is_survey else 0.0
        return Errors(estimate, model, sandwich, df, errors, influence, True, survey_df=own_df)

    model, scaled = solved @ contrasts.T, influence
    if is_linear:
        model *= -2 * fit.point.value / (rows - coefficients)
    if not is_cox:
        scaled = influence / np.maximum(1 - fit.leverage(), LEAST_RESIDUAL_SHARE)
    inflation = rows / (rows - coefficients) if is_cox else 1.0
    return Errors(estimate, model, scaled @ scaled.T, df, errors, influence, False, inflation)


def has_design(sampling: Sampling | None) -> bool:
    """Whether the subjects are weighted, clustered or surveyed."""
    return sampling is not None and (sampling.weight is not None or sampling.clustered)


def residual_df(
    events: int,
    coefficients: int,
    sampling: Sampling | None = None,
    errors: str = "larger",
    dispersion: bool = False,
    intercept: bool = True,
) -> float:
    """The df of a coefficient's t test. `coefficients` includes any `intercept`.

    The textbook test is on the normal scale, unless a `dispersion` is estimated. A design has its
    own df. A survey loses one for each other slope in the model, up to half of them.
    """
    df = float(events - coefficients) if errors == "larger" or dispersion else np.inf
    if sampling is None:
        return df
    if sampling.is_survey:
        others = coefficients - 2 if intercept else coefficients - 1
        return min(df, max(sampling.df - others, sampling.df / 2))
    return min(df, sampling.df)


def design_covariance(
    influence: np.ndarray, sampling: Sampling, df: np.ndarray | float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """The covariance and df of estimates with these influences (estimate x subject).

    Outside a survey the df are at most the effective number of units that carry the variance.
    """
    found = sampling.estimates(np.zeros(len(influence)), influence)
    df = np.minimum(df, replace(found, caps_df=not sampling.is_survey).variance_and_df()[1])
    if not sampling.has_variance():
        return np.full((len(influence),) * 2, np.nan), df
    return found.covariance(), df


def few_carriers(x: np.ndarray) -> np.ndarray:
    """Whether few subjects carry the variance of each row of `x`, as of a rare mutation.

    A design's variance is then too small. Their effective number is (sum x^2)^2 / sum x^4.
    """
    squares = (x - x.mean(axis=-1, keepdims=True)) ** 2
    most = min(FEW_CARRIERS, x.shape[-1] / 10)
    return squares.sum(axis=-1) ** 2 < most * np.vecdot(squares, squares)


def _weighted_model_covariance(fit: Fit, along: np.ndarray) -> np.ndarray:
    """The sandwich's expectation if the model is right: the sum of w^2 var(y) (I^-1 z)(I^-1 z)'.

    For Cox's model, the mean of z in every risk set is taken to be its overall mean.
    """
    weight, curvature, dispersion = fit.likelihood.weight, fit.point.curvature, 1.0
    if isinstance(fit.likelihood, Cox):
        along = along - np.average(along, axis=1, weights=curvature, keepdims=True)
    elif isinstance(fit.likelihood, LeastSquares):
        dispersion = -2 * fit.point.value / weight.sum()
    return dispersion * (along * (weight * curvature)) @ along.T
