"""Tables and reports as the bytes of a file."""
