"""Errors in words for someone who points: a remedy names its control, and no Python argument."""

from collections.abc import Mapping

from concordwidgets.runtime.errors import Explained, Remedy

_FORESEEN = ValueError | TypeError | OSError | ImportError | MemoryError | Warning


def explain(error: BaseException, controls: Mapping[str, str]) -> str:
    """`controls` says where each setting is found. A remedy without a control is left out."""

    def by_pointing(remedy: Remedy) -> str | None:
        if remedy.setting in controls:
            return f"{remedy.action} under {controls[remedy.setting]}"
        return None if remedy.setting else remedy.action

    if isinstance(error, Explained):
        return error.worded(by_pointing)
    if isinstance(error, KeyError) and error.args and " " in str(error.args[0]):
        return str(error.args[0])
    if isinstance(error, _FORESEEN) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}"
