"""The ways to point at a file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from concordwidgets.data.readers.files import SUFFIXES
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.parts.views import Upload
from concordwidgets.widgets.tabs.data.files import File
from concordwidgets.widgets.tabs.data.opening import Opening
from concordwidgets.widgets.tabs.data.remedies import CONTROLS


def chooser(
    opening: Opening, label: str, typed: str, take: Callable[[File], None], *more: str
) -> Upload:
    """An upload, and a field for a path if those are allowed. `more` are further suffixes."""
    uploads = opening.uploads
    view = Upload(label=label, typed=typed if opening.paths else "")
    view.accept = ",".join([*SUFFIXES, *more])

    def attempt(find: Callable[[], File | None]) -> None:
        with opening.state.changing():
            try:
                if file := find():
                    take(file)
                view.show(None)
            except (ValueError, OSError, MemoryError) as error:
                view.show({"error": explain(error, CONTROLS)})

    def chunk(content: bytes = b"", **message: Any) -> None:
        def receive() -> File | None:
            path = uploads.receive(content, **message)
            return File(path, uploaded=True) if path else None

        attempt(receive)
        received = message["offset"] + len(content)
        more = view.shown is None and received < message["size"]
        view.send({"id": message["id"], "more": more, "received": received})

    def typed_file(text: str) -> File | None:
        if not (text := text.strip().strip("\"'")) or not opening.paths:
            return None
        if not (path := Path(text).expanduser()).is_file():
            raise ValueError(f"There is no file {path.absolute()}.")
        return File(path)

    view.handlers |= {
        "chunk": chunk,
        "abandon": uploads.abandon,
        "path": lambda text: attempt(partial(typed_file, text)),
    }
    return view
