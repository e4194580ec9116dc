"""The Methods of a manuscript: one section for all of its results, in which nothing is repeated."""

import math
import platform
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import metadata
from itertools import compress

import numpy as np
import xarray as xr

from concordwidgets.analysis.subjects import SOURCE_ATTR
from concordwidgets.output import designs
from concordwidgets.output.analyses import presentation_of
from concordwidgets.output.formats import capitalise, listing
from concordwidgets.output.imputation.words import describe_imputation
from concordwidgets.output.manuscript.guidelines import Guideline
from concordwidgets.output.prose import method_sentences
from concordwidgets.output.results import provenance
from concordwidgets.output.writers.document import Element, Heading, Paragraph

_LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "numba", "matplotlib")
_MOST_WORDS = 150  # of a paragraph, roughly


def write_methods(
    results: Mapping[str, xr.Dataset], guideline: Guideline | None
) -> Iterator[Element]:
    """`results` are under the headings that they have in the Results."""
    yield Heading("Methods")
    written = {
        "Design and subjects": list(_name_sources(results)),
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


def _name_sources(results: Mapping[str, xr.Dataset]) -> Iterator[Paragraph]:
    """Where the data came from, if they say so."""
    headings: dict[str, list[str]] = {}
    for heading, result in results.items():
        if source := result.attrs.get(SOURCE_ATTR):
            headings.setdefault(source, []).append(f"“{heading}”")
    for source, own in headings.items():
        where = "" if len(own) == len(results) else f" under {listing(own)}"
        yield Paragraph(f"Source of the data{where}: {source.rstrip('.')}.")


def _define_outcomes(results: Mapping[str, xr.Dataset]) -> Iterator[Paragraph]:
    """Each outcome once. Another definition under the same name says where it is used."""
    headings: dict[str, dict[str, str]] = {}  # by outcome and definition
    for heading, result in results.items():
        for name, definition in presentation_of(result).outcomes(result).items():
            text, earlier = definition[:1].lower() + definition[1:], headings.setdefault(name, {})
            if not any(each.startswith(text.rstrip(".")) or text in each for each in earlier):
                # A validation's definition holds that of the cohort in which the model was made.
                headings[name] = {x: at for x, at in earlier.items() if x not in text}
                headings[name][text] = heading
    for name, definitions in headings.items():
        for k, (text, heading) in enumerate(definitions.items()):
            lead = f"{name}, under “{heading}”:" if k else f"{name}:"
            yield Paragraph(text, lead=capitalise(lead))


def _describe_analyses(results: Mapping[str, xr.Dataset]) -> Iterator[Paragraph]:
    """Paragraphs for each result, which refer to earlier ones for what it shares with them."""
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
            groups = dict.fromkeys(x for each in earlier for x in provenance(results[each]).by)
            if unused := [name for name in groups if name not in provenance(result).by]:
                own.append(f"This analysis was not repeated in each group of {listing(unused)}.")
            is_imputed = bool(provenance(result).imputation)
            if any(bool(provenance(results[each]).imputation) != is_imputed for each in earlier):
                own.append(f"Multiple imputation was {'' if is_imputed else 'not '}used here.")
        said_under = dict.fromkeys(sentences, heading) | said_under
        # The analysis comes first, and then how its missing values were imputed.
        imputation = set(describe_imputation(result)) if provenance(result).imputation else set()
        topics = [x for x in own if x not in imputation], [x for x in own if x in imputation]
        for k, text in enumerate(text for topic in topics for text in _split_evenly(topic)):
            yield Paragraph(text, lead=f"{heading}." if len(results) > 1 and not k else "")


def _split_evenly(sentences: list[str]) -> Iterator[str]:
    """Join sentences into paragraphs of about equal length, and none of them long."""
    lengths = np.array([len(sentence.split()) for sentence in sentences])
    count = math.ceil(lengths.sum() / _MOST_WORDS)
    middles = lengths.cumsum() - lengths / 2
    places = count * middles // lengths.sum()
    for place in np.unique(places):
        yield " ".join(compress(sentences, places == place))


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
