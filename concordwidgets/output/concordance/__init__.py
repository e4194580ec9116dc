"""Tables, words and figures for the concordance analyses."""
