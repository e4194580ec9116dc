"""Dataset in, Dataset out: every statistic that users call."""
