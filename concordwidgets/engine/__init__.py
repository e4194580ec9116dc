"""NumPy in, NumPy out: Kaplan-Meier, the concordance sweep, contrasts and multiplicity."""
