"""Multiple imputation: filling in missing values, and analysing the completed datasets."""
