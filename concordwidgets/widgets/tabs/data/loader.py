"""From files to the state's dataset, keeping the choices that still apply. It needs no browser.

A different file starts clean. A mended one, new roles and a saved analysis keep what they can, and
`notice` says what they could not.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from concordwidgets.analysis import provenance
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.roles.guesses import Role, is_mended
from concordwidgets.output import formats
from concordwidgets.widgets.model import host, options, saved
from concordwidgets.widgets.model.jobs import Job, Reporter, collect_warnings
from concordwidgets.widgets.model.saved import SavedAnalysis
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, script
from concordwidgets.widgets.tabs.data import steps
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.files import AssayFile, File
from concordwidgets.widgets.tabs.data.pending import PendingChoices
from concordwidgets.widgets.tabs.data.remedies import CONTROLS
from concordwidgets.widgets.tabs.data.uploads import Uploads

_UPLOADED = "An upload is kept only while its workbench is open: put your own file's path here."


class Loader:
    def __init__(self, state: State) -> None:
        self.state, self.uploads = state, Uploads()
        self.paths = not host.is_app()  # whether files on the kernel's computer may be opened
        self.file: File | None = None  # the last that was tried
        self.draft: Draft | None = None  # of the last that could be read
        self.assays: AssayFile | None = None
        self.notice = ""
        self.waiting: PendingChoices | None = None
        self.set_aside: SavedAnalysis | None = (
            None  # the choices for the file before a different one
        )
        # `roles_key()` when the roles were last tried, and when they made the dataset in use.
        self.tried: Any = None
        self.applied: Any = None
        self._made: Step | None = None
        # What an app was given before it had data holds for each of its files.
        self._start = {} if state.labels("biomarker") else _but_tab(state.chosen())
        self.reading = self._job("Reading the file", self._read_arrived)
        self.joining = self._job("Joining the assays", self._join_arrived)
        self.building = self._job("Making the dataset", self._use)

    def _job(self, label: str, arrived: Any) -> Job:
        job = Job(label, self.state.lock, CONTROLS)

        def changed(change: Any) -> None:
            with self.state.changing():
                try:
                    if change.name == "delivered" and job.value is not None:
                        arrived(job.value)
                except ValueError as error:
                    job.fail(error)

        job.observe(changed, ["status", "delivered"])
        return job

    def wait(self) -> str:
        """Wait for all reading to end. Returns the error that stopped it, if any."""
        jobs = self.reading, self.joining, self.building
        with self.state.lock:
            for job in jobs:
                job.wait()
            return next((job.error for job in jobs if job.error), "")

    def close(self) -> None:
        self._stop()
        self.file = self.draft = self.assays = self._made = None
        self.tried = self.applied = self.waiting = self.set_aside = None
        self.notice = ""
        self.uploads.close()

    def _stop(self) -> None:
        for job in (self.reading, self.joining, self.building):
            job.put(None)

    # What the user does

    def open(self, file: File) -> None:
        """A table, a saved dataset or result, or a saved analysis. A failure changes nothing."""
        if file.path.suffix.lower() == saved.SUFFIX:
            self.reopen(SavedAnalysis.load(file.path), None if file.uploaded else file.path.parent)
            return
        if file.path.suffix.lower() == ".nc" and not self.paths:
            # A netCDF file can name other files to take its values from.
            raise ValueError("This app opens tables, not saved .nc files.")
        if self.file and self.reading.error and self.file.path.name == file.path.name:
            file.reading = self.file.reading
        self._stop()
        self.file = file
        if file.path.suffix.lower() == ".nc":
            step = call("data", "load", str(file.path))
            step.comment = _UPLOADED if file.uploaded else ""
            self.reading.submit(step.evaluate_quietly)
        elif self.waiting and self.waiting.file and not self.waiting.claimed:
            self._submit(file.read_as(self.waiting.file))
        else:
            self._submit(file)

    def use_example(self, name: str) -> None:
        self._stop()
        self.file = None
        with self.state.changing():
            self._read_arrived(call("data", f"examples.{name}"))

    def read_with(self, file: File, option: str, value: Any) -> None:
        file.reading = {k: v for k, v in (file.reading | {option: value}).items() if v is not None}
        if file is self.file:
            self._stop()
            self.reading.submit(lambda report: Draft(file))
        else:
            self.join()

    def open_assays(self, file: File | None) -> None:
        earlier = self.waiting and self.waiting.assays
        if not earlier and file and self.assays and self.assays.file.path.name == file.path.name:
            earlier = self.assays.stored()
        self.assays = AssayFile(file) if file else None
        if self.assays and earlier:
            self.assays.file.read_as(earlier)
            self.assays.layout, self.assays.columns = earlier["layout"], dict(earlier["columns"])
        self.join()

    def join(self) -> None:
        draft, assays = self.draft, self.assays
        assert draft is not None
        if assays is None:
            self.joining.put(None)
            draft.attach(None)
            return
        subject = next(iter(draft.having(Role.SUBJECT)), None)
        ids = [] if subject is None else draft.own[subject].tolist()

        def work(report: Reporter) -> Any:
            with collect_warnings():  # Making the dataset gives the same warnings.
                return assays.join(draft.file, subject, ids)

        self.joining.submit(work)

    def apply(self) -> None:
        """Make the dataset from the roles as they stand."""
        self.tried = self.roles_key()
        try:
            step = self._step()
        except ValueError as error:
            self.building.fail(error)
        else:
            self.building.submit(step.evaluate_quietly)

    def _step(self) -> Step:
        assert self.draft is not None
        if self.assays and self.joining.status != "done":
            raise ValueError("The assay file is not joined yet: finish its form, or remove it.")
        step = steps.dataset(self.draft, self.assays)
        step.comment = _UPLOADED if self.draft.file.uploaded else ""
        return step

    def roles_key(self) -> tuple[Draft | None, str]:
        """The draft with its roles as code, or with what they still lack."""
        try:
            return self.draft, script(self._step()) if self.draft else ""
        except ValueError as error:
            return self.draft, str(error)

    def in_use(self) -> bool:
        """Whether the state's dataset was made here, from a draft."""
        return self._made is not None and self._made is self.state.source

    def has_unapplied_roles(self) -> bool:
        return self.draft is not None and not (self.in_use() and self.applied == self.roles_key())

    # The saved analysis

    def snapshot(self) -> SavedAnalysis:
        source: dict[str, Any] = {}
        made_by = self.state.source.function if self.state.source else ""
        if self.draft and (self.in_use() or self.state.source is None):
            source = {
                "file": replace(self.draft.file, reading=self.draft.reading).stored(),
                "assays": self.assays and self.assays.stored(),
                "choices": self.draft.choices.stored(),
            }
        elif made_by.startswith("examples."):
            source = {"example": made_by.removeprefix("examples.")}
        elif made_by == "load" and self.file:
            source = {"file": self.file.stored()}
        waiting = _but_tab(self.waiting.settings) if self.waiting else {}
        return SavedAnalysis(source, waiting | self.state.chosen())

    def reopen(
        self, analysis: SavedAnalysis, folder: Path | None = None, file: File | None = None
    ) -> None:
        """Restore an analysis on `file`, or else on its own, which the user may have to find."""
        self.waiting = waiting = PendingChoices.of(analysis, folder)
        self.set_aside, self.notice, waiting.insisted = None, "", file is not None
        if file is None and waiting.file:
            if self.file and self.file.path.name == waiting.file["name"]:
                file = File(self.file.path, self.file.uploaded)
            file = file or self._find(waiting.file)
        if file:
            self.open(file)
        elif example := analysis.source.get("example"):
            self.use_example(example)
        elif not waiting.file and self.state.labels("biomarker"):
            with self.state.changing():
                self._reset()
                self._restore({})
        else:
            name = waiting.file["name"] if waiting.file else "the data"
            self.notice = f"Now open {name}, and the analysis will be restored."

    def take_earlier(self) -> None:
        """Give this file the choices that were set aside, but not the other file's assays."""
        assert self.set_aside is not None and self.file is not None
        source = self.set_aside.source | {"file": self.file.stored(), "assays": None}
        self.reopen(SavedAnalysis(source, self.set_aside.settings), file=replace(self.file))

    def _find(self, stored: dict[str, Any]) -> File | None:
        return File.find(stored, self.waiting.folder) if self.waiting and self.paths else None

    # What arrives from the jobs

    def _submit(self, file: File) -> None:
        earlier = None if self.waiting and not self.waiting.claimed else self.draft

        def work(report: Reporter) -> Draft:
            # If this is the earlier file mended, it needs the same reading options.
            if earlier and earlier.reading and not file.reading:
                with suppress(ValueError):
                    draft = Draft(replace(file, reading=dict(earlier.reading)))
                    if is_mended(earlier.own, draft.own):
                        return draft
            return Draft(file)

        self.reading.submit(work)

    def _read_arrived(self, found: Draft | Step) -> None:
        earlier, waiting, self.notice = self.draft, self._claimed_by(found), ""
        if not waiting and earlier and isinstance(found, Draft) and _is_mend(earlier, found):
            # It takes over what the earlier file had, or was still waiting for.
            if not (self.waiting and self.waiting.claimed):
                self.waiting = PendingChoices(apply=self.in_use(), claimed=True)
            self.waiting.choices = self.waiting.choices or earlier.choices
        else:
            self.waiting = waiting
            self.set_aside = self.snapshot() if earlier and not waiting else None
            self.draft = self.assays = None
            self.state.use(None)
            self._reset()
            self.state.restore(self._start)
        if isinstance(found, Step):
            self._use(found)
            return
        self.draft, self.file = found, found.file
        if (waiting := self.waiting) is None or waiting.choices is None:
            return
        found.adopt(waiting.choices)
        if self.assays:
            self.join()
        elif not waiting.assays:
            self._take_over()
        elif file := self._find(waiting.assays):
            self.open_assays(file)
        else:
            self.notice = f"Now open {waiting.assays['name']} under Assay file."

    def _claimed_by(self, found: Draft | Step) -> PendingChoices | None:
        """The waiting choices, if they are meant for what has just been read."""
        waiting = self.waiting
        columns = set(found.own.columns) if isinstance(found, Draft) else set()
        if not waiting or waiting.claimed or not (waiting.insisted or waiting.fits(columns)):
            return None
        waiting.claimed, name = True, waiting.file and waiting.file["name"]
        if name and self.file and name != self.file.path.name and not waiting.insisted:
            waiting.caution = f"The analysis was saved for {name}: check its codes on this file."
            waiting.apply = False
        return waiting

    def _join_arrived(self, table: Any) -> None:
        assert self.draft is not None and self.assays is not None
        self.draft.attach(table, self.assays.holds_only_markers())
        if self.waiting and self.waiting.choices:
            self._take_over()

    def _take_over(self) -> None:
        waiting, draft = self.waiting, self.draft
        assert waiting and waiting.choices and draft
        waiting.lost = draft.adopt(waiting.choices)
        self.notice = f"{waiting.caution} {_lost(waiting.lost)}".strip()
        waiting.choices = waiting.file = waiting.assays = None
        if waiting.apply and not waiting.lost:
            self.apply()

    def _use(self, step: Step) -> None:
        state, chosen = self.state, self.state.chosen()
        if provenance.made_by(step.run()):
            step.name = "result"
            state.show_result(step)
        else:
            state.use(step)
        if step.function == "dataset":
            self._made, self.applied = step, self.tried
        self._restore(chosen)

    def _reset(self) -> None:
        self.state.reset(*_but_tab(self.state.settings))

    def _restore(self, chosen: dict[str, Any]) -> None:
        """Set what still applies of these settings and of those that wait, and name the rest."""
        waiting, self.waiting = self.waiting or PendingChoices(), None
        lost = self.state.restore(_but_tab(chosen | waiting.settings))
        self.notice = _lost([*waiting.lost, *(_setting(*each) for each in lost.items())])
        if "tab" in waiting.settings and not self.notice:  # A notice must be seen, so stay here.
            self.state.restore({"tab": waiting.settings["tab"]})


def _is_mend(earlier: Draft, found: Draft) -> bool:
    same_sheet = found.reading.get("sheet") == earlier.reading.get("sheet")
    return (found.file is earlier.file and same_sheet) or is_mended(earlier.own, found.own)


def _but_tab(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != "tab"}


def _setting(name: str, value: Any) -> str:
    label = options.CONTROLS.get(name, name.replace("_", " ")).partition(",")[0]
    return f"{label} ({formats.listing(as_list(value), 5)})"


def _lost(things: list[str]) -> str:
    return (
        f"Not kept, since the data no longer have it: {formats.listing(things)}." if things else ""
    )
