"""Which pairs of subjects are compared, and with what weight: one estimand in each file."""

from concordwidgets.engine.concordance.estimands.auc import AUC
from concordwidgets.engine.concordance.estimands.c import C

ESTIMANDS = {"c": C, "auc": AUC}
