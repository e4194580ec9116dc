"""Worker threads must not print: Jupyter would put it under whichever cell ran last."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from concordwidgets.data.messages import DataWarning

_listening = threading.RLock()


@contextmanager
def heard() -> Iterator[list[Warning]]:
    """Collect this thread's warnings, and let those of other threads through."""
    said: list[Warning] = []
    listener = threading.current_thread()
    with _listening, warnings.catch_warnings():
        show = warnings.showwarning

        def collect(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
            if threading.current_thread() is not listener:
                show(message, category, *where, **more)
            elif issubclass(category, DataWarning):
                said.append(message)

        warnings.simplefilter("always", DataWarning)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.showwarning = collect
        yield said
