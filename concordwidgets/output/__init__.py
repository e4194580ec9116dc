"""Dataset in; figures, tables and the report out."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["plots"])[0]  # for cw.plots
