"""The panel of the matrix, beside a card for the pair that is open."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from concordwidgets.output import formats, wording
from concordwidgets.output.concordance.sentence import why_untested
from concordwidgets.output.results import alpha_of
from concordwidgets.output.wording import significance
from concordwidgets.widgets.model.comparison import MOST_IN_ALL_PAIRS
from concordwidgets.widgets.model.selection import Selection, nothing_to_show
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, column, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.texts import telling
from concordwidgets.widgets.parts.views import Matrix

NO_VALUE = -32768


class Pairs(Panel):
    """The difference in C between every two markers. A click opens one pair."""

    def build(self) -> Sequence[Widget]:
        controls = self.controls
        self.matrix = Matrix(private=False)
        self.matrix.handlers |= {"open": controls.guarded(self._open), "describe": self._describe}
        self.card = controls.pane(self._card, "card", key=lambda: (self._pair_key(), self._why()))
        controls.effect(self.matrix, self._matrix_key, self._draw)
        controls.effect(self.matrix, self._pair_key, self._outline)
        self.figures = [
            self.figure(name, self._pair_key)
            for name in ("The pair's values", "The pair over horizons")
        ]
        panels = row(self.matrix, self.card, look="top"), row(*self.figures, look="top")
        return [self.status, column(*panels, look="result")]

    def _matrix_key(self) -> Any:
        view = Selection.of(self.state)
        return view and view.pair and (view.plan, view.at, view.ordered)

    def _pair_key(self) -> Any:
        view = Selection.of(self.state)
        return view and view.pair and (view.plan, view.at, view.pair)

    def _draw(self, key: Any) -> None:
        view = Selection.of(self.state)
        self.matrix.show(_content(view) if view and key else None)

    def _outline(self, key: Any) -> None:
        self.matrix.pair = list(map(str, key[2])) if key else []

    def _labels(self, pair: list[str]) -> tuple[Any, ...]:
        return tuple(self.state.label("biomarker", name) for name in pair)

    def _open(self, pair: list[str]) -> None:
        self.state.pair = self._labels(pair)

    def _describe(self, pair: list[str]) -> None:
        lines = ""
        try:
            if view := Selection.of(self.state):
                lines = _hover(_cell(view, self._labels(pair)))
        except (KeyError, ValueError):
            pass  # The pointer was over a matrix that has since been replaced.
        self.matrix.send({"pair": pair, "lines": lines})

    def _why(self) -> str:
        view = Selection.of(self.state)
        if view is None:
            return nothing_to_show(self.state)
        if not view.columns and len(self.state.labels("biomarker")) > MOST_IN_ALL_PAIRS:
            return (
                f"Past {MOST_IN_ALL_PAIRS:,} markers, not all pairs are tested. Under Markers, "
                "choose a few to test the others against."
            )
        return "" if view.pair else "There is no pair of markers to show."

    def _card(self) -> str:
        view = Selection.of(self.state)
        if view is None or view.pair is None:
            return markup.hint(self._why())
        cell = _cell(view, view.pair)
        first, second = view.pair
        rows = [
            (
                name,
                markup.estimate(own, "c"),
                formats.count(float(own["n"])),
                str(own["note"].item()),
            )
            for name in view.pair
            if name in view.result.indexes["biomarker"]
            for own in [view.here.sel(biomarker=name)]
        ]
        notes = [f"{name}: {note}" for name, *_, note in rows if note]
        shared = formats.count(float(cell["pair_n"]))
        differ = view.made.missing == "pairwise" and any(x[2] != shared for x in rows)
        rows.append(("First minus second", markup.estimate(cell, "delta"), shared, ""))
        for group in view.groups:
            if group != view.group:
                other = _cell(view, view.pair, group=group)
                name = f"The same, {wording.group_name(view.result, group)}"
                rows.append(
                    (
                        name,
                        markup.estimate(other, "delta"),
                        formats.count(float(other["pair_n"])),
                        "",
                    )
                )
        heads = ["", f"{wording.measure(view.result)} ({wording.confidence(view.result)})", "n"]
        simultaneous = view.made.intervals == "simultaneous"
        return "".join(
            [
                markup.heading(f"{first} against {second}"),
                markup.finding(cw.sentence(view.result, *view.pair, **view.at)),
                markup.table(pd.DataFrame([each[:3] for each in rows], columns=heads)),
                markup.notes(notes),
                markup.hint(
                    wording.SHARED_SUBJECTS * differ,
                    "The intervals of differences are simultaneous." * simultaneous,
                    "Click a cell to open another pair." * (self.state.pair is None),
                ),
            ]
        )


def _cell(view: Selection, pair: tuple[Any, ...], **at: Any) -> xr.Dataset:
    return view.result.sel(view.at | at | {"biomarker": pair[0], "versus": pair[1]})


def _hover(cell: xr.Dataset) -> str:
    if np.isnan(p := float(cell["p_adjusted"])):
        verdict = why_untested(cell)
    else:
        corrected = "corrected " if wording.correction(cell) else ""
        verdict = f"{corrected}{formats.p_phrase(p, alpha_of(cell))}"
    return (
        f"{markup.estimate(cell, 'delta')}, n = {formats.count(float(cell['pair_n']))}\n{verdict}"
    )


def _content(view: Selection) -> dict[str, Any]:
    """What static/matrix.js draws."""
    delta, p = (
        view.here[name].transpose("biomarker", "versus").values for name in ("delta", "p_adjusted")
    )
    with np.errstate(invalid="ignore"):
        thousandths = np.rint(1000 * delta).astype(np.int16)
    codes = 2 * thousandths + (p <= view.made.alpha)
    codes[np.isnan(delta)] = NO_VALUE
    itself = view.result.indexes["biomarker"].get_indexer(view.result.indexes["versus"])
    codes[itself[itself >= 0], np.flatnonzero(itself >= 0)] = NO_VALUE
    codes = codes[view.places(view.ordered)].take(view.places(view.columns, "versus"), axis=1)
    sample = codes[:: 1 + len(codes) // 200]
    sizes = np.abs(sample[sample != NO_VALUE] >> 1)
    return {
        "rows": list(map(str, view.ordered)),
        "columns": list(map(str, view.columns)),
        "row_labels": telling(view.ordered, 16),
        "column_labels": telling(view.columns, 16),
        "cells": codes.astype("<i2").tobytes(),
        "reach": max(0.03, float(np.quantile(sizes, 0.99)) / 1000 if len(sizes) else 0),
        "significant": significance(view.result),
    }
