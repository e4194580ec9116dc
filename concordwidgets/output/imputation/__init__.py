"""What is said and drawn of imputed data, for every analysis that pools."""
