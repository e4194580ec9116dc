"""Several markers in one score, and its validation in a second cohort."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import concordwidgets as cw
from concordwidgets.widgets.model.exports import as_file
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Widget, column, flag, row
from concordwidgets.widgets.tabs.combine import steps
from concordwidgets.widgets.tabs.combine.cohort import SecondCohort, absent_columns
from concordwidgets.widgets.tabs.data.panel import Data

CONTROLS = forms.BASE_CONTROLS | {
    "markers": "Markers to combine",
    "keep": "Keep the best",
    "rescale": "Rank markers within this cohort",
}
_MOST_ASKED = 30
_CONFIRM = "The first file's roles are filled in where they fit. Check that codes mean the same."
_START = (
    "Tick the markers to combine. To choose among many, tick All and fill in Keep the best: "
    "markers that you pick for their results elsewhere make the score look better than it is."
)


class Combine(forms.Analysis):
    """One penalised score of several markers, cross-validated, and tried in a second cohort."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        validating = flag(state.cohort is not None)
        self.summary, self.validation = self.html_pane(_summary), self.html_pane(self._validation)
        self.figures = [self.figure_pane(name) for name in (steps.GROWTH, steps.CALIBRATION)]
        help = "Apply the score, frozen, to other subjects"
        actions = row(
            controls.toggle("Validate on a second file", help, validating),
            controls.button("Download model", "For cw.load; it holds no subject", self._download),
        )
        second = controls.dynamic_box(
            lambda: state.source if validating.get() else None, self._second, "drawer"
        )
        start = controls.hint(lambda: _START * bool(state.source and not steps.candidates(state)))
        details = row(self.figures[0], self.html_pane(_tables, "grow", "broad"), look="top")
        return [
            *self.arrange(start, self.summary),
            controls.when(self.view_key, column(actions, second)),
            column(self.validation, row(self.figures[1]), details, look="result"),
        ]

    def form(self) -> list[Widget]:
        controls, state = self.controls, self.state
        help = "A marker of the base model stays there. A missing value counts as the median"
        offered = state.labels("biomarker")
        markers = controls.checklist("Markers to combine", help, offered, "combined", bulk=True)
        help = "So many of the ticked markers, chosen again inside every training fold"
        keep = controls.number("Keep the best", help, "keep", placeholder="all")
        help = "A ridge penalty, chosen by cross-validation"
        shrink = controls.checkbox("Shrink the markers' coefficients", help, "penalised")
        return [markers, forms.base_form(controls), row(keep, shrink)]

    def _second(self) -> list[Widget]:
        controls, state, second = self.controls, self.state, self.state.companion(SecondCohort)
        second.prepare()
        self.second = Data(second)

        help = "For an assay on another scale. It also hides a real difference in levels"
        rescale = controls.checkbox("Rank markers within this cohort", help, "rescale")
        drop = controls.button("Remove this cohort", "", lambda: state.update(cohort=None))
        names = controls.dynamic_box(lambda: self._absent() or None, self._names)
        advice = controls.hint(_CONFIRM)
        return [advice, self.second, names, controls.when(lambda: state.cohort, row(rescale, drop))]

    def _absent(self) -> dict[Any, list[Any]]:
        cohort, found = self.state.cohort, self.work.value
        if not (found and isinstance(cohort, Step)):
            return {}
        return dict(islice(absent_columns(found.get("model"), cohort.run()).items(), _MOST_ASKED))

    def _names(self) -> list[Widget]:
        def menu(name: Any, others: list[Any]) -> Widget:
            help = "Its name in the second cohort. It must be the same thing, in the same unit"
            choices = {None: "choose…"} | {other: str(other) for other in others}
            binding = forms.entry(self.state, "cohort_names", lambda: name)
            return self.controls.dropdown(f"{name} is here", help, choices, binding, 170)

        return [row(*(menu(*each) for each in self._absent().items()))]

    def _download(self) -> None:
        if self.work.pending:
            raise ValueError("The model is still being fitted.")
        self.download("model.nc", as_file(self.work.value.get("model")))

    def _validation(self, found: Findings) -> str:
        if found.error:
            return markup.warnings([f"Not validated. {explain(found.error, self.remedies)}"])
        if (result := found.get("validation")) is None:
            return ""
        return (
            markup.finding(cw.sentence(result))
            + markup.hint(*found.remarks)
            + forms.table(result, "outcomes")
        )


def _summary(found: Findings) -> str:
    model = found.get("model")
    return markup.finding(cw.sentence(model)) + forms.table(model, "outcomes")


def _tables(found: Findings) -> str:
    model = found.get("model")
    chosen = not model["kept"].all()
    return forms.table(model, "coefficients") + (forms.table(model, "markers") if chosen else "")
