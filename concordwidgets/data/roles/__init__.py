"""From a table, and the roles of its columns, to the dataset."""
