"""The presentation of each concordance analysis."""

from functools import partial

from concordwidgets.output import designs
from concordwidgets.output.concordance import methods, phrases, sections, tables
from concordwidgets.output.concordance.censoring import CENSORING_TESTS, censoring_finding
from concordwidgets.output.concordance.headline import finding, headline
from concordwidgets.output.presentation import Presentation

_presentation = partial(Presentation, basis=phrases.basis, outcomes=designs.outcomes)

CONCORDANCE = _presentation(
    heading="Concordance",
    tables={"markers": tables.MARKERS},
    sentence=headline,
    methods=methods.concordance,
    section=sections.concordance,
)
COMPARE = _presentation(
    heading="Comparison of markers",
    tables={"pairs": tables.PAIRS, "markers": tables.MARKERS},
    sentence=finding,
    methods=methods.compare,
    section=sections.compare,
    beside=sections.compare_beside,
)
RANK = _presentation(
    heading="The best markers",
    tables={"markers": tables.RANKS, "winners": tables.WINNERS},
    sentence=headline,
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
    tables={
        "outcomes": tables.FOLLOW_UP,
        "weights": tables.WEIGHTS,
        "censoring": tables.CENSORING,
        "markers": CENSORING_TESTS,
    },
    sentence=censoring_finding,
    methods=methods.diagnostics,
    section=sections.diagnostics,
)
INFLUENTIAL = _presentation(
    heading="Influential subjects", tables={"subjects": tables.INFLUENCES}, section=None
)
