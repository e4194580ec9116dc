"""What stands round the tabs: the frame, and the bar of choices that they share."""
