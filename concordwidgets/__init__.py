"""Which biomarker predicts each outcome best, and is the difference real?"""

import lazy_loader

# Each name in __init__.pyi is imported on first use, so that matplotlib and the widgets cost
# nothing until they are wanted.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("__version__")
