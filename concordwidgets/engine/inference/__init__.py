"""From estimates and their influences to errors, tests, corrections and ranks."""
