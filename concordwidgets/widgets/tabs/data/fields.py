"""The controls that the rows of the form below the columns are made of."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, attribute
from concordwidgets.widgets.tabs.data.draft import Draft

SPARE = Role.COVARIATE, Role.UNUSED


@dataclass
class Fields:
    """Each method that takes a `name` makes the control of that field of the `detail`."""

    controls: Controls
    draft: Draft
    detail: Any

    def binding(self, name: str) -> Binding:
        return attribute(self.detail, name)

    def menu(self, name: str, label: str, help: str, choices: Any, width: int) -> Widget:
        return self.controls.dropdown(label, help, choices, self.binding(name), width)

    def column(
        self,
        name: str,
        label: str,
        help: str,
        roles: Collection[Role],
        suit: Callable[[str], object] = lambda column: True,
        none: str = "none",
        width: int = 150,
    ) -> Widget:
        """A menu of the columns of these roles that `suit`. `none` is the label of no column."""

        def offered() -> dict[Any, str]:
            having = (column for column, role in self.draft.roles.items() if role in roles)
            columns = {column: str(column) for column in having if suit(column)}
            stays = name == "status" and self.detail.status  # An outcome is removed as a whole.
            return columns if stays else {None: none} | columns

        binding = Binding(self.binding(name).get, partial(self.draft.choose, self.detail, name))
        return self.controls.dropdown(label, help, offered, binding, width)

    def remove(self, help: str = "") -> Widget:
        return self.controls.button("Remove", help, partial(self.draft.remove, self.detail))
