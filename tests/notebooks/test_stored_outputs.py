"""The tutorials read well without a kernel. nbval checks their numbers."""

import nbformat
import pytest

from tests.notebooks.refresh import TUTORIALS, WIDGET_VIEW


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_is_stored_whole_small_and_without_widget_state(path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    shown = [output.get("data", {}) for output in outputs]
    drawn = [data for data in shown if data.get("text/plain", "").startswith(("<Fig", "<concord"))]

    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(o.output_type == "error" or o.get("name") == "stderr" for o in outputs)
    assert drawn and all("image/png" in data for data in drawn)
    assert "widgets" not in notebook.metadata and not any(WIDGET_VIEW in data for data in shown)
    assert path.stat().st_size < 400_000
