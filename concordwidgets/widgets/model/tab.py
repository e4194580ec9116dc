"""The one record that makes a tab, and what a tab finds. The rest of the workbench reads these."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.options import SHARED
from concordwidgets.widgets.model.settings import Setting
from concordwidgets.widgets.model.steps import Step

EXPORT = "Export"  # the tab that shows what all the others have


@dataclass(eq=False)
class Findings:
    """What a tab has found, for its panel, Export and Show code."""

    results: Sequence[Step] = ()
    figures: dict[str, Step] = field(default_factory=dict)  # by name
    beside: Sequence[Step] = ()  # further steps, which are in the code but not exported
    remarks: Sequence[str] = ()
    lacks: Sequence[str] = ()  # the rows of `cw.table` that these results have none of
    error: Exception | None = None  # of a part that the rest does not need
    left_out: str = ""  # what a report says of that part. The error itself may quote a subject.

    def evaluate(self, report: Reporter) -> Self:
        """Compute all but the figures, and return these findings."""
        for step in (*self.results, *self.beside):
            step.run(report)
        return self

    @contextmanager
    def optional(self, left_out: str) -> Iterator[None]:
        """Run a part whose failure must not cost the rest, and keep its error."""
        try:
            yield
        except (ValueError, KeyError) as error:
            self.error, self.left_out = error, left_out

    def get(self, name: str) -> Any:
        """The value of the step that has this name, if there is one."""
        return next((x.run() for x in (*self.results, *self.beside) if x.name == name), None)


@dataclass(frozen=True, eq=False)
class Tab:
    """All that the workbench knows of a tab. Each of its functions is given the state."""

    name: str
    panel: Any  # a subclass of Panel
    # Each becomes an attribute of the workbench, and an argument of `explore`.
    settings: Mapping[str, Setting] = field(default_factory=dict)
    # The shared settings that apply, of which the bar above the tab shows the controls.
    uses: Callable[[Any], Collection[str]] = lambda state: SHARED
    # For each setting that a `Remedy` may name, the label of its control in this tab.
    controls: Mapping[str, str] = field(default_factory=dict)

    # The comparison's jobs that it shows besides the estimates: "best_sets" or "pairs".
    follows: Collection[str] = ()
    # Work of its own, which gives `Findings`. It is done once the tab has been asked for.
    request: Callable[[Any], Request | None] | None = None
    working: str = ""  # what the progress bar says meanwhile
    # What is on show of those findings, where choices that need no new work decide that.
    shows: Callable[[Any, Findings], Findings] = lambda state, found: found

    # Attributes of the workbench, the main one first. Each waits, and gives the step that it names.
    attributes: Mapping[str, str] = field(default_factory=dict)
    # The label of each table, by the name of its result's step and the rows of `cw.table`.
    tables: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # What the notebook keeps of the tab: a figure that shows no subject, or its finding in words.
    still: str = ""
    still_in_words: bool = False


# The tabs in their order. tabs/__init__.py fills it, since their panels need the state.
TABS: dict[str, Tab] = {}
