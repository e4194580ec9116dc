"""The panel that opens a file and gives its columns their roles."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import concordwidgets as cw
from concordwidgets.data import examples
from concordwidgets.data.readers.files import SUFFIXES
from concordwidgets.output import formats
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.jobs import Job, Report
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.model.steps import Step, call, script
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Tie, Widget, attribute, column, row, styled
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.views import Columns, Status, Upload
from concordwidgets.widgets.tabs.data import details
from concordwidgets.widgets.tabs.data.draft import BIOMARKER, COVARIATE, OUTCOME, ROLES, Draft
from concordwidgets.widgets.tabs.data.uploads import Uploads

EXAMPLES = {
    "pbc": "PBC (liver)",
    "rotterdam": "Rotterdam (breast cancer)",
    "flchain": "Free light chain",
}
_SUMMARY = {
    "n": "n",
    "missing": "Missing",
    "below_limit": "Below a limit",
    "above_limit": "Above a limit",
    "events": "Events",
    "competing": "Competing",
    "censored": "Censored",
    "median_follow_up": "Median follow-up",
    "min": "Lowest",
    "max": "Highest",
}
CONTROLS = {
    "missing": "Also missing, in Reading options",
    "header": "Header row, in Reading options",
    "separator": "Separator, in Reading options",
    "decimal": "Decimal mark, in Reading options",
    "encoding": "Encoding, in Reading options",
    "sheet": "Sheet",
    "event": "Event",
    "competing": "Competing event",
    "censored": "Censored",
    "dayfirst": "Date order",
    "start": "Start date",
    "limit": "Add a detection limit",
    "limits": "Add a detection limit",
    "flag": "Flag",
}
_UPLOADED = "An upload is kept only while its workbench is open: put your own file's path here."


@dataclass
class File:
    path: Path
    uploaded: bool
    sheets: Sequence[str] = ()


class Data(Panel):
    """Open a file or an example, give its columns their roles, and see what is missing.

    Parameters
    ----------
    source, **settings
        As for any panel.
    paths : bool, optional
        Whether to offer a field for a path on the kernel's computer. By default there is one in a
        notebook, and none in a Voilà app, whose visitors could read the server's files with it.
    """

    def __init__(self, source: Any = None, *, paths: bool | None = None, **settings: Any) -> None:
        self.paths = not host.is_app() if paths is None else paths
        self.uploads = Uploads()
        self.file: File | None = None
        self.reading: dict[str, Any] = {}
        self.show_reading = False
        self._last_draft: Draft | None = None
        self.onward: Callable[[], None] | None = None
        self._applied: tuple[Step | None, str] = (None, "")
        super().__init__(source, **settings)

    def jobs(self) -> list[Job]:
        self.opening = self.job("Reading the file")
        self.building = self.job("Making the dataset")
        self.describing = self.job("Counting")
        return [self.opening]

    @property
    def draft(self) -> Draft | None:
        return self.opening.value if isinstance(self.opening.value, Draft) else None

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.opening.observe(self._arrived, "delivered")
        self.building.observe(self._arrived, "delivered")
        self.upload = Upload(accept=",".join([*SUFFIXES, *[".nc"] * self.paths]))
        self.upload.handlers |= {"chunk": self._chunk, "abandon": self.uploads.abandon}
        sources = [
            controls.button(label, examples.SOURCES[name], partial(self.use_example, name))
            for name, label in EXAMPLES.items()
        ]
        sources.insert(0, controls.pane(lambda: markup.hint("Or try an example:")))
        welcome = "Open a table with one row for each subject, and columns of markers and outcomes."
        advice = "Check the suggested roles. To set many, tick them: Shift ticks a run."
        top = [
            controls.pane(lambda: markup.hint(welcome)),
            self.upload,
            row(*sources, look="middle"),
        ]
        if self.paths:
            typed = Tie(
                lambda: "" if not self.file or self.file.uploaded else str(self.file.path),
                self.open_path,
            )
            help = "A file on the computer that runs this notebook; press Enter to open it"
            top.insert(2, row(styled(controls.text("Or type a path", help, typed, 300), "grow")))

        self.columns = Columns()
        self.columns.handlers["assign"] = controls.guarded(self._assign)
        controls.effect(
            self.columns, lambda: self.draft and (self.draft, dict(self.draft.roles)), self._list
        )
        controls.effect(self.columns, lambda: state.source, self._describe)
        controls.effect(self.columns, self._decided, lambda roles: self._drop_error())
        self.building_status = Status([self.building, self.describing])
        use = controls.button(
            "Use these roles", "Make the dataset and analyse it", self.apply, "main"
        )
        onward = controls.button(
            "See the results", "Open the overview", lambda: self.onward and self.onward(), "main"
        )
        self.summary = controls.pane(lambda: self.describing.value or "")
        return [
            *top,
            controls.rebuilt(lambda: self.file, self._reading_form),
            self.status,
            controls.when(
                lambda: self.draft,
                column(
                    controls.pane(lambda: markup.hint(advice)),
                    self.columns,
                    controls.rebuilt(
                        lambda: self.draft, lambda: details.form(controls, self.opening.value)
                    ),
                    controls.when(self._unapplied, row(use)),
                ),
            ),
            column(self.building_status, look="panel"),
            controls.when(
                lambda: self.onward and state.source and not self._unapplied(), row(onward)
            ),
            controls.when(lambda: not self._unapplied(), self.summary),
        ]

    def close(self) -> None:
        super().close()
        self.uploads.close()

    def use_example(self, name: str) -> None:
        self._forget()
        self.state.use(call("data", f"examples.{name}"))

    def open_path(self, path: str) -> None:
        if text := path.strip().strip("\"'"):
            self._open(File(Path(text).expanduser(), uploaded=False))

    def apply(self) -> None:
        """Make the dataset from the roles as they stand."""
        draft = self.opening.value
        self.state.use(None)
        try:
            step = draft.step()
        except ValueError as error:
            self.building.fail(str(error))
        else:
            self._applied = step, script(step)
            step.comment = _UPLOADED if self.file and self.file.uploaded else ""
            self.building.submit(step.done_quietly)

    def _decided(self) -> str:
        """The roles as code, or what they still lack."""
        try:
            return script(self.draft.step()) if self.draft else ""
        except ValueError as error:
            return str(error)

    def _unapplied(self) -> bool:
        return self.draft is not None and self._applied != (self.state.source, self._decided())

    def roles_changed(self) -> bool:
        """Whether the dataset in use came from roles that have since been changed."""
        source = self.state.source
        return source is not None and self._applied[0] is source and self._unapplied()

    def _drop_error(self) -> None:
        if self.building.status in ("failed", "cancelled"):
            self.building.put(None)

    def _chunk(self, chunk: bytes = b"", **message: Any) -> None:
        more = False

        def receive() -> None:
            nonlocal more
            path = self.uploads.receive(chunk, **message)
            more = path is None
            if path is not None:
                self._open(File(path, uploaded=True))

        self.controls.guarded(receive)()
        self.upload.send(
            {"id": message["id"], "more": more, "received": message["offset"] + len(chunk)}
        )

    def _forget(self) -> None:
        self.file, self.reading = None, {}
        self.opening.put(None)
        self.building.put(None)

    def _open(self, file: File) -> None:
        self._forget()
        self.file = file
        self._read()

    def _read(self) -> None:
        file, options = self.file, dict(self.reading)
        assert file is not None
        self.state.use(None)

        def work(report: Report) -> Draft | Step:
            if file.path.suffix.lower() == ".nc":
                if not self.paths:  # A netCDF file can name other files to take its values from.
                    raise ValueError("This app opens tables, not saved .nc files.")
                step = call("data", "load", str(file.path))
                step.comment = _UPLOADED * file.uploaded
                return step.done_quietly(report)
            file.sheets = cw.sheet_names(file.path)
            return Draft(str(file.path), options).adopt(self._last_draft)

        self.opening.submit(work)

    def _arrived(self, change: Any) -> None:
        self._last_draft = self.draft or self._last_draft
        if isinstance(step := change.owner.value, Step):
            try:
                if "analysis" in step.run().attrs:
                    step.name = "result"
                    self.state.show_result(step)
                else:
                    self.state.use(step)
            except ValueError as error:
                change.owner.fail(str(error))

    def _reading_form(self) -> list[Widget]:
        controls, file = self.controls, self.file
        assert file is not None

        def option(name: str) -> Tie:
            def write(value: Any) -> None:
                options = self.reading | {name: value}
                self.reading = {key: each for key, each in options.items() if each is not None}
                self._read()

            return Tie(lambda: self.reading.get(name), write)

        def choice(
            label: str, name: str, help: str, choices: Callable[[], dict[Any, str]]
        ) -> Widget:
            return controls.dropdown(
                label, help, lambda: {None: "automatic"} | choices(), option(name), 115
            )

        def caption() -> str:
            shape = (
                ": {:,} rows, {:,} columns".format(*self.draft.table.shape) if self.draft else ""
            )
            return markup.heading(f"{file.path.name}{shape}")

        def warned() -> str:
            return markup.warnings(_worded(self.draft.warnings if self.draft else ()))

        words = option("missing")
        missing = Tie(
            lambda: shlex.join(words.get() or []), lambda text: words.set(shlex.split(text) or None)
        )
        sheet = choice(
            "Sheet", "sheet", "Of the workbook", lambda: {name: name for name in file.sheets}
        )
        form = row(
            controls.number(
                "Header row",
                "The row of column names",
                option("header"),
                85,
                placeholder="automatic",
            ),
            choice(
                "Separator",
                "separator",
                "Between cells",
                lambda: {",": "comma", ";": "semicolon", "\t": "tab"},
            ),
            choice("Decimal mark", "decimal", "In numbers", lambda: {".": "point", ",": "comma"}),
            choice(
                "Encoding",
                "encoding",
                "Of the text",
                lambda: {x: x for x in ("utf-8", "cp1252", "utf-16")},
            ),
            controls.text(
                "Also missing", "Such as -999 'not done', with spaces between", missing, 130
            ),
            look="drawer",
        )
        toggle = controls.toggle(
            "Reading options", "If the preview looks wrong", attribute(self, "show_reading")
        )
        return [
            row(
                controls.pane(caption, "grow"),
                controls.when(lambda: len(file.sheets) > 1, sheet),
                toggle,
            ),
            controls.when(lambda: self.show_reading, form),
            controls.pane(warned),
        ]

    def _assign(self, columns: list[int], role: str) -> None:
        if self.draft and role in ROLES:
            names = list(self.draft.roles)
            self.draft.assign([names[place] for place in sorted(columns)], role)

    def _list(self, current: tuple[Draft, dict[str, str]] | None) -> None:
        if current is None:
            self.columns.show(None)
            return
        draft, given = current
        count = Counter(given.values())
        count[OUTCOME] += len(draft.endpoints)
        tally = (
            f"{count[x]:,} {x.lower()}{'s' * (count[x] != 1)}"
            for x in (BIOMARKER, OUTCOME, COVARIATE)
        )
        content = {"file": str(id(draft)), "choices": ROLES, "tally": ", ".join(tally)}
        self.columns.show(
            content | {"columns": details.preview(draft), "roles": list(given.values())}
        )

    def _describe(self, source: Step | None) -> None:
        self.describing.put(None)
        if source is not None:
            told = self.draft.warnings if self.draft else ()
            self.describing.submit(partial(_summary, source, told))


def _worded(warnings: Sequence[Warning]) -> list[str]:
    return [explain(each, CONTROLS) for each in warnings]


def _summary(source: Step, told: Sequence[Warning], report: Report) -> str:
    counts = cw.describe(source.run())
    is_marker = counts["kind"] == "biomarker"
    html = markup.warnings(x for x in _worded(source.warnings) if x not in _worded(told))
    for title, rows in (("Outcome", counts[~is_marker]), ("Biomarker", counts[is_marker])):
        first = rows.head(markup.MOST_ROWS + 1)
        table = {title: first.index} | {
            label: ["" if pd.isna(value) else formats.plain(value) for value in first[name]]
            for name, label in _SUMMARY.items()
            if name in ("n", "missing", "min") or first[name].fillna(0).any()
        }
        html += markup.heading(f"{title}s ({len(rows):,})") + markup.table(pd.DataFrame(table))
    return html + markup.hint(str(source.run().attrs.get("source", "")))
