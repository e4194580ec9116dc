"""What an OpenDocument sheet shows but does not store, which the quick reader cannot see."""

import io
import re
import zipfile

from concordwidgets.data.cells.words import UNCALCULATED

CELLS = "content.xml"
SIGNS = "&lt;|&gt;|>|\u2264|\u2265"
# The type and value of a number that is shown behind a sign, and a formula with no result.
LIMIT = re.compile(
    rf'office:value-type="float"([^<>]*)office:value="[^"]*"(?=[^<>]*><text:p>(?:{SIGNS}))'.encode()
)
NO_RESULT = re.compile(
    rb"<table:table-cell (?=[^<>]*table:formula=)(?![^<>]*value-type=)([^<>]*)/>"
)
FORMULA = rf'<table:table-cell \1 office:value-type="string" office:string-value="{UNCALCULATED}"/>'


def as_shown(content: bytes) -> bytes:
    """The workbook with such cells as text. Any other archive is given back as it is."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        stored = old.read(CELLS) if CELLS in old.namelist() else b""
        shown = LIMIT.sub(rb'office:value-type="string"\1', NO_RESULT.sub(FORMULA.encode(), stored))
        if shown == stored:
            return content
        with zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
            for part in old.namelist():
                new.writestr(part, shown if part == CELLS else old.read(part))
    return changed.getvalue()
