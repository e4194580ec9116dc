"""Several markers in one score, and its validation in a second cohort."""

from collections.abc import Sequence
from typing import Any

import concordwidgets as cw
from concordwidgets.data import layout
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.exports import as_file
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Widget, column, flag, row
from concordwidgets.widgets.tabs.combine import steps
from concordwidgets.widgets.tabs.combine.cohort import SecondCohort, open_model
from concordwidgets.widgets.tabs.combine.form import CohortForm
from concordwidgets.widgets.tabs.data.loader import Loader
from concordwidgets.widgets.tabs.data.reading import chooser

CONTROLS = forms.BASE_CONTROLS | {
    "markers": "Markers to combine",
    "keep": "Keep the best",
    "transform": "Markers enter as",
    "thresholds": "Treat from a risk of (%)",
    "rescale": "Rank markers within this cohort",
    "accept": "Truly different here",
    "factors": "Multiply, beside its column",
    "labels": "What the model needs",
    "names": "What the model needs",
    "unit": "Unit",
}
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
        figures = {x: self.figure_pane(x) for x in steps.MODEL_FIGURES | steps.VALIDATION_FIGURES}
        self.figures = list(figures.values())
        help = "Apply the score, unchanged, to other subjects"
        actions = row(
            controls.toggle("Validate on a second file", help, validating),
            controls.button("Download model", "For cw.load; it holds no subject", self._download),
        )

        def is_open() -> Any:
            return (state.source, state.saved_model) if validating.get() else None

        def start() -> str:
            is_idle = state.source and not state.saved_model and not steps.candidates(state)
            return _START if is_idle else ""

        form, *rest = self.arrange(controls.hint(start), self.summary)
        validation = column(
            self.validation,
            row(*(figures[name] for name in steps.VALIDATION_FIGURES), look="top"),
            self.html_pane(_validation_tables),
        )
        model = column(
            self.html_pane(_model_tables),
            row(*(figures[name] for name in steps.MODEL_FIGURES), look="top"),
            self.html_pane(lambda found: forms.table(found.get("model"), "points")),
        )
        return [
            controls.when(lambda: not state.saved_model, form),
            self._model_row(validating.set),
            *rest,
            controls.when(
                self.view_key,
                column(actions, controls.dynamic_box(is_open, self._second, "drawer")),
            ),
            column(validation, model, look="result"),
        ]

    def form(self) -> list[Widget]:
        controls, state = self.controls, self.state
        help = "A marker of the base model stays there. A missing value counts as the median"
        offered = state.labels("biomarker")
        markers = controls.checklist("Markers to combine", help, offered, "combined", bulk=True)
        help = "So many of the ticked markers, chosen again inside every training fold"
        keep = controls.number("Keep the best", help, "keep", placeholder="all")
        help = "No unit or outlier changes a rank. The others give a model with an equation"
        enter = controls.dropdown("Markers enter as", help, steps.TRANSFORMS, "combined_transform")
        help = "A ridge penalty, chosen by cross-validation"
        shrink = controls.checkbox("Shrink the markers' coefficients", help, "penalised")
        return [markers, forms.base_form(controls), row(keep, enter, shrink)]

    def _why_empty(self) -> str:
        return "" if self.state.saved_model else super()._why_empty()

    def _model_row(self, validate: Any) -> Widget:
        """The thresholds, and the choice of a saved model in place of a new one."""
        controls, state, loader = self.controls, self.state, self.state.companion(Loader)
        percent = controls.setting("thresholds").convert(
            lambda risks: risks and [round(100 * risk, 10) for risk in risks], _from_percent
        )
        help = "The risks from which you would act, such as 10 20. The finding then counts patients"
        thresholds = controls.numbers("Treat from a risk of (%)", help, percent, 170)
        thresholds = controls.when(lambda: state.source or state.saved_model, thresholds)

        def take(file: Any) -> None:
            state.saved_model = open_model(file, loader)
            opening.set(False)
            validate(True)

        opening, label = flag(), "Choose a saved model"
        self.model_upload = chooser(loader, label, "Or type the model's path", take)
        self.model_upload.accept = ".nc"
        help = "One that was downloaded here, or saved with cw.save"
        offer = controls.toggle("Open a saved model", help, opening)
        outcome = controls.dropdown(
            "Outcome of the model",
            "The saved model has several",
            lambda: steps.saved_outcomes(state),
            controls.setting("saved_outcome", lambda: steps.saved_outcome(state)),
        )
        close = controls.button("Close the saved model", "", lambda: state.reset("saved_model"))
        return column(
            row(
                thresholds,
                controls.when(lambda: len(steps.saved_outcomes(state)) > 1, outcome),
                controls.when(lambda: loader.paths and not state.saved_model, offer),
                controls.when(lambda: state.saved_model, close),
            ),
            controls.when(opening.get, column(self.model_upload)),
        )

    def _second(self) -> list[Widget]:
        controls, state, second = self.controls, self.state, self.state.companion(SecondCohort)
        second.prepare()
        self.second = CohortForm(second)

        def use_open_data() -> None:
            state.cohort = state.data

        own = controls.button("Use the data that are open", "Those of the Data tab", use_open_data)
        help = "For an assay on another scale. It also hides a real difference in levels"
        rescale = controls.checkbox("Rank markers within this cohort", help, "rescale")
        help = "Tick a predictor only if its units are right, and its levels really differ"
        accept = forms.short_list(controls, "Truly different here", help, self._shifted, "accept")
        help = "Also judge the model within each group, such as each centre"
        by = controls.dropdown("In each group of", help, self._groups, "cohort_by")
        help = "From another place or study. Only then does the report call it external"
        named = [
            controls.text("Name of this cohort", "For tables and the report", "cohort_title"),
            controls.text("Name of the model's", "For tables and the report", "development_title"),
            controls.checkbox("This cohort is external", help, "external"),
        ]
        drop = controls.button("Remove this cohort", "", second.remove)
        return [
            controls.when(
                lambda: state.saved_model and state.source and not state.cohort, row(own)
            ),
            self.second,
            controls.when(
                lambda: state.cohort, column(row(by, *named), accept, row(rescale, drop))
            ),
        ]

    def _groups(self) -> dict[Any, str]:
        """The second cohort's covariates that have a few categories."""
        cohort = self.state.cohort

        def find() -> list[str]:
            data = cohort.run()
            return [x for x in layout.covariate_names(data) if subgroups.categories(data, x)]

        names = self.state.cached("groups", find, cohort) if isinstance(cohort, Step) else []
        return {None: "none"} | {name: name for name in names}

    def _shifted(self) -> list[Any]:
        """The predictors that were refused for their levels, or were accepted."""
        error = self.work.value and self.work.value.error
        asked = [x.value for x in getattr(error, "remedies", ()) if x.setting == "accept"]
        return list(dict.fromkeys([*self.state.accept, *(asked[0] if asked else ())]))

    def _download(self) -> None:
        if self.work.pending:
            raise ValueError("The model is still being fitted.")
        self.download("model.nc", as_file(self.work.value.get("model")))

    def _validation(self, found: Findings) -> str:
        if found.error:
            return markup.warnings([f"Not validated. {explain(found.error, self.remedies)}"])
        if (result := found.get("validation")) is None:
            return markup.hint(*found.remarks)
        return (
            markup.finding(cw.sentence(result))
            + markup.hint(*found.remarks)
            + forms.table(result, "outcomes")
        )


def _from_percent(typed: list[float] | None) -> list[float] | None:
    if typed and not all(0 < each < 100 for each in typed):
        raise ValueError("A threshold is a risk between 0 and 100%.")
    return typed and [round(each / 100, 12) for each in typed]


def _summary(found: Findings) -> str:
    model = found.get("model")
    return markup.finding(cw.sentence(model)) + forms.table(model, "outcomes")


def _validation_tables(found: Findings) -> str:
    if (result := found.get("validation")) is None:
        return ""
    return forms.table(result, "decisions") + forms.table(result, "cohorts")


def _model_tables(found: Findings) -> str:
    model = found.get("model")
    chosen = not model["kept"].all()
    return forms.table(model, "coefficients") + (forms.table(model, "markers") if chosen else "")
