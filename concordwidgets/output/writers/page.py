"""A report's sections as one HTML page, with its figures inside it."""

import base64
import platform
from importlib import metadata, resources
from typing import Any

import jinja2
import pandas as pd

from concordwidgets.output import plots
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.style import SCREEN_DPI, render
from concordwidgets.output.presentation import MOST_ROWS, Picture
from concordwidgets.output.references import cited_in
from concordwidgets.output.writers.tables import holds_figures, with_notes_below
from concordwidgets.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "numba", "matplotlib")


def render_page(title: str, notes: list[str], sections: list[dict[str, Any]]) -> str:
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    versions = {"concordwidgets": __version__, "Python": platform.python_version()}
    return template.render(
        title=title,
        notes=notes,
        sections=sections,
        references=cited_in(section["methods"] for section in sections),
        versions=versions | {name: metadata.version(name) for name in _LIBRARIES},
    )


@style.house_style()
def figure_exhibit(picture: Picture) -> dict[str, Any]:
    plot = getattr(plots, picture.plot) if isinstance(picture.plot, str) else picture.plot
    assert plot.__name__ not in plots.SINGLE_SUBJECTS
    figure = plot(*picture.arguments, **picture.options)
    if len(figure.axes) == 1 and figure.get_layout_engine():
        # Above its caption, a title need not say the same.
        first, _, rest = figure.axes[0].get_title("left").partition("\n")
        if any(f" {first}{stop}" in picture.caption for stop in ".,;"):
            style.title(figure.axes[0], rest)
        if figure.axes[0].get_aspect() == "auto":
            style.lay_out_once(figure.axes[0])
    return {
        "svg": base64.b64encode(render(figure, "svg")).decode(),
        "width": round(figure.get_figwidth() * SCREEN_DPI * 1.1),
        "caption": picture.caption,
    }


def table_exhibit(frame: pd.DataFrame) -> dict[str, Any]:
    shown = with_notes_below(frame.head(MOST_ROWS))
    cut = f"Only the first {MOST_ROWS:,} of {len(frame):,} rows are listed."
    return {
        "caption": frame.attrs["caption"],
        "footnotes": shown.attrs["footnotes"] + ([cut] if len(frame) > MOST_ROWS else []),
        "columns": list(frame.columns),
        "numeric": [holds_figures(column) for _, column in frame.items()],
        "rows": shown.to_numpy().tolist(),
    }
