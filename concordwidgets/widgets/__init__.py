"""The workbench and its panels."""
