"""The presentation of each analysis, under the name that its results record."""

import xarray as xr

from concordwidgets.output.concordance import presentations as concordance
from concordwidgets.output.descriptive.descriptions import DESCRIBE
from concordwidgets.output.descriptive.roc import ROC
from concordwidgets.output.descriptive.survival import SURVIVAL_CURVES
from concordwidgets.output.imputation.table import add_imputation
from concordwidgets.output.models.added import ADDED_VALUE
from concordwidgets.output.models.combined import COMBINE
from concordwidgets.output.models.validation import VALIDATE
from concordwidgets.output.oakes.presentation import OAKES
from concordwidgets.output.planning.plans import POWER
from concordwidgets.output.presentation import Presentation
from concordwidgets.output.regression.presentation import REGRESS
from concordwidgets.output.results import analysis_of, as_dataset, check_result

PRESENTATIONS = {
    "concordance": concordance.CONCORDANCE,
    "compare": concordance.COMPARE,
    "rank": concordance.RANK,
    "contrast": concordance.CONTRAST,
    "covariance": concordance.COVARIANCE,
    "diagnostics": concordance.DIAGNOSTICS,
    "influential": concordance.INFLUENTIAL,
    "added_value": ADDED_VALUE,
    "regress": REGRESS,
    "combine": COMBINE,
    "validate": VALIDATE,
    "oakes": OAKES,
    "describe": DESCRIBE,
    "roc": ROC,
    "survival": SURVIVAL_CURVES,
    "power": POWER,
}


def find_presentation(given: object, needed: str = "tables") -> tuple[xr.Dataset, Presentation]:
    """The checked result and the record of its analysis, which must have the `needed` part."""
    result = check_result(
        given, *(name for name, its in PRESENTATIONS.items() if getattr(its, needed))
    )
    return result, presentation_of(result)


def presentation_of(given: object) -> Presentation:
    result = as_dataset(given)
    presentation = PRESENTATIONS[analysis_of(result, *PRESENTATIONS)]
    return add_imputation(presentation) if "imputation" in result.attrs else presentation
