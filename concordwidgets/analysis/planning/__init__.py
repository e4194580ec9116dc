"""Power, sample size and simulated studies."""
