"""One form for a second cohort: what the model needs, and where each thing is in that cohort."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.adapt import Predictor, list_predictors
from concordwidgets.analysis.models.base import COX
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.roles.guesses import Role
from concordwidgets.output import formats
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.parts import forms, markup
from concordwidgets.widgets.parts.controls import Binding, Widget, column, flag, row
from concordwidgets.widgets.tabs.combine import matching
from concordwidgets.widgets.tabs.combine.cohort import SecondCohort
from concordwidgets.widgets.tabs.data import outcomes
from concordwidgets.widgets.tabs.data.choices import Endpoint
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.fields import Fields
from concordwidgets.widgets.tabs.data.panel import Data

_MOST_LISTED = 30  # Of a larger model, only the predictors that lack a column are listed.
_CHOOSE = {None: "choose…"}


class CohortForm(Data):
    """The Data panel, with the model's needs in place of the list of all columns."""

    welcome = "Open the other cohort's table. It needs the model's outcome and predictors."
    use_label = "Use this cohort"
    shows_counts = False  # The tab shows both cohorts side by side.

    def __init__(self, second: SecondCohort) -> None:
        self.first = second.first
        self._endpoints: dict[Any, Endpoint] = {}  # the one that stands for each outcome
        super().__init__(second)
        self.first.observe(self.refresh, "revision")

    def close(self) -> None:
        if self.comm is not None:
            self.first.unobserve(self.refresh, "revision")
        super().close()

    def build(self) -> Sequence[Widget]:
        of_dataset = self.controls.dynamic_box(
            lambda: None if self.draft else self._key(self.state.source), self._needs
        )
        return [*super().build(), of_dataset]

    def roles_form(self) -> list[Widget]:
        controls, everything = self.controls, flag()
        needs = controls.dynamic_box(
            lambda: self._key(self.draft and self.draft.choices), self._needs
        )
        help = "For detection limits, codes for no value, an assay file or a survey design"
        return [
            needs,
            row(controls.toggle("All columns and roles", help, everything)),
            controls.when(everything.get, column(*super().roles_form())),
        ]

    def use_roles(self) -> None:
        """Give the columns of the form the roles that the model needs, and make the dataset."""
        if (draft := self.draft) and (model := self._model()) is not None:
            names = {name: x for name, x in self._chosen_columns().items() if x is not None}
            for name, predictor in self._predictors().items():
                if name in names and draft.roles[names[name]] not in (
                    Role.BIOMARKER,
                    Role.COVARIATE,
                ):
                    draft.assign([names[name]], _role_for(predictor, draft, names[name]))
            outcome = model["outcome"].item()
            if endpoint := self._endpoints.get(outcome):
                names[outcome] = endpoint.name
            elif (own := self._outcome_column()) is not None:
                draft.assign([own], Role.OUTCOME)
                names[outcome] = own
            changed = {name: x for name, x in names.items() if x != name}
            others = {k: v for k, v in self.first.cohort_names.items() if k not in names}
            self.first.cohort_names = others | changed
        super().use_roles()

    # What there is to match

    def _model(self) -> xr.Dataset | None:
        found = self.first.scheduler.own["Combine"].value
        return found.get("model") if found else None

    def _key(self, cohort: Any) -> Any:
        """The rows are made anew for another cohort, or for a model with other needs."""
        if cohort is None or (model := self._model()) is None:
            return None
        outcome = model["outcome"].item()
        was_removed = self.draft and self._endpoints.get(outcome) not in cohort.endpoints
        return cohort, outcome, was_removed, repr(list(self._predictors().values()))

    def _predictors(self) -> dict[Any, Predictor]:
        if (found := self.first.scheduler.own["Combine"].value) is None:
            return {}
        step = found.results[0]
        return self.first.cached("predictors", lambda: list_predictors(step.run()), step)

    def _columns(self) -> dict[Any, None]:
        if self.draft:
            used = (Role.TIME, Role.STATUS, Role.SUBJECT)
            return {name: None for name, role in self.draft.roles.items() if role not in used}
        return {} if self.state.data is None else matching.columns_of(self.state.data)

    def _chosen_columns(self) -> dict[Any, Any]:
        return matching.choose_columns(self._predictors(), self._columns(), self.first.cohort_names)

    def _values(self, name: Any) -> pd.Series:
        if self.draft:
            return self.draft.table[name]
        return matching.values_of(self.state.dataset(), name)

    def _outcome_choices(self) -> list[Any]:
        return list(self._columns()) if self.draft else self.state.labels("outcome")

    def _outcome_column(self) -> Any:
        if (model := self._model()) is None:
            return None
        name, offered = model["outcome"].item(), self._outcome_choices()
        own = self.first.cohort_names.get(name, name)
        return own if own in offered else None

    def _choose(self, name: Any, own: Any) -> None:
        """Take another column. What was said of the one before no longer holds."""
        cleared = {
            setting: {k: v for k, v in getattr(self.first, setting).items() if k != name}
            for setting in matching.SETTINGS.values()
        }
        cleared["cohort_names"] |= {} if own is None else {name: own}
        was_in_use = self.draft and not self.loader.has_unapplied_roles()
        self.first.update(**cleared)
        if was_in_use:
            self.use_roles()

    # The rows

    def _needs(self) -> list[Widget]:
        model, predictors = self._model(), self._predictors()
        assert model is not None
        outcome, is_timed = model["outcome"].item(), model["model"].item() == COX
        if self.draft:
            self._suggest_roles(self.draft, outcome, is_timed)
        if len(predictors) > _MOST_LISTED:
            lacking = [name for name, own in self._chosen_columns().items() if own != name]
            predictors = {name: predictors[name] for name in lacking[:_MOST_LISTED]}
        heading = self.controls.pane(lambda: markup.heading("What the model needs"))
        return [heading, self._outcome_row(outcome, is_timed), *map(self._row, predictors.values())]

    def _suggest_roles(self, draft: Draft, outcome: Any, is_timed: bool) -> None:
        """Find or make the outcome. At first, also drop the roles that could only cause errors."""
        endpoints, loader = draft.choices.endpoints, self.loader
        was_saved = loader.waiting and loader.waiting.source
        is_new = not (was_saved or (loader.tried and loader.tried[0] is draft))
        self._endpoints = {name: x for name, x in self._endpoints.items() if x in endpoints}
        if is_timed and outcome not in self._endpoints:
            free = [each for each in endpoints if each not in self._endpoints.values()]
            named = [x for x in free if x.name == self.first.cohort_names.get(outcome, outcome)]
            endpoint = next(iter(named or (free if is_new else [])), None) or draft.add(Endpoint)
            endpoint.name = endpoint.name if named else str(outcome)
            self._endpoints[outcome] = endpoint
        own = self._endpoints.get(outcome)
        for each in [x for x in endpoints if x is not own and (is_new or not (x.time and x.event))]:
            draft.remove(each)
        if not is_new:
            return
        needed = {*self._chosen_columns().values(), self._outcome_column(), *self.first.subgroup}
        spare = draft.having(Role.BIOMARKER) + draft.having(Role.OUTCOME)
        spare += draft.choices.unclaimed(Role.TIME)
        draft.assign([name for name in spare if name not in needed], Role.UNUSED)
        design = [*as_list(self.first.weights), *as_list(self.first.cluster), *self.first.subgroup]
        draft.assign([x for x in design if draft.roles.get(x) == Role.UNUSED], Role.COVARIATE)
        for name, column_name in self._chosen_columns().items():
            if column_name is not None:
                draft.assign([column_name], _role_for(self._predictors()[name], draft, column_name))

    def _outcome_row(self, outcome: Any, is_timed: bool) -> Widget:
        controls = self.controls
        if self.draft and is_timed:
            advice = controls.hint(
                f"The outcome is {outcome}. Check its codes and its unit. If it is defined "
                "otherwise here, give it a name of its own."
            )
            fields = Fields(controls, self.draft, self._endpoints[outcome])
            return column(advice, outcomes.time_to_event(fields))
        choices = _CHOOSE | {name: str(name) for name in self._outcome_choices()}
        binding = Binding(self._outcome_column, partial(self._choose, outcome))
        return row(controls.dropdown(f"{outcome} is here", "The outcome", choices, binding, 170))

    def _row(self, predictor: Predictor) -> Widget:
        controls, name = self.controls, predictor.name

        def own() -> Any:
            chosen, columns = self.first.cohort_names, self._columns()
            if chosen.get(name) in columns:
                return chosen[name]
            return matching.suggest_column(name, columns, {*self._predictors(), *chosen.values()})

        def choices() -> dict[Any, str]:
            offered = {each: str(each) for each in self._columns()}
            return offered if own() is not None else _CHOOSE | offered

        help = "The column that holds the same thing in this cohort"
        binding = Binding(own, partial(self._choose, name))
        menu = controls.dropdown(f"{name} is here", help, choices, binding, 170)
        details = controls.dynamic_box(
            own, lambda: [row(*self._recoding(predictor, self._values(own())), look="flush")]
        )
        return row(menu, details)

    def _recoding(self, predictor: Predictor, values: pd.Series) -> list[Widget]:
        """The controls that turn this column into what the model takes."""
        if matching.needs_classes(predictor, values):
            return self._class_fields(predictor)
        unknown = matching.unknown_labels(predictor, values)
        if unknown:
            return self._label_fields(predictor, subgroups.category_counts(values), unknown)
        if predictor.labels:
            matched = f"The model knows {formats.listing(predictor.labels, 6)}."
            return [self.controls.hint(matched)]
        factor = forms.entry(self.first, "cohort_factors", lambda: predictor.name)
        help = "To reach the model's unit"
        median = pd.to_numeric(values, errors="coerce").median()

        def medians() -> str:
            here, unit = median * (factor.get() or 1), f" {predictor.unit}".rstrip()
            return (
                f"Median {here:.3g} here, and {predictor.median:.3g}{unit} in the model's cohort."
            )

        field = self.controls.number(
            f"Multiply {predictor.name} by", help, factor, 130, placeholder="1"
        )
        return [field, self.controls.hint(medians)]

    def _class_fields(self, predictor: Predictor) -> list[Widget]:
        given = forms.entry(self.first, "cohort_classes", lambda: predictor.name)

        def classes() -> dict[Any, Any]:
            return given.get() or matching.suggest_classes(predictor)

        def field(label: Any) -> Widget:
            binding = Binding(
                lambda: classes().get(label) or "",
                lambda text: given.set(classes() | {label: text.strip() or None}),
            )
            help = "Its upper end, such as <=20 or <50. Leave the highest class empty"
            return self.controls.text(f"Class {label}", help, binding, 110, placeholder="the rest")

        return list(map(field, classes()))

    def _label_fields(
        self, predictor: Predictor, counts: dict[Any, int], unknown: dict[Any, int]
    ) -> list[Widget]:
        """A control for every label, since codes 1 and 2 for 0 and 1 are both to be changed."""
        given = forms.entry(self.first, "cohort_labels", lambda: predictor.name, {})

        def field(label: Any) -> Widget:
            def write(new: Any) -> None:
                others = {old: x for old, x in given.get().items() if old != label}
                given.set(others if new is None else others | {label: new})

            binding = Binding(lambda: given.get().get(label), write)
            title = f"{predictor.name} {label} counts as"
            help = f"{counts[label]:,} subjects have this label"
            if not predictor.labels:
                return self.controls.number(title, help, binding, 130)
            choices = {None: "unknown" if label in unknown else "itself"}
            choices |= {each: str(each) for each in predictor.labels}
            return self.controls.dropdown(title, help, choices, binding, 130)

        return list(map(field, counts))


def _role_for(predictor: Predictor, draft: Draft, name: Any) -> Role:
    """Words are read as a covariate, which `cw.adapt` turns into the model's grades."""
    if draft.roles[name] == Role.BIOMARKER and not predictor.labels:
        return Role.BIOMARKER  # It may hold values such as "<0.5".
    return Role.BIOMARKER if predictor.is_marker and draft.holds_numbers(name) else Role.COVARIATE
