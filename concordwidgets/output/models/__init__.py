"""Tables, words and figures for added value, combined scores and their validation."""
