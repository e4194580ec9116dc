"""The test of whether one variable's effect differs between the fits to several cohorts."""

from collections.abc import Sequence

import numpy as np

from concordwidgets.analysis.regression.cohort import Cohort
from concordwidgets.analysis.regression.effects import Model
from concordwidgets.analysis.regression.rows import Variable
from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.models.interaction import interaction_tests
from concordwidgets.engine.models.terms import (
    Term,
    straighten,
)
from concordwidgets.runtime.errors import NoFit


def compare_cohorts(
    cohorts: Sequence[Cohort], held: tuple[str, ...], variable: Variable, curve: Term | None
) -> list[JointTest]:
    """Test one of the variables that a model `held`, among the cohorts that have an estimate.

    `curve` is the coding that a number takes for this test. Without one, its rows are compared.
    """
    models = {
        cohort: model
        for cohort in cohorts
        if isinstance(model := cohort.model(held), Model) and model.term(variable.name)
    }
    if len(models) < 2:
        return []
    sampling = cohorts[0].plan.sampling.of(np.concatenate([each.subjects for each in models]))
    for term in (curve, *straighten([curve])) if curve and curve.grid else ():
        try:
            errors = [_refit_with(term, *each) for each in models.items()]
        except NoFit:  # Where one cohort cannot bend, all are compared as lines.
            continue
        return interaction_tests(errors, term.width - 1, sampling)
    compared = slice(1 if variable.levels else 0, None)  # A reference category has no contrast.
    errors = [x.errors(x.contrasts(variable)[0][compared], jointly=True) for x in models.values()]
    return interaction_tests(errors, 0, sampling)


def _refit_with(term: Term, cohort: Cohort, model: Model) -> Errors:
    """Estimate the columns of `term`, which replaces the model's own coding of that variable."""
    terms = [term if each.name == term.name else each for each in model.terms]
    refit = cohort.fit_terms(model.sample, terms)
    if (own := refit.selector(term.name))[:, refit.fit.infinite].any():
        raise NoFit("The curve is separated.")
    return refit.errors(own, jointly=True)
