"""Dataset in; figures, tables and the report out."""
