"""The Methods of a manuscript: one section for all of its results, in which nothing is repeated."""

import platform
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import metadata

import xarray as xr

from concordwidgets.output import designs
from concordwidgets.output.analyses import presentation_of
from concordwidgets.output.formats import listing
from concordwidgets.output.manuscript.guidelines import Guideline
from concordwidgets.output.prose import method_sentences
from concordwidgets.output.results import provenance
from concordwidgets.output.writers.document import Element, Heading, Paragraph

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "numba", "matplotlib")


def write_methods(
    results: Mapping[str, xr.Dataset], guideline: Guideline | None
) -> Iterator[Element]:
    """`results` are under the headings that they have in the Results."""
    yield Heading("Methods")
    written = {
        "Design and subjects": [],
        "Measurements": [],
        "Outcomes": list(_define_outcomes(results)),
        "Study size": [],
        "Statistical analysis": [*_describe_analyses(results), _name_software(results, guideline)],
    }
    for heading, paragraphs in written.items():
        if paragraphs or guideline:
            yield Heading(heading, 2)
            yield from paragraphs
        if guideline:
            yield guideline.prompt(heading)


def _define_outcomes(results: Mapping[str, xr.Dataset]) -> Iterator[Paragraph]:
    """Each outcome once. Another definition under the same name says where it is used."""
    said: dict[str, list[str]] = {}
    for heading, result in results.items():
        for name, definition in presentation_of(result).outcomes(result).items():
            earlier = said.setdefault(name, [])
            if not any(each.startswith(definition.rstrip(".")) for each in earlier):
                lead = f"{name}, under “{heading}”:" if earlier else f"{name}:"
                yield Paragraph(definition[:1].lower() + definition[1:], lead=lead)
                earlier.append(definition)


def _describe_analyses(results: Mapping[str, xr.Dataset]) -> Iterator[Paragraph]:
    """A paragraph for each result, which refers to earlier ones for what it shares with them."""
    said_under: dict[str, str] = {}
    for heading, result in results.items():
        sentences = list(dict.fromkeys(method_sentences(result)))
        own = [sentence for sentence in sentences if sentence not in said_under]
        if earlier := dict.fromkeys(said_under[each] for each in sentences if each in said_under):
            places = listing(f"“{each}”" for each in earlier)
            own.append(f"The {'other ' if own else ''}methods were as under {places}.")
            # A reader would carry over the earlier design too.
            if any(_design(results[each]) != _design(result) for each in earlier):
                own.append(f"Here the design was: {_design(result)}.")
        said_under = dict.fromkeys(sentences, heading) | said_under
        if own:
            yield Paragraph(" ".join(own), lead=f"{heading}." if len(results) > 1 else "")


def _design(result: xr.Dataset) -> str:
    made = provenance(result)
    return designs.brief(replace(made, by=()))


def _name_software(results: Mapping[str, xr.Dataset], guideline: Guideline | None) -> Paragraph:
    versions = sorted({provenance(result).version for result in results.values()})
    libraries = listing(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    text = (
        f"The software was concordwidgets {listing(versions)}, and this report was written with "
        f"Python {platform.python_version()}, {libraries}."
    )
    if guideline:
        text += f" The reporting guideline is {guideline.name} ({guideline.source})."
    return Paragraph(text)
