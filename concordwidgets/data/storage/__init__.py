"""Data and results on disk."""
