"""Tables, words and figures that describe the subjects."""
