"""What all figures share: the house style, panels and rows of intervals."""
