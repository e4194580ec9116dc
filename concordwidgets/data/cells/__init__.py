"""What a cell says: words, numbers and dates."""
