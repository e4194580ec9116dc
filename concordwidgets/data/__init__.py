"""Files and tables in, the labelled dataset out; saving; examples."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["examples"])[0]  # for cw.examples
