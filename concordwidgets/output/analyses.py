"""The presentation of each analysis, under the name that its results record."""

from concordwidgets.output.concordance import presentations as concordance
from concordwidgets.output.descriptive.descriptions import DESCRIBE
from concordwidgets.output.descriptive.roc import ROC
from concordwidgets.output.descriptive.survival import SURVIVAL_CURVES
from concordwidgets.output.models.added import ADDED_VALUE
from concordwidgets.output.models.combined import COMBINE
from concordwidgets.output.models.validation import VALIDATE
from concordwidgets.output.oakes.presentation import OAKES
from concordwidgets.output.planning.plans import POWER
from concordwidgets.output.presentation import Presentation
from concordwidgets.output.results import analysis_of

PRESENTATIONS = {
    "concordance": concordance.CONCORDANCE,
    "compare": concordance.COMPARE,
    "rank": concordance.RANK,
    "contrast": concordance.CONTRAST,
    "covariance": concordance.COVARIANCE,
    "diagnostics": concordance.DIAGNOSTICS,
    "influential": concordance.INFLUENTIAL,
    "added_value": ADDED_VALUE,
    "combine": COMBINE,
    "validate": VALIDATE,
    "oakes": OAKES,
    "describe": DESCRIBE,
    "roc": ROC,
    "survival": SURVIVAL_CURVES,
    "power": POWER,
}


def presentation_of(result: object, needed: str = "tables") -> Presentation:
    """The record of the analysis that made `result`, which must have the part that is `needed`."""
    able = [name for name, each in PRESENTATIONS.items() if getattr(each, needed)]
    return PRESENTATIONS[analysis_of(result, *able)]
