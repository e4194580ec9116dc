"""How this package compiles its loops with numba."""

import hashlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import typeof_impl

Function = TypeVar("Function", bound=Callable[..., Any])


class _Kernel:
    """A compiled function, for which a full disk or a damaged cache costs only a compilation."""

    cache_works = True  # One failure ends its use by all kernels, since they call each other.

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.name = function.__qualname__
        self.cached = self.uncached = numba.njit(**options)(function)
        with suppress(RuntimeError):  # Neither the install nor the user's cache can be written.
            self.cached = numba.njit(cache=True, **options)(function)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if _Kernel.cache_works:
            try:
                return self.cached(*args, **keywords)
            except (OSError, EOFError, pickle.UnpicklingError):
                _Kernel.cache_works = False
        return self.uncached(*args, **keywords)


@typeof_impl.register(_Kernel)
def _as_called_by_a_kernel(called: _Kernel, _: object) -> Any:
    return numba.typeof(called.cached if _Kernel.cache_works else called.uncached)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    # Numba notices edits of a kernel's own file only. It names the cache after the function, so
    # the name carries everything else that is compiled in.
    ingredients = [Path(__file__).read_bytes(), *_ingredients(sys.modules[function.__module__])]
    function.__qualname__ += "_" + hashlib.sha256(repr(ingredients).encode()).hexdigest()[:12]
    return cast(Function, _Kernel(function, options))


def _ingredients(module: ModuleType) -> Iterator[object]:
    """What a module's kernels can reach: its source, and others' kernels, constants and records."""
    yield Path(str(module.__file__)).read_bytes()
    for name, value in vars(module).items():
        if isinstance(value, _Kernel):
            yield value.name
        elif isinstance(value, ModuleType) and value.__name__.startswith("concordwidgets."):
            yield from _ingredients(value)
        elif isinstance(value, type) and issubclass(value, tuple):
            yield getattr(value, "_fields", None)
        elif isinstance(value, np.ndarray):
            yield value.tolist()
        elif not name.startswith("__"):
            parts = value if isinstance(value, tuple) else (value,)
            yield from (part for part in parts if isinstance(part, Number | str))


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


class _ForkGuard(event.Listener):
    """Holds a lock around numba's own, for which a child forked meanwhile would wait for ever."""

    lock = threading.RLock()

    def on_start(self, _: event.Event) -> None:
        self.lock.acquire()

    def on_end(self, _: event.Event) -> None:
        with suppress(RuntimeError):  # That compilation began before this module was imported.
            self.lock.release()


event.register("numba:compile", _CompilationNotice())

if hasattr(os, "register_at_fork"):
    event.register("numba:compiler_lock", _ForkGuard())
    os.register_at_fork(
        before=_ForkGuard.lock.acquire,
        after_in_parent=_ForkGuard.lock.release,
        after_in_child=_ForkGuard.lock.release,
    )
