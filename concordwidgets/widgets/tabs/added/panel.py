"""What each marker adds to a base model."""

from collections.abc import Hashable, Sequence

import concordwidgets as cw
from concordwidgets.widgets.model.selection import current_outcome
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Widget, row
from concordwidgets.widgets.tabs.added import steps

CONTROLS = forms.BASE_CONTROLS | {"transform": "Effect", "versus": "Test gains against"}
_NO_BASE = "With nothing ticked under Base model, the effects are unadjusted."


class AddedValue(forms.Analysis):
    """Each marker's adjusted effect, and the gain in C when it joins a base model."""

    def build(self) -> Sequence[Widget]:
        self.summary = self.html_pane(self._summary)
        self.figures = [
            self.figure_pane(name) for name in (steps.GAINS, steps.EFFECTS, steps.VOLCANO)
        ]
        return self.arrange(self.summary, row(*self.figures, look="top large"))

    def view_key(self) -> Hashable:
        state = self.state
        view = current_outcome(state), state.group, tuple(state.shown("biomarker"))
        return (self.work.value, *view) if state.findings(self.name).results else None

    def form(self) -> list[Widget]:
        controls, state = self.controls, self.state

        def rivals() -> dict[object, str]:
            outside = (name for name in state.labels("biomarker") if name not in state.base)
            return {None: "none"} | {name: state.label(name) for name in outside}

        help = "Ranks are proof against units and outliers, and can use values beyond a limit"
        effect = controls.dropdown("Effect", help, steps.SCALES, "added_transform", 165)
        help = "Whether each marker adds more than this one"
        versus = controls.dropdown("Test gains against", help, rivals, "added_versus")
        help = "The larger of the model's and the sandwich's is safer. Textbook errors match R's"
        errors = controls.dropdown("Errors", help, steps.ERRORS, "added_errors", 110)
        return [forms.base_form(controls), row(effect, versus, errors)]

    def _summary(self, found: Findings) -> str:
        result = found.figures[steps.GAINS].arguments[0].run()
        first = result.sortby(-result["gain"]).head(biomarker=markup.MOST_ROWS + 1)
        tables = ["markers", "pairs"] if "versus" in result.dims else ["markers"]
        remarks = found.remarks if self.state.base else [*found.remarks, _NO_BASE]
        return (
            markup.finding(cw.sentence(result))
            + markup.hint(*remarks)
            + "".join(forms.table(first, rows) for rows in tables)
        )
