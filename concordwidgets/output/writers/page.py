"""A document as one HTML page, with its figures and its supplement inside it."""

import base64
from importlib import resources

import jinja2

from concordwidgets.output.writers.document import Document, Figure


def page_text(document: Document, supplement: bytes | None) -> str:
    """The page, which offers the `supplement` as a download."""
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(
        title=document.title,
        elements=[(type(element).__name__, element) for element in document.elements],
        image=_embed_figure,
        supplement=supplement and base64.b64encode(supplement).decode(),
    )


def _embed_figure(figure: Figure) -> dict[str, object]:
    from concordwidgets.output.drawing.style import SCREEN_DPI, render  # slow to import

    return {
        "svg": base64.b64encode(render(figure.drawing, "svg")).decode(),
        "width": round(figure.drawing.get_figwidth() * SCREEN_DPI * 1.1),
    }
