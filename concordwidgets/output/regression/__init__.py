"""The tables, findings, methods and figures of `regress`."""
