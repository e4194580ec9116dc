"""Power and sample size, from assumed values or from a pair in the data."""

from collections.abc import Sequence
from typing import Any

import concordwidgets as cw
from concordwidgets.widgets.model.jobs import Job
from concordwidgets.widgets.model.tab import Findings
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Binding, Widget, column, row
from concordwidgets.widgets.tabs.power import steps

_BASES = {True: "A pair in these data", False: "Assumed values"}
_GOALS = {False: "Number of subjects", True: "Power"}


class Power(forms.Analysis):
    """How many subjects it takes to tell two markers apart, or what power a study has."""

    dimming = 2  # The pilot follows the comparison.

    def jobs(self) -> list[Job]:
        return [self.work, self.state.scheduler.analysis]

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        basis = Binding(lambda: steps.uses_pilot(state), self._choose_basis)
        sized = self._bind_option("n").convert(
            lambda n: n is not None, lambda yes: 500 if yes else None
        )
        help = "A pilot stands for the planned study in all but its size"
        first = row(
            controls.when(
                lambda: len(state.labels("biomarker")) > 1,
                controls.dropdown("Plan from", help, _BASES, basis, 170),
            ),
            controls.dynamic_box(
                basis.get, lambda: [self._pilot_form() if basis.get() else self._assumed_form()]
            ),
        )
        subjects = self._number("Subjects", "With both markers and the outcome", "n")
        power = self._number("Power wanted", "Such as 0.8", "power")
        help = "Each is made at the significance over this"
        second = row(
            controls.dropdown("Find", "What to solve for", _GOALS, sized, 170),
            controls.when(sized.get, subjects),
            controls.when(lambda: not sized.get(), power),
            self._number("Significance", "Two-sided, for the whole family of tests", "alpha"),
            self._number("Tests in family", help, "comparisons"),
        )
        self.summary, self.figures = (
            self.html_pane(_write_summary),
            [self.figure_pane("Power curve")],
        )
        return [first, second, self.status, column(self.summary, *self.figures, look="result")]

    def _bind_option(self, name: str) -> Binding:
        def write(value: Any) -> None:
            self.state.power_options = self.state.power_options | {name: value}

        return Binding(lambda: steps.options(self.state).get(name), write)

    def _number(self, label: str, help: str, name: str, **look: Any) -> Widget:
        return self.controls.number(label, help, self._bind_option(name), 110, **look)

    def _choose_basis(self, pilot: bool) -> None:
        options = dict(self.state.power_options)
        c = list(options.pop("c", self.state.power_c))
        self.state.update(power_c=c, power_options=options if pilot else options | {"c": c})

    def _pilot_form(self) -> Widget:
        help = "In C or AUC. The observed one is too large if the pair was picked for it"
        delta = self._number("Difference to find", help, "delta", placeholder="as observed")
        return row(*forms.pair_menus(self.controls), delta, look="flush")

    def _assumed_form(self) -> Widget:
        def c(place: int, label: str) -> Widget:
            both = self._bind_option("c")

            def write(value: float | None) -> None:
                if value is None:
                    raise ValueError(f"{label} needs a number from 0.5 to 1.")
                both.set([value if each == place else x for each, x in enumerate(both.get())])

            binding = Binding(lambda: both.get()[place], write)
            return self.controls.number(label, "True C, from 0.5 up", binding, 110)

        return row(
            c(0, "C of one marker"),
            c(1, "C of the other"),
            self._number("Correlation", "Spearman's, between the two markers", "correlation"),
            self._number("Share censored", "Such as 0.3", "censored"),
            look="flush",
        )


def _write_summary(found: Findings) -> str:
    study = found.get("study")
    return markup.finding(cw.sentence(study)) + markup.details("Methods", cw.methods(study))
