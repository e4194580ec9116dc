"""What describes a study: its table of subjects, survival curves and ROC curves."""
