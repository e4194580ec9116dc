"""Long simulations of size, coverage and bias. The tests run small versions."""
