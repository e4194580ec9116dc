"""What panels are made of: controls, views and figures."""
