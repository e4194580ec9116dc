"""What the workbench holds and computes. Nothing here needs a browser."""
