"""The study's design and its outcomes in words, for captions and for the methods."""

import json
from collections.abc import Iterator

import xarray as xr

from concordwidgets.analysis.provenance import Provenance
from concordwidgets.analysis.study.option import Covariates
from concordwidgets.analysis.study.options import OPTIONS
from concordwidgets.output import follow_up, formats
from concordwidgets.output.formats import listing
from concordwidgets.output.results import labels_of, provenance, slices

_SURVEY_PARTS = {"weights": "weights {}", "strata": "strata {}", "psu": "sampling units {}"}
_ROLES = {"event": "the event", "competing": "competing", "censored": "censored"}


def _named_options(made: Provenance, skip: tuple[str, ...]) -> Iterator[tuple[Covariates, str]]:
    for name, option in OPTIONS.items():
        names = () if name in skip else getattr(made, name, ())
        if isinstance(option, Covariates) and option.brief and names:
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
    parts = [words.brief.format(names) for words, names in _named_options(made, ())]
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
    yield from (
        words.methods.format(names) for words, names in _named_options(made, skip) if words.methods
    )


def _parse_json_list(outcome: xr.Dataset, name: str) -> list:
    """One outcome's grades or status codes, which a coordinate keeps as a JSON list."""
    return json.loads(labels_of(outcome, name)[0] or "[]") if name in outcome.coords else []


def has_competing_events(outcome: xr.Dataset) -> bool:
    if "outcome_competing" in outcome:
        return bool((outcome["outcome_competing"] > 0).any())
    return bool(_parse_json_list(outcome, "competing_codes"))


def is_cause_specific(outcome: xr.Dataset) -> bool:
    """Whether some status other than plain censoring was treated as censoring."""
    columns = [column for column, _ in _read_codes(outcome, "censored")]
    return len(columns) > len(set(columns)) and not has_competing_events(outcome)


def _read_codes(outcome: xr.Dataset, role: str) -> list[tuple[str, str]]:
    """The codes of a role, each after its column, which is empty for the outcome's own status."""
    codes = (
        formats.label(code).rpartition(" = ") for code in _parse_json_list(outcome, f"{role}_codes")
    )
    return [(column, code.removesuffix(".0")) for column, _, code in codes]


def _say_codes(outcome: xr.Dataset, role: str) -> str:
    """Such as "status 1 or death = 1". A subject is censored only if every column says so."""
    by_column: dict[str, list[str]] = {}
    for column, code in _read_codes(outcome, role):
        by_column.setdefault(f"{column} =" if column else "status", []).append(code)
    parts = (f"{column} {' or '.join(codes)}" for column, codes in by_column.items())
    return (" with " if role == "censored" else " or ").join(parts)


def outcomes(result: xr.Dataset) -> dict[str, str]:
    """Each outcome's definition."""
    return {
        str(labels_of(part, "outcome")[0]): f"{_definition(part)}."
        for part in slices(result, ["outcome"])
    }


def _definition(outcome: xr.Dataset) -> str:
    if not follow_up.timed_outcomes(outcome):
        levels = _parse_json_list(outcome, "levels")
        order = f", in the order {listing(levels)}" if levels else ""
        return f"A measurement or grade, without censoring{order}"
    unit = follow_up.unit(outcome)
    parts = ["Time to the event" + (f", in {unit}" if unit else "")]
    if str(labels_of(outcome, "outcome")[0]) in provenance(outcome).delayed_entry:
        parts[0] += ", with delayed entry"
    for kind, role in _ROLES.items():
        if codes := _say_codes(outcome, kind):
            parts.append(f"{codes} counted as {role}")
    return "; ".join(parts)
