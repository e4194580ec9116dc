"""From files to the state's dataset, keeping the choices that still apply. It needs no browser.

A different file starts clean. A mended one, new roles and a saved analysis keep what they can, and
`notice` says what they could not.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from concordwidgets.analysis import provenance
from concordwidgets.data.roles.guesses import Role, is_mended
from concordwidgets.widgets.model import host, saved
from concordwidgets.widgets.model.jobs import Job, Reporter, collect_warnings
from concordwidgets.widgets.model.saved import SavedAnalysis
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, script
from concordwidgets.widgets.tabs.data import pending, steps
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.files import AssayFile, File, FileFinder, Record, hash_file
from concordwidgets.widgets.tabs.data.pending import PendingChoices
from concordwidgets.widgets.tabs.data.remedies import CONTROLS
from concordwidgets.widgets.tabs.data.uploads import Uploads

_UPLOADED = "An upload is kept only while its workbench is open: put your own file's path here."


class Loader:
    """Reads files, makes the dataset from their roles, and saves and restores the analysis."""

    def __init__(self, state: State) -> None:
        self.state, self.uploads = state, Uploads()
        self.finder = FileFinder(paths=not host.is_app())
        self.follower: Loader | None = None  # that of a second cohort
        self.file: File | None = None  # the last that was tried
        self.draft: Draft | None = None  # of the last that could be read
        self.assays: AssayFile | None = None
        self.notice = ""
        self.waiting: PendingChoices | None = None
        # The choices for the file before a different one.
        self.set_aside: SavedAnalysis | None = None
        self._earlier = pending.EarlierWork()
        self._file_in_use: File | None = None
        # `roles_key()` when the roles were last tried, and when they made the dataset in use.
        self.tried: Any = None
        self.applied: Any = None
        self._made: Step | None = None
        # What an app was given before it had data holds for each of its files.
        self._start = {} if state.labels("biomarker") else _without_tab(state.chosen())
        self.reading = self._make_job("Reading the file", self._read_arrived)
        self.joining = self._make_job("Joining the assays", self._join_arrived)
        self.building = self._make_job("Making the dataset", self._use)

    @property
    def paths(self) -> bool:
        """Whether files on the kernel's computer may be opened."""
        return self.finder.paths

    @paths.setter
    def paths(self, allowed: bool) -> None:
        self.finder.paths = allowed

    def follow(self, first: "Loader") -> None:
        """Look for files where `first` does, so that it does not matter which was given one."""
        self.finder, self.uploads, first.follower = first.finder, first.uploads, self

    def _make_job(self, label: str, arrived: Any) -> Job:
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
            if self.follower:
                self.follower.wait()
            return next((job.error for job in jobs if job.error), "")

    def clear(self) -> None:
        """Forget the open file and all that was decided about it."""
        self._stop()
        self.file = self.draft = self.assays = self._made = self._file_in_use = None
        self.tried = self.applied = self.waiting = self.set_aside = None
        self.notice, self._earlier = "", pending.EarlierWork()

    def close(self) -> None:
        self.clear()
        self.finder.opened.clear()
        self.uploads.close()

    def _stop(self) -> None:
        for job in (self.reading, self.joining, self.building):
            job.put(None)

    # What the user does

    def open(self, file: File) -> None:
        """Open a table, a saved dataset, result or analysis. A failure changes nothing."""
        if file.path.suffix.lower() == saved.SUFFIX:
            analysis = SavedAnalysis.load(file.path)
            self.finder.folder = None if file.uploaded else file.path.parent
            self.reopen(analysis)
            return
        self.finder.opened.append(file)
        if any(map(file.matches, self._other_files_awaited())):
            self._resume()
            return
        waiting = self.waiting or PendingChoices()
        record = waiting.source.get("file") or {}
        if waiting.doubt and record.get("fingerprint") and file.matches(record):
            # It is the right file after all.
            self.waiting = PendingChoices.of(SavedAnalysis(waiting.source, waiting.settings))
        self._read(file)

    def _read(self, file: File) -> None:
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
            file.fingerprint = hash_file(file.path)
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
        """Read a file again with one option changed."""
        if option == "sheet" and "sheet" in file.reading:
            file.reading = {}  # The rows to skip in one sheet say nothing of another.
        file.reading = {k: v for k, v in (file.reading | {option: value}).items() if v is not None}
        if file is self.file:
            self._stop()
            self.reading.submit(lambda report: Draft(file))
        else:
            self.join()

    def open_assays(self, file: File | None) -> None:
        """Join this assay file, or remove the one there is."""
        earlier = self.waiting and self.waiting.assays
        if not earlier and file and self.assays and self.assays.file.path.name == file.path.name:
            earlier = self.assays.record()
        self.assays = AssayFile(file) if file else None
        if file:
            self.finder.opened.append(file)
        if self.assays and earlier:
            self.assays.file.read_as(earlier)
            self.assays.layout, self.assays.columns = earlier["layout"], dict(earlier["columns"])
        self.join()

    def join(self) -> None:
        """Join the assay file to the draft again, by the current subject id."""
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
        if self.waiting:
            self.waiting.doubt = ""
        try:
            step = self._dataset_step()
        except ValueError as error:
            self.building.fail(error)
        else:
            self.building.submit(step.evaluate_quietly)

    def _dataset_step(self) -> Step:
        assert self.draft is not None
        if self.assays and self.joining.status != "done":
            raise ValueError("The assay file is not joined yet: finish its form, or remove it.")
        step = steps.dataset(self.draft, self.assays)
        step.comment = _UPLOADED if self.draft.file.uploaded else ""
        return step

    def roles_key(self) -> tuple[Draft | None, str]:
        """The draft with its roles as code, or with what they still lack."""
        try:
            return self.draft, script(self._dataset_step()) if self.draft else ""
        except ValueError as error:
            return self.draft, str(error)

    def in_use(self) -> bool:
        """Whether the state's dataset was made here, from a draft."""
        return self._made is not None and self._made is self.state.source

    def has_unapplied_roles(self) -> bool:
        return self.draft is not None and not (self.in_use() and self.applied == self.roles_key())

    def shows_other_file(self) -> bool:
        """Whether the dataset in use comes from another file than the last that was tried."""
        if self.state.source is None or self.file is None:
            return False
        return self.file is not self._file_in_use or bool(self.reading.error)

    # The saved analysis

    def snapshot(self) -> SavedAnalysis:
        """The analysis as it stands. One that still waits for its files is kept whole."""
        waiting, chosen = self.waiting, self.state.chosen()
        if (
            waiting
            and waiting.source
            and not (self.state.labels("biomarker") or self._has_adopted_roles())
        ):
            return SavedAnalysis(waiting.source, _without_tab(waiting.settings) | chosen)
        if waiting and waiting.claimed and not self.state.labels("biomarker"):
            chosen = _without_tab(waiting.settings) | chosen
        return SavedAnalysis(self._describe_source(), chosen)

    def _has_adopted_roles(self) -> bool:
        """Whether the open file has taken over the roles that were waiting."""
        return bool(self.draft and self.waiting and self.waiting.claimed and not self.waiting.file)

    def _describe_source(self) -> dict[str, Any]:
        source = self.state.source
        if self.draft and (self.in_use() or source is None):
            return {
                "file": replace(self.draft.file, reading=self.draft.reading).record(),
                "assays": self.assays and self.assays.record(),
                "choices": self.draft.choices.stored(),
            }
        if source is None:
            return {}
        if source.function == "load" and self._file_in_use:
            return {"file": self._file_in_use.record()}
        return host.record_of(source.run())

    def reopen(self, analysis: SavedAnalysis, file: File | None = None) -> None:
        """Restore an analysis on `file`, or else on its own, which the user may have to find."""
        self.waiting = waiting = PendingChoices.of(analysis)
        self.set_aside, self.notice, waiting.insisted = None, "", file is not None
        if file is None and waiting.file:
            file = self.finder.find(waiting.file)
            if file is None and (file := self.finder.find_namesake(waiting.file)):
                waiting.doubt = f"{file.path.name} may not be the file of this analysis."
        if file:
            self._read(file)
        elif example := analysis.source.get("example"):
            self.use_example(example)
        elif not waiting.file and (self.state.labels("biomarker") or _needs_no_data(analysis)):
            with self.state.changing():
                waiting.claimed, waiting.doubt = True, self._doubt_dataset(waiting)
                if not waiting.doubt:
                    self._reset()
                self._restore({})
        elif waiting.file:
            self.notice = f"Now open {waiting.file['name']}, and the analysis will be restored."
        else:
            self.notice = pending.NO_ROLES

    def confirm(self) -> None:
        """Restore the waiting analysis on the dataset in use, although it was saved for another."""
        assert self.waiting is not None
        self.waiting.doubt = ""
        with self.state.changing():
            self._reset()
            self._restore({})

    def needs_confirming(self) -> bool:
        waiting = self.waiting
        return bool(waiting and waiting.doubt and waiting.claimed and self.state.labels("outcome"))

    def take_earlier(self) -> None:
        """Give this file the choices that were set aside, but not the other file's assays."""
        assert self.set_aside is not None and self.file is not None
        source = self.set_aside.source | {"file": self.file.record(), "assays": None}
        self.reopen(SavedAnalysis(source, self.set_aside.settings), replace(self.file))

    def _other_files_awaited(self) -> list[Record]:
        """The files that a saved analysis needs besides its first: assays, and a second cohort."""
        waiting = self.waiting or PendingChoices()
        settings = self.state.chosen() | waiting.settings
        cohort = settings["cohort"] if isinstance(settings.get("cohort"), dict) else {}
        records = [waiting.assays, cohort.get("file"), cohort.get("assays")]
        return [record for record in records if record and record.get("fingerprint")]

    def _resume(self) -> None:
        """Go on restoring, now that a further file has come."""
        if self.follower:
            self.follower._resume()
        if (waiting := self.waiting) is None:
            return
        if waiting.claimed and waiting.assays and (file := self.finder.find(waiting.assays)):
            self.open_assays(file)
        elif not waiting.claimed and waiting.file and (file := self.finder.find(waiting.file)):
            self._read(file)

    def _doubt_dataset(self, waiting: PendingChoices) -> str:
        """Why the dataset in use may not be the one from Python that the analysis was saved for."""
        if "dataset" not in waiting.source or self.state.data is None:
            return ""
        if host.record_of(self.state.data) == waiting.source:
            return ""
        return "This analysis was saved for other data than these."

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
        """Decide whose choices a table gets: a saved analysis's, its own earlier ones, or none."""
        earlier, waiting, self.notice = self.draft, self._claim(found), ""
        if not waiting and earlier and isinstance(found, Draft) and _is_mend(earlier, found):
            # It takes over what the earlier file had, or was still waiting for.
            if not (self.waiting and self.waiting.claimed):
                self.waiting = PendingChoices(apply=self.in_use(), claimed=True)
            self.waiting.choices = self.waiting.choices or earlier.choices
        else:
            self._start_clean(waiting)
            if not waiting and isinstance(found, Draft) and self._return_to(found):
                return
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
        elif file := self.finder.find(waiting.assays):
            self.open_assays(file)
        else:
            self.notice = f"Now open {waiting.assays['name']} under Assay file."

    def _start_clean(self, waiting: PendingChoices | None) -> None:
        """Set aside the work on the earlier file, for when the user comes back to it."""
        if waiting:
            self.waiting = None  # These are the next file's choices.
        self.set_aside = None
        if self.draft:
            work = self.snapshot()
            self._earlier.keep(self.draft, work, self.in_use())
            self.set_aside = None if waiting else work
        self.waiting, self.draft, self.assays = waiting, None, None
        self.state.use(None)
        self._reset()
        self.state.restore(self._start)

    def _return_to(self, found: Draft) -> bool:
        """Bring back the work on a file or sheet that was open before, if this is one."""
        if (work := self._earlier.find(found)) is None:
            return False
        (analysis, applied), file = work, File(found.file.path, found.file.uploaded)
        self.reopen(SavedAnalysis(analysis.source, _without_tab(analysis.settings)), file)
        assert self.waiting is not None
        self.waiting.apply = applied
        return True

    def _claim(self, found: Draft | Step) -> PendingChoices | None:
        """The waiting choices, if they are meant for what has just been read."""
        waiting = self.waiting
        columns = set(found.own.columns) if isinstance(found, Draft) else set()
        if not waiting or waiting.claimed or not (waiting.insisted or waiting.fits(columns)):
            return None
        waiting.claimed = True
        if waiting.file and not waiting.insisted:
            waiting.doubt = pending.doubt_file(self.file, waiting.file) or waiting.doubt
        return waiting

    def _join_arrived(self, table: Any) -> None:
        assert self.draft is not None and self.assays is not None
        self.draft.attach(table, self.assays.holds_only_markers())
        if self.waiting and self.waiting.choices:
            self._take_over()

    def _take_over(self) -> None:
        """Give the draft the waiting roles, and make the dataset if nothing is in doubt."""
        waiting, draft = self.waiting, self.draft
        assert waiting and waiting.choices and draft
        if self.assays and waiting.assays and not waiting.insisted:
            waiting.doubt = waiting.doubt or pending.doubt_file(self.assays.file, waiting.assays)
        new = [name for name in draft.table.columns if name not in waiting.choices.roles]
        lost = draft.adopt(waiting.choices)
        waiting.remarks = [pending.say_lost(lost), pending.say_new(new)]
        question = waiting.doubt and f"{waiting.doubt} {pending.ASK_ROLES}"
        self.notice = " ".join(filter(None, [question, *waiting.remarks]))
        waiting.choices = waiting.file = waiting.assays = None
        if waiting.apply and not (lost or waiting.doubt):
            self.apply()

    def _use(self, step: Step) -> None:
        """Show a dataset or result that has been made, with the settings that still apply."""
        state, chosen = self.state, self.state.chosen()
        if provenance.made_by(step.run()):
            step.name = "result"
            state.show_result(step)
        else:
            state.use(step)
        self._file_in_use = self.file
        if step.function == "dataset":
            self._made, self.applied = step, self.tried
        elif self.waiting and "dataset" in self.waiting.source:
            self.waiting.doubt = self._doubt_dataset(self.waiting)
        self._restore(chosen)

    def _reset(self) -> None:
        self.state.reset(*_without_tab(self.state.settings))

    def _restore(self, chosen: dict[str, Any]) -> None:
        """Set what still applies of these settings and of those that wait, and name the rest."""
        waiting = self.waiting or PendingChoices()
        if waiting.doubt:
            self.notice = f"{waiting.doubt} {pending.ASK_SETTINGS}"
            return
        self.waiting = None
        lost = self.state.restore(_without_tab(chosen | waiting.settings))
        remarks = [
            *waiting.remarks,
            pending.say_lost([pending.name_setting(*each) for each in lost.items()]),
        ]
        self.notice = " ".join(filter(None, remarks))
        if "tab" in waiting.settings and not self.notice:  # A notice must be seen, so stay here.
            self.state.restore({"tab": waiting.settings["tab"]})


def _is_mend(earlier: Draft, found: Draft) -> bool:
    same_sheet = found.reading.get("sheet") == earlier.reading.get("sheet")
    return (found.file is earlier.file and same_sheet) or is_mended(earlier.own, found.own)


def _without_tab(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != "tab"}


def _needs_no_data(analysis: SavedAnalysis) -> bool:
    """Whether it only validates a saved model, with no first cohort open."""
    return not analysis.source and "saved_model" in analysis.settings
