"""The presentation of each concordance analysis."""

from functools import partial

from concordwidgets.output.concordance import methods, sections, tables
from concordwidgets.output.concordance.sentence import pair_sentence
from concordwidgets.output.presentation import Presentation
from concordwidgets.output.results import Result, labels_of


def _estimands(result: Result) -> dict[str, str]:
    return dict(zip(labels_of(result, "outcome"), labels_of(result, "estimand"), strict=True))


_presentation = partial(Presentation, outcomes=_estimands)

CONCORDANCE = _presentation(
    heading="Concordance",
    tables={"markers": tables.MARKERS},
    methods=methods.concordance,
    section=sections.concordance,
)
COMPARE = _presentation(
    heading="Comparison of markers",
    tables={"pairs": tables.PAIRS, "markers": tables.MARKERS},
    sentence=pair_sentence,
    methods=methods.compare,
    section=sections.compare,
)
RANK = _presentation(
    heading="The best markers",
    tables={"markers": tables.RANKS, "winners": tables.WINNERS},
    methods=methods.rank,
    section=sections.rank,
)
CONTRAST = _presentation(
    heading="Contrasts",
    tables={"contrasts": tables.CONTRASTS, "markers": tables.MARKERS},
    methods=methods.contrast,
    section=sections.contrast,
)
COVARIANCE = _presentation(
    heading="Covariance",
    tables={"covariance": tables.COVARIANCES},
    methods=methods.covariance,
    section=sections.covariance,
)
DIAGNOSTICS = _presentation(
    heading="Diagnostics",
    tables={"outcomes": tables.FOLLOW_UP, "weights": tables.WEIGHTS, "censoring": tables.CENSORING},
    methods=methods.diagnostics,
    section=sections.diagnostics,
)
INFLUENTIAL = _presentation(heading="Influential subjects", tables={"subjects": tables.INFLUENCES})
