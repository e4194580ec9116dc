"""The default: from complete case toward the tail-free fit, as far as that is safe and pays.

The tail-free fit gains a few percent of precision, but is biased if censoring depends on the
predictor, and noisy if the predictor is very skewed. Let a and b be the rows' influences on the
complete-case and tail-free slopes, e = b - a, V = e.e, and D the difference of the slopes:

    useful   = -a.e / V, clipped to [0, 1]     the step that minimises the variance
    trust    = V / (V + D^2)                   near 0 where the two disagree
    estimate = complete + useful trust (tail-free - complete)

The rule is this package's own. `trust` moves with D, so with D_k and e_k the differences for
coefficient k, the influence on it is

    a_k + useful trust {e_k - 2 D_k D e / (V + D^2)}

A weight counts here as that many rows. So clusters do not change the estimate, and very uneven
weights understate V, which errs toward complete case.
"""

import numpy as np

from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.estimators.generalized import fit_generalized
from concordwidgets.engine.oakes.estimators.tail_free import tail_free
from concordwidgets.engine.oakes.families import LINKS
from concordwidgets.engine.oakes.fit import OakesFit, Sandwich, departure
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, row_counts
from concordwidgets.runtime.compiled import kernel

NO_DIFFERENCE = 1e-12  # A smaller V, as a share of complete case's variance, is round-off.


@kernel
def guard_share(product: float, variance: float, gap: float) -> float:
    """The product of `useful` and `trust`, from a.e, V and D."""
    useful = min(max(-product / variance, 0.0), 1.0)
    return useful * variance / (variance + gap**2)


def fit_guarded(sample: OakesSample, complete: OakesFit, recipe: Recipe) -> OakesFit:
    """Returns `complete` itself if the censored rows add nothing to the slope."""
    linear = recipe.family == "gaussian"
    fit = (tail_free if linear else fit_generalized)(sample, complete, recipe)
    first, second = complete.influence, fit.influence
    a, b = first.on(1), second.on(1)
    if sample.sampling is not None:
        root = np.sqrt(row_counts(sample))
        a, b = (a + first.as_copies) / root, (b + second.as_copies) / root
    e, gaps = b - a, fit.coefficients - complete.coefficients
    variance, gap = float(e.dot(e)), float(gaps[1])
    if not variance > NO_DIFFERENCE * a.dot(a):
        return complete
    # The test of agreement is that of the tail-free fit, whose difference is not yet shrunk.
    if sample.sampling is None:
        fit.departure = Estimate(gaps[1:2], np.array([variance]), np.inf)
    else:
        fit.departure = departure(sample, fit, complete)

    share = fit.extras["guard_share"] = guard_share(float(a.dot(e)), variance, gap)
    fit.coefficients = complete.coefficients + share * gaps
    apart = np.concatenate([-first.bread, second.bread], axis=1)  # This times the scores is e_k.
    bread = share * apart - (2 * share * gap / (variance + gap**2) * gaps)[:, None] * apart[1]
    bread[:, : first.scores.size] += first.bread
    fit.given_influence = Sandwich(bread, first.scores.append_terms(second.scores))
    if recipe.per_subject:  # The censored rows keep the tail term of the tail-free fit.
        columns = design(sample, fit.mean)
        if linear:
            fit.fitted = fit.fitted + columns.linear_predictor((share - 1) * gaps)
        else:
            on_line = LINKS[recipe.family].mean(columns.linear_predictor(fit.coefficients))
            fit.fitted = np.where(sample.censoring[0] == 0, on_line, fit.fitted)
    return fit
