"""The study's design in words, for captions and for the methods."""

from collections.abc import Iterator

from concordwidgets.analysis.provenance import Provenance
from concordwidgets.analysis.study.option import Columns
from concordwidgets.analysis.study.options import OPTIONS
from concordwidgets.output.formats import listing

_SURVEY_PARTS = {"weights": "weights {}", "strata": "strata {}", "psu": "sampling units {}"}


def _named(made: Provenance, skip: tuple[str, ...]) -> Iterator[tuple[Columns, str]]:
    for name, option in OPTIONS.items():
        names = () if name in skip else getattr(made, name, ())
        if isinstance(option, Columns) and option.brief and names:
            yield option, listing(names, 30)


def _survey(made: Provenance) -> str:
    """Such as "weights wt, strata s and sampling units psu"."""
    parts = []
    for part, words in _SURVEY_PARTS.items():
        if names := (made.survey or {}).get(part):
            parts.append(words.format(names if isinstance(names, str) else listing(names)))
    if own := (made.survey or {}).get("marker_weights"):
        parts.append(f"subsample weights for {listing(own, 6)}")
    return listing(parts)


def brief(made: Provenance) -> str:
    """The design for a caption, such as "within strata of sex, weighted by w"."""
    parts = [words.brief.format(names) for words, names in _named(made, ())]
    if made.survey:
        parts.insert(0, f"a survey with {_survey(made)}")
    return ", ".join(parts) or "independent subjects, unweighted"


def with_errors(made: Provenance) -> Iterator[str]:
    """The design for methods that have no sentence of their own on standard errors."""
    yield from sentences(made)
    if made.cluster:
        yield f"Standard errors allowed for clustering by {listing(made.cluster)}."


def sentences(made: Provenance, *skip: str) -> Iterator[str]:
    """The design for the methods, but for the options to `skip`."""
    if made.survey:
        df = f" with {made.survey_df:,} degrees of freedom" if made.survey_df else ""
        yield (
            f"The analysis allowed for the survey's design ({_survey(made)}). Variances came from "
            "linearisation, between the sampling units of each stratum, and were referred to "
            f"Student's t{df}. Any subgroup was analysed as a domain of the whole design."
        )
    yield from (words.methods.format(names) for words, names in _named(made, skip) if words.methods)
