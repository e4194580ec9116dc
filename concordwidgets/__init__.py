"""Which biomarker predicts each outcome best, and is the difference real?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from concordwidgets.version import __version__ as __version__

if TYPE_CHECKING:
    from concordwidgets import widgets as widgets
    from concordwidgets.analysis.concordance.compare import compare as compare
    from concordwidgets.analysis.concordance.concordance import concordance as concordance
    from concordwidgets.analysis.concordance.contrast import contrast as contrast
    from concordwidgets.analysis.concordance.contrast import covariance as covariance
    from concordwidgets.analysis.concordance.diagnostics import diagnostics as diagnostics
    from concordwidgets.analysis.concordance.diagnostics import influential as influential
    from concordwidgets.analysis.concordance.rank import rank as rank
    from concordwidgets.analysis.oakes.oakes import oakes as oakes
    from concordwidgets.analysis.oakes.predict import predict as predict
    from concordwidgets.analysis.planning.power import power as power
    from concordwidgets.analysis.planning.simulate import simulate as simulate
    from concordwidgets.analysis.planning.simulate import simulate_regression as simulate_regression
    from concordwidgets.analysis.planning.simulate_runs import replicate as replicate
    from concordwidgets.data import examples as examples
    from concordwidgets.data.build import dataset as dataset
    from concordwidgets.data.files import read_table as read_table
    from concordwidgets.data.files import sheet_names as sheet_names
    from concordwidgets.data.messages import DataWarning as DataWarning
    from concordwidgets.data.roles import Censored as Censored
    from concordwidgets.data.roles import LongAssays as LongAssays
    from concordwidgets.data.roles import MarkersAsRows as MarkersAsRows
    from concordwidgets.data.roles import Ordered as Ordered
    from concordwidgets.data.roles import TimeToEvent as TimeToEvent
    from concordwidgets.data.saving import load as load
    from concordwidgets.data.saving import save as save
    from concordwidgets.data.summary import describe as describe
    from concordwidgets.output import plots as plots
    from concordwidgets.output.concordance.sentence import sentence as sentence
    from concordwidgets.output.methods import methods as methods
    from concordwidgets.output.report import report as report
    from concordwidgets.output.table import table as table
    from concordwidgets.output.writers.tables import table_bytes as table_bytes
    from concordwidgets.output.writers.tables import table_text as table_text
    from concordwidgets.output.writers.tables import write_table as write_table
    from concordwidgets.runtime.threads import set_threads as set_threads
    from concordwidgets.widgets.workbench import explore as explore

# Each public name and its module, imported on first use so that matplotlib and the widgets
# cost nothing until they are wanted.
_OBJECTS: dict[str, str] = {
    # Data
    "describe": "data.summary",
    "save": "data.saving",
    "load": "data.saving",
    "DataWarning": "data.messages",
    "dataset": "data.build",
    "read_table": "data.files",
    "sheet_names": "data.files",
    "TimeToEvent": "data.roles",
    "Censored": "data.roles",
    "Ordered": "data.roles",
    "LongAssays": "data.roles",
    "MarkersAsRows": "data.roles",
    # Concordance
    "concordance": "analysis.concordance.concordance",
    "compare": "analysis.concordance.compare",
    "rank": "analysis.concordance.rank",
    "contrast": "analysis.concordance.contrast",
    "covariance": "analysis.concordance.contrast",
    "diagnostics": "analysis.concordance.diagnostics",
    "influential": "analysis.concordance.diagnostics",
    "set_threads": "runtime.threads",
    # Regression
    "oakes": "analysis.oakes.oakes",
    "predict": "analysis.oakes.predict",
    # Planning
    "power": "analysis.planning.power",
    "replicate": "analysis.planning.simulate_runs",
    "simulate": "analysis.planning.simulate",
    "simulate_regression": "analysis.planning.simulate",
    # Output
    "methods": "output.methods",
    "report": "output.report",
    "sentence": "output.concordance.sentence",
    "table": "output.table",
    "table_bytes": "output.writers.tables",
    "table_text": "output.writers.tables",
    "write_table": "output.writers.tables",
    # Workbench
    "explore": "widgets.workbench",
}
_MODULES: dict[str, str] = {
    "examples": "data.examples",
    "plots": "output.plots",
    "widgets": "widgets",
}

__all__ = sorted([*_OBJECTS, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _OBJECTS:
        return getattr(import_module(f"{__name__}.{_OBJECTS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
