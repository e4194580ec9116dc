"""Markers beside a clinical model: added value, combined scores and their validation."""
