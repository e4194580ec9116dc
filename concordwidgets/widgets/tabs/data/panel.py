"""The panel that opens a file and gives its columns their roles."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from concordwidgets.data import examples
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.model import saved
from concordwidgets.widgets.model.jobs import Job
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, column, flag, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.views import ColumnList, Status
from concordwidgets.widgets.tabs.data import details, remedies, summary
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.loader import Loader
from concordwidgets.widgets.tabs.data.reading import assay_form, chooser, file_form

EXAMPLES = {
    "pbc": "PBC (liver)",
    "rotterdam": "Rotterdam (breast cancer)",
    "gbsg": "GBSG (breast cancer)",
    "flchain": "Free light chain",
    "mgus2": "MGUS (gammopathy)",
}
_ADVICE = "Check the suggested roles. To set many, tick them: Shift ticks a run."
_OTHER_DATA = "These are other data than before, so all choices start afresh."
_NOT_KEPT = "A restart or a reload loses all choices, unless you press Save analysis."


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

    welcome = (
        "Open a table with one row for each subject, or an analysis that you saved. If the markers "
        "are in a file of their own, open the clinical table first."
    )
    use_label = "Use these roles"
    shows_counts = True

    labelled = False  # Its menus are of a file's columns, which may be other data.

    def __init__(self, source: Any = None, *, paths: bool | None = None, **settings: Any) -> None:
        self._paths = paths
        super().__init__(source, **settings)

    def jobs(self) -> list[Job]:
        self.loader = self.state.companion(Loader)
        if self._paths is not None:
            self.loader.paths = self._paths
        self.describing = self.job("Counting")
        return [self.loader.reading]

    @property
    def draft(self) -> Draft | None:
        """The draft of the file on show. There is none while another file cannot be read."""
        draft = self.loader.draft
        if draft and draft.file is self.loader.file and not self.loader.reading.error:
            return draft
        return None

    def build(self) -> Sequence[Widget]:
        controls, state, loader = self.controls, self.state, self.loader
        suffixes = [saved.SUFFIX, ".nc"] if loader.paths else [saved.SUFFIX]
        self.upload = chooser(loader, "Choose a file", "Or type a path", loader.open, *suffixes)
        sources = [
            controls.button(label, examples.SOURCES[name], partial(loader.use_example, name))
            for name, label in EXAMPLES.items()
        ]
        self.columns = ColumnList()
        self.columns.handlers["assign"] = controls.guard(self._assign)
        controls.effect(self.columns, self._columns_key, self._show_columns)
        controls.effect(self.columns, lambda: state.source, self._count_values)
        controls.effect(self.columns, loader.roles_key, self._drop_error)
        self.building_status = Status([loader.building, self.describing])
        self.notice = controls.pane(lambda: markup.warnings(filter(None, [loader.notice])))
        worded = partial(explain, controls=remedies.CONTROLS)
        self.warnings = controls.pane(lambda: markup.warnings(map(worded, self.list_warnings())))
        # In a pane, since their labels quote cells, which the notebook must not keep.
        self.answers = controls.pane(lambda: markup.buttons(self._answers()))
        self.answers.handlers["press"] = controls.guard(lambda label: self._answers()[label]())
        self.summary = controls.pane(lambda: self.describing.value or "")
        use = controls.button(self.use_label, "Make the dataset", self.use_roles, "main")
        overview = partial(state.update, tab="Overview")
        see = controls.button("See the results", "Open the overview", overview, "main")
        onward = row(see, controls.hint(_NOT_KEPT), look="middle")
        help = "If its codes mean the same"
        take = controls.button("Use the earlier choices", help, loader.take_earlier)
        earlier = row(controls.hint(_OTHER_DATA), take, look="middle")
        help = "Its settings, as far as they apply"
        confirm = row(controls.button("Restore on these data", help, loader.confirm))
        controls.effect(self.upload, self._files_key, lambda _: self._clear_choosers())
        form = column(
            *self.roles_form(),
            controls.when(loader.has_unapplied_roles, row(use, look="spaced")),
        )
        return [
            controls.hint(self.welcome),
            self.upload,
            row(controls.hint("Or try an example:"), *sources, look="middle"),
            controls.dynamic_box(lambda: loader.file, self._file_form),
            self.status,
            controls.when(lambda: self.draft and loader.set_aside, earlier),
            controls.when(lambda: self.draft, form),
            column(self.building_status, look="panel"),
            self.notice,
            controls.when(loader.needs_confirming, confirm),
            self.warnings,
            self.answers,
            controls.when(lambda: self.framed and self._is_current(), onward),
            controls.when(lambda: self.shows_counts and self._is_current(), self.summary),
        ]

    def roles_form(self) -> list[Widget]:
        """The controls by which an open file's columns get their roles."""
        controls, loader = self.controls, self.loader
        return [
            controls.hint(_ADVICE),
            self.columns,
            self._assay_form(),
            controls.dynamic_box(
                lambda: self.draft and self.draft.choices,
                lambda: details.form(controls, loader.draft),  # type: ignore[arg-type]
            ),
        ]

    def use_roles(self) -> None:
        self.loader.apply()

    def _is_current(self) -> bool:
        """Whether the dataset in use is that of the file and the roles on show."""
        loader = self.loader
        outdated = loader.has_unapplied_roles() or loader.shows_other_file()
        return self.state.source is not None and not outdated

    def _files_key(self) -> Any:
        return self.loader.file, self.loader.assays, self.state.source

    def _clear_choosers(self) -> None:
        """Drop each error and typed path that is not about the files now open."""
        assays = self.loader.assays
        self.upload.clear(keep_path=bool(self.loader.file and not self.loader.file.uploaded))
        self.assay_upload.clear(keep_path=bool(assays and not assays.file.uploaded))

    def _file_form(self) -> list[Widget]:
        def size() -> str:
            return ": {:,} rows, {:,} columns".format(*self.draft.own.shape) if self.draft else ""

        assert self.loader.file is not None
        return file_form(self.controls, self.loader, self.loader.file, size)

    def _assay_form(self) -> Widget:
        controls, loader = self.controls, self.loader
        self.assay_upload = chooser(
            loader, "Choose an assay file", "Or type its path", loader.open_assays
        )
        self.joining_status, asked = Status([loader.joining]), flag()

        def shown() -> Any:
            return asked.get() or loader.assays or (loader.waiting and loader.waiting.assays)

        help = "A second file of markers, such as a laboratory's or a vendor's"
        add = controls.button("Join an assay file", help, partial(asked.set, True))
        form = column(
            controls.pane(lambda: markup.heading("Assay file")),
            self.assay_upload,
            controls.dynamic_box(
                lambda: loader.assays,
                lambda: assay_form(controls, loader, loader.assays),  # type: ignore[arg-type]
            ),
            column(self.joining_status, look="panel"),
        )
        return column(controls.when(lambda: not shown(), row(add)), controls.when(shown, form))

    # Errors and warnings

    def list_warnings(self) -> list[Any]:
        source = self.state.source if self._is_current() else None
        said = [*(self.draft.warnings if self.draft else ()), *(source.warnings if source else ())]
        return list({str(each): each for each in said}.values())

    def _answers(self) -> dict[str, Callable[[], None]]:
        loader = self.loader
        found = [*loader.reading.remedies, *loader.building.remedies]
        found += [remedy for each in self.list_warnings() for remedy in each.remedies]
        return remedies.answers(loader, found) if loader.file else {}

    def _drop_error(self, decided: Any) -> None:
        building = self.loader.building
        if building.status in ("failed", "cancelled") and decided != self.loader.tried:
            building.put(None)

    # The columns and their counts

    def _assign(self, columns: list[int], role: str) -> None:
        if draft := self.draft:
            names, subject = list(draft.roles), draft.having(Role.SUBJECT)
            draft.assign([names[place] for place in sorted(columns)], Role(role))
            if self.loader.assays and draft.having(Role.SUBJECT) != subject:
                self.loader.join()

    def _columns_key(self) -> Any:
        draft = self.draft
        return draft and (id(draft.table), dict(draft.roles), len(draft.choices.endpoints))

    def _show_columns(self, key: Any) -> None:
        if (draft := self.draft) is None:
            self.columns.show(None)
            return
        count = Counter(draft.roles.values())
        count[Role.OUTCOME] += len(draft.choices.endpoints)
        tally = (
            f"{count[x]:,} {x.lower()}{'' if count[x] == 1 else 's'}"
            for x in (Role.BIOMARKER, Role.OUTCOME, Role.COVARIATE)
        )
        content = {"file": str(key[0]), "choices": list(Role), "tally": ", ".join(tally)}
        self.columns.show(content | {"columns": draft.preview, "roles": list(key[1].values())})

    def _count_values(self, source: Step | None) -> None:
        self.describing.put(None)
        if source is not None:
            endpoints = self.draft.choices.endpoints if self.draft and self.loader.in_use() else []
            made_of = {each.name: each.in_words() for each in endpoints}
            self.describing.submit(lambda report: summary.counts(source, made_of))
