"""How this package compiles its loops with numba."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    # Numba notices edits of a kernel's own file only. It names the cache after the function, so
    # the name carries everything else that is compiled in.
    ingredients = [Path(__file__).read_bytes(), *_ingredients(sys.modules[function.__module__])]
    function.__qualname__ += "_" + hashlib.sha256(repr(ingredients).encode()).hexdigest()[:12]
    uncached = numba.njit(**options)(function)
    try:
        cached = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return cast(Function, uncached)
    if is_jitted(cached):  # not under NUMBA_DISABLE_JIT
        _outlive_cache_failures(cached, uncached)
    return cast(Function, cached)


def _ingredients(module: ModuleType) -> Iterator[object]:
    """What a module's kernels can reach: its source, and others' kernels, constants and records."""
    yield Path(str(module.__file__)).read_bytes()
    for name, value in vars(module).items():
        if is_jitted(value):
            yield value.py_func.__qualname__
        elif isinstance(value, ModuleType) and value.__name__.startswith("concordwidgets."):
            yield from _ingredients(value)
        elif isinstance(value, type) and issubclass(value, tuple):
            yield getattr(value, "_fields", None)
        elif isinstance(value, np.ndarray):
            yield value.tolist()
        elif not name.startswith("__"):
            parts = value if isinstance(value, tuple) else (value,)
            yield from (part for part in parts if isinstance(part, Number | str))


def _outlive_cache_failures(cached: Any, uncached: Any) -> None:
    """A full disk or a damaged cache costs a compilation, and not the analysis."""
    through_cache = cached.compile

    def compile(types: tuple) -> Any:
        try:
            return through_cache(types)
        except (OSError, EOFError, pickle.UnpicklingError):
            if types not in cached.overloads:  # It is there if only the saving failed.
                uncached.compile(types)
                cached.add_overload(uncached.overloads[types])
            return cached.overloads[types].entry_point

    cached.compile = compile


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

if hasattr(os, "register_at_fork"):  # A child would wait for ever for another thread's compilation.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
