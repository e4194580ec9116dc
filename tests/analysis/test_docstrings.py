"""Every public analysis gives its equation and its sources."""

import inspect

import pytest

import concordwidgets as cw

OF_SLICES = ("as_slice", "directions")  # They prepare or label another analysis.
ANALYSES = [
    name
    for name in cw.__all__
    if getattr(getattr(cw, name), "__module__", "").startswith("concordwidgets.analysis.")
    and name not in OF_SLICES
]


def test_the_analyses_are_found():
    assert {"compare", "oakes", "combine", "survival", "power"} <= set(ANALYSES)


@pytest.mark.parametrize("name", ANALYSES)
def test_it_has_notes_and_references(name):
    text = inspect.getdoc(getattr(cw, name))
    assert "\nNotes\n-----\n" in text and "\nReferences\n----------\n" in text
