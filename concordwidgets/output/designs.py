"""The study's design in words: one record for each option, for captions and for the methods."""

from collections.abc import Iterator
from dataclasses import dataclass

from concordwidgets.analysis.provenance import Provenance
from concordwidgets.output.formats import listing


@dataclass(frozen=True)
class Wording:
    """How an option is told. `{}` stands for the covariates that it names."""

    brief: str
    methods: str = ""  # empty where the sentence on standard errors says it


# By the field of the provenance that records the option.
OPTIONS = {
    "censoring_by": Wording(
        "a censoring curve for each group of {}",
        "Censoring was allowed to depend on {}, with a curve for each group (Gerds et al. 2013), "
        "and the horizon went no further than the last time at which every group had five "
        "subjects at risk.",
    ),
    "strata": Wording("within strata of {}", "Subjects were compared only within strata of {}."),
    "adjust": Wording("adjusted for {}"),
    "weights": Wording("weighted by {}", "Subjects were weighted by the sampling weights in {}."),
    "cluster": Wording("clustered by {}"),
    "by": Wording("in each group of {}", "The analysis was done within each group of {}."),
}
_SURVEY_PARTS = {"weights": "weights {}", "strata": "strata {}", "psu": "sampling units {}"}


def _named(made: Provenance, skip: tuple[str, ...]) -> Iterator[tuple[Wording, str]]:
    for option, words in OPTIONS.items():
        if option not in skip and (names := getattr(made, option, ())):
            yield words, listing(names, 30)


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
