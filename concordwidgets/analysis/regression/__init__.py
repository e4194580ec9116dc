"""Ordinary regression with every term shown: Table 2 of a paper."""
