"""The controls of the regression: its terms, how each enters, and its periods and subgroups."""

from functools import partial
from typing import Any

from concordwidgets.analysis.descriptive.classes import FEW_VALUES
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.selection import current_outcome
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.parts import forms, texts
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, flag, row
from concordwidgets.widgets.tabs.added.steps import SCALES
from concordwidgets.widgets.tabs.regression import steps

CONTROLS = {
    "terms": "Terms",
    **dict.fromkeys(["linear", "categorical", "spline", "transform"], "the term's own menu"),
    "per": "Per",
    "reference": "Reference",
    "periods": "Periods split at",
    "subgroups": "Effect by subgroup",
}
_CATEGORIES = "categories"
_MODELS = {0: "Alone and together"} | {
    k: f"Models 1 to {k + 1}" for k in range(1, steps.MOST_MODELS)
}
_FORMS = {
    steps.LINE: "Straight line",
    steps.LOG2: "Per doubling",
    steps.NORMAL: "Per SD of ranks",
    steps.SPLINE: "Curve",
    _CATEGORIES: "Categories",
}
_ERRORS = {"larger": "The safer of two", "model": "Textbook, as in R"}


def build_form(controls: Controls) -> list[Widget]:
    state, dividing = controls.state, flag(bool(controls.state.factors))

    def resize(count: int) -> None:
        state.further_terms = [*state.further_terms, *([] for _ in range(count))][:count]

    def name_subgroups() -> str:
        count = len(steps.factors(state))
        return f"Effect by subgroup ({count})" if count else "Effect by subgroup"

    help = "Each term alone and all together; or models that each add terms to the one before"
    models = controls.dropdown(
        "Models", help, _MODELS, Binding(lambda: len(state.further_terms), resize), 160
    )
    help = "How a marker enters, unless its own menu says otherwise"
    scale = controls.dropdown("Markers", help, SCALES, "term_transform", 165)
    help = "The larger of the model's and the sandwich's errors keeps its level in small studies"
    errors = controls.dropdown("Standard errors", help, _ERRORS, "term_errors", 155)
    outcome = partial(current_outcome, state)
    periods = controls.text(
        "Periods split at",
        "Also fit the follow-up before and after these times, such as 1 year; 5 years",
        forms.entry(state, "periods", outcome, []).convert(
            lambda x: "; ".join(map(str, x)), texts.times
        ),
        120,
    )
    subgroup_toggle = controls.toggle(
        name_subgroups, "The first term's effect within other columns' classes", dividing
    )
    return [
        controls.dynamic_box(lambda: len(state.further_terms), partial(_term_lists, controls)),
        controls.dynamic_box(
            lambda: steps.all_terms(state) or None, partial(_term_menus, controls)
        ),
        row(
            models,
            scale,
            errors,
            controls.when(lambda: outcome() in timed_outcomes(state.dataset()), periods),
            controls.when(lambda: not state.by, subgroup_toggle),
        ),
        controls.dynamic_box(
            lambda: True if dividing.get() and not state.by else None,
            partial(_subgroup_form, controls),
            "drawer",
        ),
    ]


def _term_lists(controls: Controls) -> list[Widget]:
    """Give each model a checklist, which offers what no earlier model has."""
    state = controls.state

    def offered(model: int) -> list[Any]:
        earlier = [state.terms, *state.further_terms][:model]
        taken = {*steps.set_apart(state), *(name for names in earlier for name in names)}
        return [name for name in state.columns(*steps.KINDS) if name not in taken]

    def added_by(model: int) -> Binding:
        def write(names: list[Any]) -> None:
            state.further_terms = [
                names if k == model else x for k, x in enumerate(state.further_terms, 1)
            ]

        # The list may have become shorter before this control has been taken away.
        return Binding(lambda: dict(enumerate(state.further_terms, 1)).get(model, []), write)

    label = "Terms of model 1" if state.further_terms else "Terms"
    help = "Covariates and markers, in the order of the table. Tick the exposure or treatment first"
    lists = [controls.checklist(label, help, partial(offered, 0), "terms")]
    help = "These join the terms of the model before"
    for model in range(1, len(state.further_terms) + 1):
        lists.append(
            controls.checklist(
                f"Model {model + 1} adds", help, partial(offered, model), added_by(model)
            )
        )
    return lists


