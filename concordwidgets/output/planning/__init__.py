"""Tables, words and figures for power and sample size."""
