"""Downloads, and the code that repeats the analysis."""

from concordwidgets.widgets.model.settings import Setting, of_type, one_of
from concordwidgets.widgets.model.tab import EXPORT, Tab
from concordwidgets.widgets.tabs.export.panel import Export
from concordwidgets.widgets.tabs.export.steps import GUIDELINE_CHOICES, check_sections

TAB = Tab(
    EXPORT,
    Export,
    follows=["best_sets", "pairs"],
    settings={
        "report_title": Setting("Biomarker report", of_type(str), of_data=False),
        "report_sections": Setting(None, check_sections, of_data=False),
        "report_guideline": Setting("auto", one_of(GUIDELINE_CHOICES), of_data=False),
    },
)
