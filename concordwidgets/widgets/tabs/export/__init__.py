"""Downloads, and the code that repeats the analysis."""

from concordwidgets.widgets.model.settings import Setting, of_type
from concordwidgets.widgets.model.tab import EXPORT, Tab
from concordwidgets.widgets.tabs.export.panel import Export
from concordwidgets.widgets.tabs.export.steps import check_sections

TAB = Tab(
    EXPORT,
    Export,
    follows=["best_sets", "pairs"],
    settings={
        "report_title": Setting("Biomarker report", of_type(str), of_data=False),
        "report_sections": Setting(["Table 1", "Overview"], check_sections, of_data=False),
    },
)
