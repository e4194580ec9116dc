"""Small pieces of HTML. Each takes plain text and escapes it."""

import re
from collections.abc import Iterable
from html import escape

import pandas as pd

MOST_ROWS = 300
_NUMBER = re.compile(r"([<>−-]?\d.*|NA|Reference|)")


def heading(text: str) -> str:
    return f"<h4>{escape(text)}</h4>"


def finding(text: str) -> str:
    return f'<p class="cw-finding">{escape(text)}</p>'


def hint(*sentences: str) -> str:
    text = " ".join(filter(None, sentences))
    return f'<p class="cw-help">{escape(text)}</p>' if text else ""


def details(title: str, text: str) -> str:
    paragraphs = "".join(map(hint, text.splitlines()))
    return f"<details><summary>{escape(title)}</summary>{paragraphs}</details>"


def warnings(texts: Iterable[str]) -> str:
    return "".join(f'<p class="cw-warning">{escape(text)}</p>' for text in texts)


def notes(lines: Iterable[str]) -> str:
    lines = list(lines)
    items = [f"<li>† {escape(line)}</li>" for line in lines[:MOST_ROWS]]
    if len(lines) > MOST_ROWS:
        items.append(f"<li>and {len(lines) - MOST_ROWS:,} more</li>")
    return f'<ul class="cw-help">{"".join(items)}</ul>' if items else ""


def table(frame: pd.DataFrame) -> str:
    """A table of text, as `cw.table(journal=True)` gives, with its footnotes."""
    shown = frame.head(MOST_ROWS).astype(str)
    numeric = [all(map(_NUMBER.fullmatch, column)) for _, column in shown.items()]

    def row(tag: str, cells: Iterable[object]) -> str:
        starts = [f'<{tag} class="cw-number">' if right else f"<{tag}>" for right in numeric]
        pairs = zip(starts, cells, strict=True)
        return "<tr>" + "".join(f"{start}{escape(str(x))}</{tag}>" for start, x in pairs) + "</tr>"

    rows = row("th", shown.columns) + "".join(row("td", cells) for cells in shown.to_numpy())
    cut = f"Only the first {MOST_ROWS} are listed." if len(frame) > MOST_ROWS else ""
    footnotes = hint(cut, *frame.attrs.get("footnotes", []))
    return f'<div class="cw-scroll"><table>{rows}</table></div>{footnotes}'


def picture(description: str, width: float) -> str:
    return f'<img alt="{escape(description)}" width="{width:.0f}">'


def buttons(labels: Iterable[str]) -> str:
    """A press sends its label to the pane's handler "press"."""
    html = "".join(f'<button class="cw-button" data-press>{escape(x)}</button>' for x in labels)
    return html and f'<div class="cw-tools">{html}</div>'


def code(text: str) -> str:
    button = '<button class="cw-button" data-copy>Copy</button>'
    return f'<div class="cw-code"><pre>{escape(text)}</pre>{button}</div>'
