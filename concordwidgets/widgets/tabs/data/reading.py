"""The forms of a file: how it is chosen and read, and how an assay file is joined."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from concordwidgets.data.readers.files import SUFFIXES
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, flag, row
from concordwidgets.widgets.parts.views import Upload
from concordwidgets.widgets.tabs.data.files import LAYOUTS, AssayFile, File
from concordwidgets.widgets.tabs.data.loader import Loader
from concordwidgets.widgets.tabs.data.remedies import CONTROLS

_MENUS: dict[str, tuple[str, str, dict[Any, str]]] = {
    "separator": ("Separator", "Between cells", {",": "comma", ";": "semicolon", "\t": "tab"}),
    "decimal": ("Decimal mark", "In numbers", {".": "point", ",": "comma"}),
    "row_names": (
        "First column",
        "If the header is one cell short",
        {True: "has no name", False: "has a name"},
    ),
    "encoding": ("Encoding", "Of the text", {x: x for x in ("utf-8", "cp1252", "utf-16")}),
}
_REPEATS = {
    None: "ask",
    "mean": "their mean",
    "first": "the first",
    "last": "the last",
    "drop": "none of them",
}
_QC_WARNINGS = {None: "kept, and counted", "keep": "kept", "drop": "left out"}
_ASSAY_COLUMNS = {
    "subject": ("Id column", "The subjects' ids, if it is not named as in the first file"),
    "biomarker": ("Marker column", "Names the marker"),
    "value": ("Value column", "Holds the results"),
    "flag": ("Flag column", "1, yes or < where a value is beyond its limit"),
    "limit": ("Limit column", "Holds the limit of detection"),
    "unit": ("Unit column", "Checks that each marker has one unit"),
}


def chooser(
    loader: Loader, label: str, typed: str, take: Callable[[File], None], *more: str
) -> Upload:
    """An upload, and a field for a path if those are allowed. `more` are further suffixes."""
    view = Upload(label=label, typed=typed if loader.paths else "")
    view.accept = ",".join([*SUFFIXES, *more])

    @contextmanager
    def attempt() -> Iterator[None]:
        with loader.state.changing():
            try:
                yield
                view.show(None)
            except (ValueError, OSError, MemoryError) as error:
                view.show({"error": explain(error, CONTROLS)})

    def chunk(content: bytes = b"", **message: Any) -> None:
        with attempt():
            if path := loader.uploads.receive(content, **message):
                take(File(path, uploaded=True))
        received = message["offset"] + len(content)
        more = view.shown is None and received < message["size"]
        view.send({"id": message["id"], "more": more, "received": received})

    def typed_path(text: str) -> None:
        with attempt():
            if (text := text.strip().strip("\"'")) and loader.paths:
                if not (path := Path(text).expanduser()).is_file():
                    raise ValueError(f"There is no file {path.absolute()}.")
                take(File(path))

    view.handlers |= {"chunk": chunk, "abandon": loader.uploads.abandon, "path": typed_path}
    return view


def file_form(
    controls: Controls, loader: Loader, file: File, size: Callable[[], str]
) -> list[Widget]:
    def option(name: str) -> Binding:
        return Binding(lambda: file.reading.get(name), lambda x: loader.read_with(file, name, x))

    def menu(name: str, label: str, help: str, choices: Any) -> Widget:
        return controls.dropdown(
            label, help, lambda: {None: "automatic"} | choices(), option(name), 115
        )

    sheet = menu(
        "sheet", "Sheet", "Which of the file's tables", lambda: {x: x for x in file.sheets}
    )
    help = "The row of column names"
    form = row(
        controls.number("Header row", help, option("header"), 85, placeholder="automatic"),
        controls.numbers("Skip rows", "Their numbers, with spaces between", option("skip")),
        *(menu(name, label, help, values.copy) for name, (label, help, values) in _MENUS.items()),
        look="drawer",
    )
    shown = flag()
    return [
        row(
            controls.pane(lambda: markup.heading(file.path.name + size()), "grow"),
            controls.when(lambda: len(file.sheets) > 1, sheet),
            controls.toggle("Reading options", "If the preview looks wrong", shown),
        ),
        controls.when(shown.get, form),
    ]


def assay_form(controls: Controls, loader: Loader, assays: AssayFile) -> list[Widget]:
    def lay_out(layout: str) -> None:
        assays.layout = layout
        loader.join()

    def chosen(name: str) -> Binding:
        def write(column: str) -> None:
            assays.columns[name] = column
            loader.join()

        return Binding(lambda: assays.columns.get(name), write)

    def menu(name: str, required: bool) -> Widget:
        optional = "none" if name in ("flag", "limit") else "automatic"
        offered = {None: "choose" if required else optional} | {x: str(x) for x in assays.names}
        return controls.dropdown(*_ASSAY_COLUMNS[name], offered, chosen(name), 130)

    def size() -> str:
        table = loader.joining.value
        kind = f" ({assays.vendor})" if assays.vendor else ""
        return "" if table is None else f"{kind}: {table.shape[1]:,} columns joined, listed above"

    def clinical_columns() -> dict[Any, str]:
        columns = loader.draft.own.columns if loader.draft else ()
        return {None: "automatic"} | {name: str(name) for name in columns}

    def menus() -> list[Widget]:
        wanted = assays.wanted().items()
        made = [menu(*each) for each in wanted if each[0] in _ASSAY_COLUMNS]
        if "below_lod" in assays.wanted() and assays.vendor.startswith("Olink"):
            help = "Olink reports values below its limit of detection too"
            ways = {None: "censored", "keep": "kept as reported"}
            made.append(controls.dropdown("Below the LOD", help, ways, chosen("below_lod"), 140))
            help = "The values that Olink's quality control warns of"
            made.append(
                controls.dropdown("QC warnings", help, _QC_WARNINGS, chosen("qc_warnings"), 150)
            )
        help = "The column of the first file that holds the assay file's ids"
        made.append(controls.dropdown("Join on", help, clinical_columns, chosen("join_on"), 130))
        help = "What to use where a subject has several results"
        made.append(controls.dropdown("Repeats", help, _REPEATS, chosen("repeats"), 125))
        return [row(*made, look="flush")]

    layouts = {name: label for name, (label, _) in LAYOUTS.items()}
    layout = Binding(lambda: assays.layout or "wide", lay_out)
    return [
        *file_form(controls, loader, assays.file, size),
        row(
            controls.dropdown("One row for", "The layout of the assay file", layouts, layout, 230),
            controls.dynamic_box(lambda: (assays.layout, assays.vendor, assays.names), menus),
            controls.button("Remove the assay file", "", lambda: loader.open_assays(None)),
        ),
    ]