def _term_menus(controls: Controls) -> list[Widget]:
    """Give each term a menu of the ways in which it can enter, with its step or its reference."""
    state, menus = controls.state, []
    for name in steps.all_terms(state):
        counts = subgroups.categories(state.dataset(), name)
        levels = [level for level, count in counts.items() if count >= FEWEST_TO_NAME]
        references = {None: str(levels[0]) if levels else ""} | {x: str(x) for x in levels[1:]}
        reference = _entry(state, "term_reference", name)
        label, help = state.label(name), "The category with which the others are compared"
        if steps.is_text(state, name):
            menus.append(controls.dropdown(f"{label}: reference", help, references, reference, 130))
        elif len(counts) != 2:  # Two values can only be compared with each other.
            against = controls.dropdown("Reference", help, references, reference, 80)
            step = _entry(state, "term_per", name)
            per = controls.number(
                "Per",
                "The number of units that the effect is for, such as 10",
                step,
                60,
                placeholder="1",
            )
            menus.append(
                row(
                    _form_menu(controls, name, may_be_codes=bool(counts)),
                    controls.when(partial(steps.takes_step, state, name), per),
                    controls.when(partial(steps.is_categorical, state, name), against),
                    look="flush",
                )
            )
    return [row(*menus)]


def _form_menu(controls: Controls, name: Any, may_be_codes: bool) -> Widget:
    state, form = controls.state, _entry(controls.state, "term_forms", name)

    def write(chosen: str | None) -> None:
        others = [each for each in state.term_categorical if each != name]
        with state.changing():
            state.term_categorical = [*others, name] if chosen == _CATEGORIES else others
            form.set(None if chosen == _CATEGORIES else chosen)

    offered = {x: text for x, text in _FORMS.items() if may_be_codes or x != _CATEGORIES}
    return controls.dropdown(
        f"{state.label(name)}: form",
        "How it enters. Left to itself a number is a curve, or with up to five values a line",
        {None: "As for markers" if name in state.labels("biomarker") else "Automatic"} | offered,
        Binding(lambda: _CATEGORIES if name in state.term_categorical else form.get(), write),
        130,
    )


def _subgroup_form(controls: Controls) -> list[Widget]:
    state = controls.state

    def offered() -> list[Any]:
        return [x for x in state.columns(*steps.KINDS) if x not in steps.all_terms(state)[:1]]

    def cut_fields() -> list[Widget]:
        help = "Where the later classes start, such as 10 100. Without any, it is cut into halves"
        cuts = {x: _entry(state, "factor_cuts", x, []) for x in _measured(state)}
        return [row(*(controls.numbers(f"Cut {state.label(x)} at", help, cuts[x]) for x in cuts))]

    help = "The first term's effect is given within each class of these, with a test of interaction"
    return [
        controls.checklist("Within classes of", help, offered, "factors"),
        controls.dynamic_box(lambda: _measured(state) or None, cut_fields),
    ]


def _entry(state: State, setting: str, name: Any, default: Any = None) -> Binding:
    """Bind one column's item in a setting that is a dict."""
    return forms.entry(state, setting, lambda: name, default)


def _measured(state: State) -> list[Any]:
    """Name the factors that must be cut into classes."""
    values = {name: subgroups.values_of(state.dataset(), name) for name in steps.factors(state)}
    numbers = {name: each for name, each in values.items() if each.dtype.kind in "fiu"}
    return [x for x, each in numbers.items() if not subgroups.category_counts(each, FEW_VALUES)]
