"""The concordance of many markers with one outcome, and each subject's influence on it."""
