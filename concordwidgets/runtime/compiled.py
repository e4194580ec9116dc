"""How this package compiles its loops with numba."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return cast(Function, numba.njit(**options)(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they run on vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


class _CompilationNotice(event.Listener):
    """Explains the pause of a first run. Loading cached code raises no compile event."""

    told = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("concordwidgets") and not self.told:
            self.told = True
            print("concordwidgets: compiling for this computer, once only...", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


def compile_quietly() -> None:
    """For callers that show their own progress, or must not print."""
    _CompilationNotice.told = True


event.register("numba:compile", _CompilationNotice())
