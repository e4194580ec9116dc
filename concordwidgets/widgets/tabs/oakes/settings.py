"""What can be chosen of the regression."""

from typing import Any

from concordwidgets.data.messages import unknown
from concordwidgets.widgets.model.options import covariates
from concordwidgets.widgets.model.settings import Setting, of_type, one_of

FAMILIES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson"}


def _term(state: Any, name: Any) -> Any:
    known = [*state.labels("biomarker"), *state.labels("outcome")]
    if name is not None and name not in known:
        raise unknown("variable", name, known)
    return name


SETTINGS = {
    "predictor": Setting(None, _term),
    "response": Setting(None, _term),
    "covariates": Setting(None, covariates),
    "oakes_method": Setting("auto", of_type(str)),
    "oakes_options": Setting({}, of_type(dict)),
    "family": Setting("gaussian", one_of(FAMILIES)),
}
