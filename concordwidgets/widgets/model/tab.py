"""The one record that makes a tab. All the rest of the workbench reads it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from concordwidgets.widgets.model.jobs import Work
from concordwidgets.widgets.model.options import SHARED
from concordwidgets.widgets.model.settings import Setting
from concordwidgets.widgets.model.steps import Step

EXPORT = "Export"  # the tab that shows what all the others have

# A key, which differs whenever the answer would, and the work that finds the answer.
Request = tuple[Any, Work]


@dataclass(frozen=True, eq=False)
class Tab:
    """Each function is given the state."""

    name: str
    panel: Any  # a subclass of Panel
    # Each becomes an attribute of the workbench, and an argument of `explore`.
    settings: Mapping[str, Setting] = field(default_factory=dict)
    # The shared settings that apply, of which the bar above the tab shows the controls.
    uses: Callable[[Any], Collection[str]] = lambda state: SHARED
    # For each setting that a `Remedy` may name, the label of its control in this tab.
    controls: Mapping[str, str] = field(default_factory=dict)

    # The state's jobs that it shows besides the estimates: "best_sets" or "pairs".
    follows: Collection[str] = ()
    # Work of its own, which `state.jobs[name]` does once the tab has been asked for.
    request: Callable[[Any], Request | None] | None = None
    working: str = ""  # what the progress bar says meanwhile
    attribute: str = ""  # of the workbench, which waits and gives the first of `results`
    further: Collection[str] = ()  # attributes that give the others, each by its step's name

    # What has been found so far, for Export and Show code.
    results: Callable[[Any], Sequence[Step]] = lambda state: ()
    beside: Callable[[Any], Sequence[Step]] = lambda state: ()  # further steps, for the code only
    # By name. The second argument is the most markers to draw, or None for the usual number.
    figures: Callable[[Any, int | None], Mapping[str, Step]] = lambda state, top: {}
    # The label of each table, by the name of its result's step and the rows of `cw.table`.
    tables: Mapping[tuple[str, str], str] = field(default_factory=dict)
    lacks: Callable[[Any], Collection[str]] = lambda state: ()  # the rows that do not apply now

    # What the notebook keeps of the tab: a figure that shows no subject, or else some words.
    still: str = ""
    words: Callable[[Any], str] = lambda state: ""
