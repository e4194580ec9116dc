"""A dataset under its options: the cells to estimate, for every analysis that rests on pairs."""
