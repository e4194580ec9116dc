"""Why an estimate, or its standard error, is missing."""

from enum import IntEnum

from concordwidgets.engine.inference.sampling import FEWEST_CLUSTERS

FEWEST_AT_RISK = 5  # in each censoring group, up to the horizon
FEWEST_IN_A_GROUP = 5


class Note(IntEnum):
    NONE = 0
    NO_SUBJECTS = 1
    NO_CONTROLS = 2
    SMALL_CENSORING_GROUP = 3
    NO_EVENTS = 4
    NO_PAIRS = 5
    ONE_UNIT = 6
    FEW_CLUSTERS = 7
    CONSTANT = 8
    PERFECT = 9
    NO_VARIATION = 10


NOTES = {
    Note.NONE: "",
    Note.NO_SUBJECTS: "No subject has both the marker and the outcome.",
    Note.NO_CONTROLS: "No controls: no subject is followed as far as the horizon.",
    Note.SMALL_CENSORING_GROUP: (
        f"A censoring group has fewer than {FEWEST_AT_RISK} subjects left too early."
    ),
    Note.NO_EVENTS: "No events, so no comparable pair.",
    Note.NO_PAIRS: "No comparable pair.",
    Note.ONE_UNIT: "No standard error: one event, subject or cluster is in every pair.",
    Note.FEW_CLUSTERS: f"No standard error: fewer than {FEWEST_CLUSTERS} clusters.",
    Note.CONSTANT: "The marker is constant, so there is no standard error.",
    Note.PERFECT: "No standard error: all pairs score alike, as in a perfect ordering.",
    Note.NO_VARIATION: "No standard error: no subject moves the estimate, as when all are tied.",
}
