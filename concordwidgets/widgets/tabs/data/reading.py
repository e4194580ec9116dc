"""The forms of a file: how it is read, and how an assay file is joined."""

from collections.abc import Callable
from typing import Any

from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Controls, Tie, Widget, among, row
from concordwidgets.widgets.tabs.data.files import LAYOUTS, Assays, File
from concordwidgets.widgets.tabs.data.opening import Opening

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
_ASSAY_COLUMNS = {
    "subject": ("Id column", "The subjects' ids, if it is not named as in the first file"),
    "biomarker": ("Marker column", "Names the marker"),
    "value": ("Value column", "Holds the results"),
    "flag": ("Flag column", "1, yes or < where a value is beyond its limit"),
    "limit": ("Limit column", "Holds the limit of detection"),
    "unit": ("Unit column", "Checks that each marker has one unit"),
}


def file_form(
    controls: Controls, opening: Opening, file: File, size: Callable[[], str]
) -> list[Widget]:
    def option(name: str) -> Tie:
        return Tie(lambda: file.reading.get(name), lambda x: opening.read_with(file, name, x))

    def menu(name: str, label: str, help: str, choices: Any) -> Widget:
        return controls.dropdown(
            label, help, lambda: {None: "automatic"} | choices(), option(name), 115
        )

    sheet = menu("sheet", "Sheet", "Of the workbook", lambda: {x: x for x in file.sheets})
    help = "The row of column names"
    form = row(
        controls.number("Header row", help, option("header"), 85, placeholder="automatic"),
        controls.numbers("Skip rows", "Their numbers, with spaces between", option("skip")),
        *(menu(name, label, help, values.copy) for name, (label, help, values) in _MENUS.items()),
        look="drawer",
    )
    shown = among(lambda: [False, True])
    return [
        row(
            controls.pane(lambda: markup.heading(file.path.name + size()), "grow"),
            controls.when(lambda: len(file.sheets) > 1, sheet),
            controls.toggle("Reading options", "If the preview looks wrong", shown),
        ),
        controls.when(shown.get, form),
    ]


def assay_form(controls: Controls, opening: Opening, assays: Assays) -> list[Widget]:
    def lay_out(layout: str) -> None:
        assays.layout = layout
        opening.join()

    def chosen(name: str) -> Tie:
        def write(column: str) -> None:
            assays.columns[name] = column
            opening.join()

        return Tie(lambda: assays.columns.get(name), write)

    def menu(name: str, required: bool) -> Widget:
        none = (
            "choose"
            if required
            else "automatic"
            if name in ("subject", "biomarker", "unit")
            else "none"
        )
        return controls.dropdown(
            *_ASSAY_COLUMNS[name],
            lambda: {None: none} | {x: str(x) for x in assays.names},
            chosen(name),
            130,
        )

    def size() -> str:
        table = opening.joining.value
        kind = f" ({assays.vendor})" if assays.vendor else ""
        return "" if table is None else f"{kind}: {table.shape[1]:,} columns joined, listed above"

    def menus() -> list[Widget]:
        wanted = assays.wanted().items()
        made = [menu(*each) for each in wanted if each[0] in _ASSAY_COLUMNS]
        if "below_lod" in assays.wanted() and assays.vendor.startswith("Olink"):
            help = "Olink reports values below its limit of detection too"
            ways = {None: "censored", "keep": "kept as reported"}
            made.append(controls.dropdown("Below the LOD", help, ways, chosen("below_lod"), 140))
        return [row(*made, look="flush")]

    layouts = {name: label for name, (label, _) in LAYOUTS.items()}
    layout = Tie(lambda: assays.layout or "wide", lay_out)
    return [
        *file_form(controls, opening, assays.file, size),
        row(
            controls.dropdown("One row for", "The layout of the assay file", layouts, layout, 230),
            controls.rebuilt(lambda: (assays.layout, assays.vendor), menus),
            controls.button("Remove the assay file", "", lambda: opening.open_assays(None)),
        ),
    ]
