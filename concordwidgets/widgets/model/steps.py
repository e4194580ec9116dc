"""Steps of an analysis that can be both run and written out, so that the two cannot differ."""

import dataclasses
import inspect
import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

import concordwidgets as cw
from concordwidgets.widgets.model.jobs import Reporter, collect_warnings

LINE = 88


@dataclasses.dataclass(eq=False)
class Step:
    """`name = code`. It is computed once, after the steps that it needs.

    A figure has no name; a step without code is an expression, written where it is used.
    """

    name: str
    code: Callable[[Collection[str]], str] | None  # given the names that the other steps assign to
    compute: Callable[[Reporter], Any]
    needs: Sequence["Step"] = ()
    comment: str = ""
    warnings: Sequence[Warning] = ()
    subgroup: str = ""  # who is left, in words, if it gives only some of the subjects
    stored: Any = None  # what a saved analysis keeps of it, if it is the value of a setting
    # What a step of `call` calls, and with what.
    function: str = ""
    arguments: Sequence[Any] = ()
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    value: Any = dataclasses.field(default=None, init=False, repr=False)

    def run(self, report: Reporter = lambda share: None) -> Any:
        """The step's value, which is computed the first time."""
        if self.value is None:
            self.value = self.compute(report)
        return self.value

    def evaluate(self, report: Reporter) -> "Step":
        """Run this step and return it, which is the form of work that a `Job` takes."""
        self.run(report)
        return self

    def call_instead(self, function: Callable[..., Any], report: Reporter) -> Any:
        """Give another function the arguments of this call."""
        arguments = [_value_of(each, report) for each in self.arguments]
        return function(*arguments, **{k: _value_of(x, report) for k, x in self.options.items()})

    def evaluate_quietly(self, report: Reporter) -> "Step":
        """Evaluate a step that reads users' data, and keep its warnings for the panel."""
        with collect_warnings() as self.warnings:
            return self.evaluate(report)


def _value_of(argument: Any, report: Reporter) -> Any:
    return argument.run(report) if isinstance(argument, Step) else argument


def part(step: Step, key: str) -> Step:
    """One variable of a step's dataset."""
    return Step(f"{step.name}[{literal(key)}]", None, lambda report: step.run(report)[key], [step])


def call(name: str, function: str, /, *arguments: Any, **options: Any) -> Step:
    """A call of `cw.function`, or with a leading dot of a method of the first argument."""
    is_method = function.startswith(".")

    def code(assigned: Collection[str]) -> str:
        start = f"{arguments[0].name}{function}" if is_method else f"cw.{function}"
        return _format_items(
            f"{start}(",
            _format_arguments(arguments[1:] if is_method else arguments, options),
            ")",
            len(name) + 3,
        )

    def compute(report: Reporter) -> Any:
        values = [_value_of(argument, report) for argument in arguments]
        named = {key: _value_of(option, report) for key, option in options.items()}
        if is_method:
            return getattr(values[0], function[1:])(*values[1:], **named)
        called = attrgetter(function)(cw)
        if "progress" in inspect.signature(called).parameters:
            # A chunked dataset gives a lazy result, which must not be left for a panel to compute.
            return called(*values, **named, progress=report).load()
        return called(*values, **named)

    needs = [each for each in (*arguments, *options.values()) if isinstance(each, Step)]
    step = Step(name, code, compute, needs, function=function, arguments=arguments, options=options)
    step.subgroup = arguments[0].subgroup if is_method else ""
    return step


def script(*steps: Step, figures: Sequence[Step] = ()) -> str:
    """A cell that takes these steps and all that they need, and then shows the figures."""
    lines = ["import concordwidgets as cw", ""]
    if figures:
        lines.insert(0, "from IPython.display import display\n")
    ordered: list[Step] = []

    def add(step: Step) -> None:
        if step not in ordered:
            for needed in step.needs:
                add(needed)
            ordered.append(step)

    for step in (*steps, *figures):
        add(step)
    for step in ordered:
        if step.comment:
            lines.append(f"# {step.comment}")
        assigned = {"cw", "display", *(other.name for other in ordered if other is not step)}
        if step.code is not None and (code := step.code(assigned)) != step.name:
            lines.append(f"{step.name} = {code}" if step.name else f"display({code})")
    return "\n".join(lines)


def literal(value: Any) -> str:
    """Code that gives this value. Text stays text, whatever it holds."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Step):
        return value.name
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, tuple) and len(value) > 1:
        return _format_items("(", [literal(item) for item in value], ")", packed=True)
    if isinstance(value, list | tuple):
        return _format_items("[", [literal(item) for item in value], "]", packed=True)
    if isinstance(value, dict):
        return _format_items("{", [f"{literal(k)}: {literal(v)}" for k, v in value.items()], "}")
    if dataclasses.is_dataclass(value):
        fields = [(field, getattr(value, field.name)) for field in dataclasses.fields(value)]
        required = [item for field, item in fields if field.default is dataclasses.MISSING]
        optional = {f.name: item for f, item in fields[len(required) :] if item != f.default}
        return _format_items(
            f"cw.{type(value).__name__}(", _format_arguments(required, optional), ")"
        )
    return repr(value)


def _format_arguments(arguments: Sequence[Any], options: dict[str, Any]) -> list[str]:
    return [*map(literal, arguments), *(f"{key}={literal(item)}" for key, item in options.items())]


def _format_items(
    start: str, parts: list[str], end: str, used: int = 16, packed: bool = False
) -> str:
    """Join items between brackets, on several lines if they do not fit after `used` columns."""
    line = f"{start}{', '.join(parts)}{end}"
    if used + len(line) <= LINE and "\n" not in line:
        return line
    rows: list[str] = []
    for part in parts:
        if packed and rows and len(rows[-1]) + len(part) < LINE - 10:
            rows[-1] += f" {part},"
        else:
            rows.append(f"{part},")
    return "\n".join([start, *rows]).replace("\n", "\n    ") + f"\n{end}"
