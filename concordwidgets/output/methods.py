"""`methods`: the methods paragraph of any result."""

from concordwidgets.output import wording
from concordwidgets.output.analyses import presentation_of
from concordwidgets.output.descriptive import descriptions
from concordwidgets.output.references import cited_in
from concordwidgets.output.results import Result, analysis_of, checked, provenance


def methods(result: Result) -> str:
    """Write the methods paragraph for a result, from the options that were really used.

    Parameters
    ----------
    result : xarray.Dataset or xarray.DataArray
        From any analysis but `influential`.

    Returns
    -------
    str
        The paragraph and, after a blank line, its references, one to a line.
    """
    result = descriptions.as_result(result)
    presentation_of(result, "methods")
    text = " ".join(sentences_of(checked(result)))
    return "\n\n".join(filter(None, [text, "\n".join(cited_in([text]))]))


def sentences_of(result: Result) -> list[str]:
    """The paragraph's sentences."""
    write = presentation_of(result, "methods").methods
    assert write
    sentences = list(write(result))
    if subgroup := wording.subgroup(result):
        what = "pilot" if analysis_of(result) == "power" else "analysis"
        sentences.insert(0, f"The {what} was restricted to a subgroup{subgroup}.")
    return [*sentences, f"The software was concordwidgets {provenance(result).version}."]
