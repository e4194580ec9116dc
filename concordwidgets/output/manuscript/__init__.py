"""The parts of a manuscript: what its guideline asks, its Methods and its Results."""
