"""Timings and long simulations. `python -m benchmarks` prints every ratio."""
