"""The controls that keep only some subjects."""

from typing import Any

import numpy as np

from concordwidgets.data import layout
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.parts.controls import (
    Binding,
    Controls,
    Widget,
    add_classes,
    local_choice,
    row,
)
from concordwidgets.widgets.parts.sliders import limits_slider


def subgroup_form(controls: Controls) -> list[Widget]:
    """A row for each condition, and a menu that adds another."""
    state, data = controls.state, controls.state.dataset()
    usable = [
        name
        for name in layout.covariate_names(data)
        if subgroups.categories(data, name) or layout.covariate(data, name).dtype.kind in "fiu"
    ]
    usable = list(dict.fromkeys([*usable, *state.labels("biomarker")]))

    def unused() -> list[str]:
        return [name for name in usable if name not in state.subgroup]

    def add() -> None:
        _bind_rule(state, name := picked.get()).set(
            list(subgroups.categories(data, name)) or (None, None)
        )

    picked, help = (
        local_choice(unused),
        "Subjects must meet every condition, and have a value for each",
    )
    return [
        controls.dynamic_box(
            lambda: [(name, type(rule)) for name, rule in state.subgroup.items()],
            lambda: [_build_condition(controls, name) for name in state.subgroup],
        ),
        controls.when(
            unused,
            row(
                controls.dropdown("Keep subjects by", help, unused, picked, 180),
                controls.button("Add condition", "On this covariate or marker", add),
            ),
        ),
    ]


def _bind_rule(state: State, name: str) -> Binding:
    def write(rule: Any) -> None:
        rules = state.subgroup | {name: rule}
        state.subgroup = {key: each for key, each in rules.items() if each is not None}

    return Binding(lambda: state.subgroup[name], write)


def _build_condition(controls: Controls, name: str) -> Widget:
    rule, data = _bind_rule(controls.state, name), controls.state.dataset()
    label = controls.state.variable_labels.label_with_unit(name)
    remove = controls.button("Remove", f"Drop the condition on {label}", lambda: rule.set(None))
    if not isinstance(rule.get(), tuple):
        counts = subgroups.categories(data, name)
        choices = {value: f"{value} ({count:,})" for value, count in counts.items()}
        return row(
            add_classes(controls.checklist(label, "Categories to keep", choices, rule), "grow"),
            remove,
        )

    values = subgroups.values_of(data, name)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    span, help = (float(values.min()), float(values.max())), "Both ends are included"
    low = Binding(lambda: rule.get()[0], lambda x: rule.set((x, rule.get()[1])))
    high = Binding(lambda: rule.get()[1], lambda x: rule.set((rule.get()[0], x)))
    return row(
        limits_slider(controls, label, help, lambda: span, low, high),
        controls.number("From", help, low, 80, placeholder="lowest"),
        controls.number("To", help, high, 80, placeholder="highest"),
        remove,
    )
