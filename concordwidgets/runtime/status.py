"""How a time to event ended: the codes of a dataset's `event`, which the engine reads too."""

CENSORED, EVENT, COMPETING = 0, 1, 2
