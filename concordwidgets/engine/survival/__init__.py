"""Risk sets and the curves and models built on them, shared by the other engines."""
