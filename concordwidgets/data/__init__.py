"""Files and tables in, the labelled dataset out; saving; examples."""
