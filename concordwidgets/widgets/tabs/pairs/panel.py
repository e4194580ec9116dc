"""The panel of the matrix, beside a card for the pair that is open."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from concordwidgets.analysis.concordance.parts import among_all_pairs
from concordwidgets.output import formats, wording
from concordwidgets.output.concordance.sentence import why_untested
from concordwidgets.output.results import alpha_of, limits
from concordwidgets.widgets.model.selection import Selection, label_of, nothing_to_show
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, column, row
from concordwidgets.widgets.parts.forms import pair_menus
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.views import Matrix
from concordwidgets.widgets.tabs.pairs import charts, steps

NO_VALUE = -32768
# The strongest colour goes to the 99th centile of the differences in a sample of rows.
_ROWS_SAMPLED, _LEAST_REACH = 200, 0.03
_LETTERS_IN_NAME = 17


class Pairs(Panel):
    """The difference in C between every two markers. A click opens one pair."""

    dimming = 2

    @property
    def view(self) -> Selection | None:
        return Selection.of(self.state, paired=True)

    def build(self) -> Sequence[Widget]:
        controls = self.controls
        self.testing = self.job("Testing the pair", watched=True)
        self.matrix = Matrix(private=False)
        self.matrix.handlers |= {"open": controls.guard(self._open), "describe": self._describe}
        # The matrix goes first, so that the browser paints it while the card is being written.
        controls.effect(self.matrix, self._matrix_key, self._draw_matrix)
        controls.effect(self.matrix, self._pair_key, self._open_pair)
        self.card = controls.pane(self._write_card, "card", key=self._card_key)
        self.figures = [
            self.figure(steps.VALUES, self._pair_key, charts.draw_values),
            self.figure(steps.HORIZONS, self._pair_key, charts.draw_horizons),
        ]
        panels = row(self.matrix, self.card, look="top"), row(*self.figures, look="top")
        menus = controls.dynamic_box(
            lambda: bool(self._pair_key() and not self._matrix_key()) or None,
            lambda: [row(*pair_menus(controls))],
        )
        return [menus, self.status, column(*panels, look="result")]

    def _matrix_key(self) -> Any:
        view = self.view
        tested = view and view.pair and "versus" in view.result.dims
        return (view.plan, view.at, view.ordered) if view and tested else None

    def _pair_key(self) -> Any:
        view = self.view
        return view and view.pair and (view.plan, view.at, view.pair)

    def _card_key(self) -> Any:
        return self._pair_key(), self._why_empty(), self.testing.status

    def _draw_matrix(self, key: Any) -> None:
        self.matrix.show(_matrix_content(self.view) if self.view and key else None)

    def _open_pair(self, key: Any) -> None:
        """Outline it in the matrix, or else test it alone."""
        self.matrix.pair = list(map(str, key[2])) if key else []
        step = steps.compare_alone(self.view)
        self.testing.submit(step.evaluate) if step else self.testing.put(None)

    def _find_markers(self, pair: list[str]) -> tuple[Any, ...]:
        return tuple(label_of(self.state, "biomarker", name) for name in pair)

    def _open(self, pair: list[str]) -> None:
        self.state.pair = self._find_markers(pair)

    def _describe(self, pair: list[str]) -> None:
        lines = ""
        try:
            if view := self.view:
                lines = _describe_pair(
                    _select_pair(view.result, self._find_markers(pair), **view.at)
                )
        except (KeyError, ValueError):
            pass  # The pointer was over a matrix that has since been replaced.
        self.matrix.send({"pair": pair, "lines": lines})

    def _why_empty(self) -> str:
        if self.view is None:
            return nothing_to_show(self.state)
        return "" if self.view.pair else "There is no pair of markers to show."

    def _write_card(self) -> str:
        if (view := self.view) is None or view.pair is None:
            return markup.hint(self._why_empty())
        if not (alone := "versus" not in view.result.dims):
            result = view.result
        elif self.testing.status == "done":
            result = self.testing.value.run()
        else:
            return ""
        cell, (first, second) = _select_pair(result, view.pair, **view.at), view.pair
        own = {first: cell}
        if second in result.get_index("biomarker"):
            own[second] = result.sel(view.at | {"biomarker": second})
        label = self.state.label
        rows = [_format_row(label(name), each, "c", "n") for name, each in own.items()]
        notes = [
            f"{label(name)}: {note}" for name, each in own.items() if (note := each["note"].item())
        ]
        difference = _format_row("First minus second", cell, "delta", "pair_n")
        differ = view.made.missing == "pairwise" and any(x[2] != difference[2] for x in rows)
        rows.append(difference)
        for group in view.groups:
            if group != view.group:
                other = _select_pair(result, view.pair, **view.at | {"group": group})
                name = f"The same, {view.name_group(group)}"
                rows.append(_format_row(name, other, "delta", "pair_n"))
        heads = ["", f"{wording.measure(view.result)} ({wording.confidence(view.result)})", "n"]
        simultaneous = view.made.intervals == "simultaneous"
        return "".join(
            [
                markup.heading(f"{label(first)} against {label(second)}"),
                markup.finding(cw.sentence(cell)),
                markup.warnings([_warn_uncorrected(view, float(cell["p"]))] if alone else []),
                markup.table(pd.DataFrame(rows, columns=heads)),
                markup.notes(notes),
                markup.hint(
                    wording.SHARED_SUBJECTS if differ else "",
                    "The intervals of differences are simultaneous." if simultaneous else "",
                    "" if self.state.pair or alone else "Click a cell to open another pair.",
                ),
            ]
        )


def _select_pair(result: xr.Dataset, pair: tuple[Any, ...], **at: Any) -> xr.Dataset:
    return result.sel(biomarker=pair[0], versus=pair[1], **at)


def _format_interval(cell: xr.Dataset, name: str) -> str:
    value, low, high = map(float, limits(cell.variables, name))
    return formats.interval(value, low, high)


def _format_row(label: Any, cell: xr.Dataset, estimate: str, n: str) -> tuple[Any, str, str]:
    return label, _format_interval(cell, estimate), formats.count(float(cell[n]))


def _warn_uncorrected(view: Selection, p: float) -> str:
    corrected, tests = among_all_pairs(p, view.result)
    bound = "no p" if np.isnan(p) else formats.p_phrase(corrected, view.made.alpha)
    return (
        "The pairs are too many to test together, so this test is not corrected. If the results "
        f"led you to this pair, use Bonferroni's correction for all {tests:,} tests: {bound}. "
        "To test all markers against a few, tick those under Test only against, in Markers and "
        "outcomes."
    )


def _describe_pair(cell: xr.Dataset) -> str:
    if np.isnan(p := float(cell["p_adjusted"])):
        verdict = why_untested(cell)
    else:
        corrected = "corrected " if wording.correction(cell) else ""
        verdict = f"{corrected}{formats.p_phrase(p, alpha_of(cell))}"
    return (
        f"{_format_interval(cell, 'delta')}, n = {formats.count(float(cell['pair_n']))}\n{verdict}"
    )


def _matrix_content(view: Selection) -> dict[str, Any]:
    """What static/matrix.js draws. A cell is twice its thousandths, plus one if significant."""
    here = view.result[["delta", "p_adjusted"]].sel(view.at).transpose("biomarker", "versus")
    delta, p = here["delta"].values, here["p_adjusted"].values
    thousandths = 1000 * delta
    with np.errstate(invalid="ignore"):  # in place, since there may be millions
        codes = np.rint(thousandths, out=thousandths).astype("<i2")
    codes *= 2
    codes += p <= view.made.alpha
    codes[np.isnan(delta)] = NO_VALUE
    itself = view.result.indexes["biomarker"].get_indexer(view.result.indexes["versus"])
    codes[itself[itself >= 0], np.flatnonzero(itself >= 0)] = NO_VALUE
    codes = codes[view.places(view.ordered)].take(view.places(view.columns, "versus"), axis=1)
    short = view.state.short_labels("biomarker", _LETTERS_IN_NAME)
    sample = codes[:: 1 + len(codes) // _ROWS_SAMPLED]
    sizes = np.abs(sample[sample != NO_VALUE] >> 1)
    return {
        "rows": list(map(str, view.ordered)),
        "columns": list(map(str, view.columns)),
        "row_labels": [short[name] for name in view.ordered],
        "column_labels": [short[name] for name in view.columns],
        "titles": {str(name): view.state.label(name) for name in (*view.ordered, *view.columns)},
        "cells": codes.tobytes(),
        "reach": max(_LEAST_REACH, float(np.quantile(sizes, 0.99)) / 1000 if len(sizes) else 0),
        "significant": wording.significance(view.result),
    }
